import assert from 'node:assert/strict';
import { mapValues } from '../../src/data/lists.ts';
import { bareHook, hawser, operator } from './contenders.ts';
import { INTERVAL_SECONDS } from './endurance.ts';
import { cpuMilliseconds, peakMemory, progress } from './figures.ts';
import { against, countOnBroker, queue, range, secondsToGone, secondsToReady, VHOST } from './load.ts';
import { assertOnBroker, clearBroker, mixedTopology } from './topology.ts';

const intervalSeconds = INTERVAL_SECONDS;
const CALLS = {
  verb: ['GET', 'LIST', 'POST', 'PUT', 'PATCH', 'APPLY', 'DELETE'],
  group: ['', 'rabbitmq.com', 'apiextensions.k8s.io'],
};

/** Hawser and the operator each make queues, delete them, and then make a mixed topology of twice as many objects. */
export async function race(broker, { rounds, count }) {
  const whole = (name, start) => (round) =>
    against(broker, start, async (contender) => ({
      ...(await comeAndGo(name, contender, broker, count)),
      mixed: await mixing(name, contender, broker, 2 * count, round),
    })).finally(() => clearBroker(broker, 2 * count));
  return inRotation(rounds, {
    hawser: whole('Hawser', () => hawser({ intervalSeconds })),
    operator: whole('The operator', () => operator({ intervalSeconds })),
    withAdmission: () =>
      against(
        broker,
        () => hawser({ intervalSeconds, admission: true }),
        async (contender) => ({ created: await creating('With admission', contender, broker, count) }),
      ),
  });
}

/** How near to the operator any hook in Node could come, with new queues. */
export function floor(broker, { rounds, count }) {
  const run = (name, start, admission) => () =>
    against(
      broker,
      () => start({ intervalSeconds, admission }),
      async (contender) => ({ created: await creating(name, contender, broker, count) }),
    );
  return inRotation(rounds, {
    bare: run('A bare hook', bareHook, false),
    withAdmission: run('A bare hook, with admission', bareHook, true),
    operator: run('The operator', operator),
  });
}

/** Hawser alone makes and deletes `count` queues, and ten times as many. */
export function scale(broker, { rounds, count }) {
  const run = (size) => () =>
    against(
      broker,
      () => hawser({ intervalSeconds }),
      (contender) => comeAndGo('Hawser', contender, broker, size),
    );
  return inRotation(rounds, { few: run(count), many: run(10 * count) });
}

/** Gives each run's figures, round by round. Every round begins with the next run. */
async function inRotation(rounds, runs) {
  const names = Object.keys(runs);
  const figures = mapValues(runs, () => []);
  for (const round of range(rounds)) {
    for (const place of range(names.length, round)) {
      const name = names[place % names.length];
      figures[name].push(await runs[name](round));
    }
  }
  return figures;
}

async function comeAndGo(name, contender, broker, count) {
  const created = await creating(name, contender, broker, count);
  const deleted = await timed(`${name}, deleted`, contender, range(count).map(queue), secondsToGone);
  await assertQueues(broker, 0);
  return { created, deleted, memory: peakMemory(contender.pids.own) };
}

async function creating(name, contender, broker, count) {
  const seconds = await timed(`${name}, created`, contender, range(count).map(queue), secondsToReady);
  await assertQueues(broker, count);
  return seconds;
}

async function mixing(name, contender, broker, count, round) {
  const seconds = await timed(`${name}, mixed`, contender, mixedTopology(count, round), secondsToReady);
  await assertOnBroker(broker, count);
  return seconds;
}

/** Beside the one by which the contender showed that it works. */
const assertQueues = async (broker, count) =>
  assert.equal(await countOnBroker(broker, `queues/${VHOST}`), count + 1);

/** Gives the seconds, and shows what each object cost: milliseconds of CPU by process, and requests. */
async function timed(name, contender, objects, secondsFor) {
  const { cluster, pids, hookCalls, brokerRequests } = contender;
  const requests = async () => ({
    apiRequests: await cluster.requestCount(CALLS),
    ...(hookCalls && { hookCalls: await hookCalls(), brokerRequests: await brokerRequests() }),
  });
  const before = { ...(await requests()), ...mapValues(pids, cpuMilliseconds) };
  // The benchmark makes one request for each object.
  before.apiRequests += objects.length;
  const seconds = await secondsFor(cluster, objects);
  const after = { ...mapValues(pids, cpuMilliseconds), ...(await requests()) };
  const costs = Object.keys(after).map((key) => [key, (after[key] - before[key]) / objects.length]);
  const memory = peakMemory(pids.own);
  progress(name, { objects: objects.length, seconds, ...Object.fromEntries(costs), memory });
  return seconds;
}
