import { readFileSync } from 'node:fs';

/** Linux counts a process's time in hundredths of a second. */
const TICK_MS = 10;

const timesAt = (index) => (pid) => {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[index]) + Number(fields[index + 1])) * TICK_MS;
};
export const cpuMilliseconds = timesAt(11);
export const cpuOfEndedChildren = timesAt(13);

export const cpuOfAll = (pids) => Object.values(pids).reduce((sum, pid) => sum + cpuMilliseconds(pid), 0);

const mebibytes = (field) => (pid) =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
export const residentMemory = mebibytes('VmRSS');
export const peakMemory = mebibytes('VmHWM');

export async function secondsFor(work) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** The median of each figure over several runs. */
export const medians = (runs) =>
  Object.fromEntries(Object.keys(runs[0]).map((name) => [name, median(runs.map((run) => run[name]))]));

/** The sum of the samples of a metric whose labels include all of these. */
export async function scrape(url, metric, ...labels) {
  const lines = (await (await fetch(url)).text()).split('\n');
  return lines
    .filter((line) => line.startsWith(`${metric}{`) && labels.every((label) => line.includes(label)))
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

/** Shows each run as it ends, apart from the table on standard output. */
export function progress(name, figures) {
  const parts = Object.entries(figures).map(
    ([key, value]) => `${key} ${Number(Number(value).toPrecision(3))}`,
  );
  process.stderr.write(`${name}: ${parts.join(', ')}\n`);
  return figures;
}
