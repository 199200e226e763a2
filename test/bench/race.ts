import { setTimeout as sleep } from 'node:timers/promises';
import { mapValues } from '../../src/data/lists.ts';
import { floor, hawser, operator } from './contenders.ts';
import { cpuMilliseconds, cpuOfAll, medians, peakMemory, progress } from './figures.ts';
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
  floorWithAdmission: { start: floor, admission: true },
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
          memory: peakMemory(contender.pids.own),
        }),
      );
      runs[name].push(progress(name, figures));
    }
  }
  return Object.fromEntries(names.map((name) => [name, progress(`${name}, median`, medians(runs[name]))]));
}

async function creating({ cluster, pids }) {
  const requestsBefore = await cluster.requestCount(CALLS);
  const before = mapValues(pids, cpuMilliseconds);
  const seconds = await secondsToReady(cluster, range(COUNT).map(queue));
  const cpu = Object.keys(pids).map((name) => [
    `${name}CpuPerCreate`,
    (cpuMilliseconds(pids[name]) - before[name]) / COUNT,
  ]);
  const requests = (await cluster.requestCount(CALLS)) - requestsBefore;
  return { seconds, requestsPerCreate: requests / COUNT - 1, ...Object.fromEntries(cpu) };
}

async function resting({ cluster, pids, checks, brokerRequests }) {
  // Asking the API server for its counters costs it CPU, so that is done outside the window.
  const counters = async () => [
    await cluster.requestCount(CALLS),
    await checks(),
    (await brokerRequests?.()) ?? NaN,
  ];
  await sleep(intervalSeconds * 1000);
  const before = [...(await counters()), cpuMilliseconds(pids.own), cpuOfAll(pids)];
  await sleep(1.5 * intervalSeconds * 1000);
  const spent = [cpuMilliseconds(pids.own), cpuOfAll(pids)];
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
