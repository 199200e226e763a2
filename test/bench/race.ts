import { setTimeout as sleep } from 'node:timers/promises';
import { floor, hawser, operator } from './contenders.ts';
import { cpuMilliseconds, medians, peakMemory, progress } from './figures.ts';
import { against, queue, range, secondsToReady } from './load.ts';

/** Longer than it takes to make the queues, and short enough to watch a whole one at rest. */
const intervalSeconds = 20;
const COUNT = 1000;
const CALLS = {
  verb: ['GET', 'LIST', 'POST', 'PUT', 'PATCH', 'APPLY', 'DELETE'],
  resource: ['queues', 'secrets', 'events', 'customresourcedefinitions'],
};

const CONTENDERS = {
  floor: { start: floor, rests: true },
  hawser: { start: hawser, rests: true },
  plainHawser: { start: hawser, plain: true, rests: true },
  operator: { start: operator },
  hawserWithAdmission: { start: hawser, admission: true },
  tunedOperator: { start: operator, workers: 20, rests: true },
};

/** Every contender makes 1,000 queues in each round, in an order that rotates. Gives the medians by name. */
export async function race(broker, rounds, names = Object.keys(CONTENDERS)) {
  const runs = Object.fromEntries(names.map((name) => [name, []]));
  for (const round of range(rounds)) {
    for (const place of range(names.length, round)) {
      const name = names[place % names.length];
      const { start, rests, ...options } = CONTENDERS[name];
      const figures = await against(
        broker,
        () => start({ ...options, broker, intervalSeconds }),
        async (contender) => ({
          ...(await creating(contender)),
          ...(rests && (await resting(contender))),
          memory: peakMemory(contender.own),
        }),
      );
      runs[name].push(progress(name, figures));
    }
  }
  return Object.fromEntries(names.map((name) => [name, medians(runs[name])]));
}

async function creating(contender) {
  const { cluster, own, pids } = contender;
  const tally = async () => [await cluster.requestCount(CALLS), cpuOf([own]), cpuOf(pids)];
  const before = await tally();
  const seconds = await secondsToReady(cluster, range(COUNT).map(queue));
  const [requests, ownCpu, cpu] = (await tally()).map((value, at) => (value - before[at]) / COUNT);
  return { seconds, requestsPerCreate: requests - 1, ownCpuPerCreate: ownCpu, cpuPerCreate: cpu };
}

async function resting({ cluster, own, pids, checks, brokerRequests }) {
  // Asking the API server for its counters costs it CPU, so that is done outside the window.
  const counters = async () => [
    await cluster.requestCount(CALLS),
    await checks(),
    (await brokerRequests?.()) ?? NaN,
  ];
  await sleep(intervalSeconds * 1000);
  const before = [...(await counters()), cpuOf([own]), cpuOf(pids)];
  await sleep(1.5 * intervalSeconds * 1000);
  const spent = [cpuOf([own]), cpuOf(pids)];
  const [requests, made, reads, ownCpu, cpu] = [...(await counters()), ...spent].map(
    (value, at) => value - before[at],
  );
  return {
    checksPerInterval: made / COUNT / 1.5,
    requestsPerCheck: requests / made,
    brokerRequestsPerCheck: reads / made,
    ownCpuPerCheck: ownCpu / made,
    cpuPerCheck: cpu / made,
  };
}

const cpuOf = (pids) => pids.reduce((sum, pid) => sum + cpuMilliseconds(pid), 0);
