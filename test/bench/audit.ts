import assert from 'node:assert/strict';
import { loadavg } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { mapValues } from '../../src/data/lists.ts';
import { anAudit } from '../providers/rabbitmq/audit/manifests.ts';
import { named, stateOf } from '../providers/rabbitmq/manifests.ts';
import { eventually } from '../support/eventually.ts';
import { hawser } from './contenders.ts';
import { INTERVAL_SECONDS } from './endurance.ts';
import { cpuMilliseconds, peakMemory, progress, secondsFor } from './figures.ts';
import { against, queue, range, secondsToReady, VHOST } from './load.ts';

const REPAIRS = 4;
const AUDIT_SECONDS = 10;
const IDLE_SECONDS = 20;
/** Go collects its garbage this often at least. */
const GO_COLLECTION_SECONDS = 120;
const SETTLING_SECONDS = 30;
const PATIENTLY = { every: 200, timeout: 1_200_000 };
const CAP = { pattern: '^q-1$', definition: { 'max-length': 10 } };

/** @param folder a built checkout of another version, which is then measured in place of this one. */
export async function checkedEveryMinute(broker, { count, minutes, folder }) {
  const version = folder ? await import(join(resolve(folder), 'test/bench/contenders.ts')) : { hawser };
  const starting = () => version.hawser({ intervalSeconds: INTERVAL_SECONDS });
  return progress('every minute', await measure(broker, starting, count, Math.min(minutes, 1.5)));
}

/** @param minutes at rest. Ten take in a check of every queue, a list by the audit, and Metacontroller's period. */
export async function audited(broker, { count, minutes }) {
  let probe;
  const starting = () => hawser({ intervalSeconds: 600 });
  const figures = await measure(broker, starting, count, minutes, async (contender) => {
    const { cluster, service } = contender;
    probe = probing(`${service.url}/healthz`);
    const objects = await cluster.apply([named('Policy', 'cap', { vhost: VHOST, ...CAP }), anAudit()]);
    for (const object of objects)
      await eventually(async () => assert.equal(stateOf(await cluster.get(object)), 'Ready'), PATIENTLY);
    const repairs = {
      ...(await slowestRepairs(broker)),
      ...(await repairsInARound(broker, contender, count)),
    };
    return { ...repairs, healthSeconds: await probe.stop() };
  }).finally(() => probe?.stop());
  return progress('with an audit', figures);
}

function measure(broker, starting, count, minutes, beforeRest = async (_contender) => ({})) {
  const brokerPid = async () => Number(await broker.evaluate('list_to_integer(os:getpid())'));
  return against(broker, starting, async (contender) => {
    const { cluster, pids } = contender;
    const idle = await cpuPerSecond(pids, IDLE_SECONDS);
    await secondsToReady(cluster, [named('Vhost', VHOST)]);
    progress('made', { seconds: await secondsToReady(cluster, range(count - 1).map(queue)) });
    const figures = progress('before the rest', await beforeRest(contender));

    await sleep(SETTLING_SECONDS * 1000);

    const [checks, calls] = [await contender.checks(), await contender.hookCalls?.()];
    const atRest = await cpuPerSecond({ ...pids, broker: await brokerPid() }, minutes * 60);
    const checksPerSecond = ((await contender.checks()) - checks) / (minutes * 60);
    const callsPerSecond = ((await contender.hookCalls?.()) - calls) / (minutes * 60);
    progress('at rest', { ...atRest, checksPerSecond, callsPerSecond, load: loadavg()[1] });

    // Queues cost a broker and an API server something even when nobody asks about them.
    process.kill(pids.metacontroller, 'SIGSTOP');
    await sleep(IDLE_SECONDS * 1000);
    progress('idle, while empty', idle);
    const holders = { broker: await brokerPid(), apiServer: pids.apiServer };
    Object.assign(idle, await cpuPerSecond(holders, GO_COLLECTION_SECONDS));
    process.kill(pids.metacontroller, 'SIGCONT');
    progress('idle', idle);
    const cpu = Object.keys(atRest).reduce((sum, name) => sum + atRest[name] - idle[name], 0);

    // Last, since each object's next check then stores the broker's new id.
    await broker.wipe();
    const wipeSeconds = await secondsFor(() => untilQueues(broker, count));
    progress('wiped', { wipeSeconds, load: loadavg()[0] });
    return { ...figures, cpuPerSecond: cpu, wipeSeconds, memory: peakMemory(pids.own) };
  });
}

/**
 * The worst case: queues go just after an export, and a round of all checks begins just before the next. A change
 * of their Secret puts all objects into Metacontroller's queue at once, as its period does.
 */
async function repairsInARound(broker, { cluster, checks }, count) {
  const pathOf = (id) => `queues/${VHOST}/q-${id}`;
  const repair = async (ids, meanwhile = async () => {}) => {
    const started = performance.now();
    await Promise.all(ids.map((id) => broker.api('DELETE', pathOf(id))));
    const other = meanwhile();
    for (const id of ids) await untilAnswer(broker, `${pathOf(id)}?disable_stats=true`, isFound);
    return { inRoundSeconds: (performance.now() - started) / 1000, roundSeconds: await other };
  };
  const round = async () => {
    await sleep((AUDIT_SECONDS - 2) * 1000);
    const target = (await checks()) + count;
    await cluster.kubectl(['annotate', 'secret', 'rabbitmq', 'example.com/touched=true']);
    return secondsFor(() => eventually(async () => assert((await checks()) >= target), PATIENTLY));
  };
  await repair([0]);
  // Their places in the round are by chance, so of twenty, one is near its end.
  return progress('repaired in a round', await repair(range(20, 1), round));
}

const isFound = ({ status }) => status === 200;
const untilAnswer = (broker, path, holds) =>
  eventually(async () => assert(holds(await broker.api('GET', path))), PATIENTLY);

/** In milliseconds, by process. */
async function cpuPerSecond(pids, seconds) {
  const before = mapValues(pids, cpuMilliseconds);
  await sleep(seconds * 1000);
  return Object.fromEntries(
    Object.entries(pids).map(([name, pid]) => [name, (cpuMilliseconds(pid) - before[name]) / seconds]),
  );
}

/** Each change follows the repair before it, and so a round: that is the longest wait there is. */
async function slowestRepairs(broker) {
  const secondsUntil = (path, holds) => secondsFor(() => untilAnswer(broker, path, holds));
  const [queues, policies] = [[], []];
  for (const id of range(REPAIRS)) {
    const path = `queues/${VHOST}/q-${id}`;
    await broker.api('DELETE', path);
    queues.push(await secondsUntil(`${path}?disable_stats=true`, isFound));
    await broker.api('PUT', `policies/${VHOST}/cap`, { ...CAP, priority: id + 1 });
    policies.push(await secondsUntil(`policies/${VHOST}/cap`, ({ body }) => body.priority === 0));
    progress('repaired', { queue: queues.at(-1), policy: policies.at(-1), load: loadavg()[0] });
  }
  return { queueSeconds: Math.max(...queues), policySeconds: Math.max(...policies) };
}

/** It waits for the event loop as a hook call does. */
function probing(url) {
  let slowest = 0;
  const stopping = new AbortController();
  const done = (async () => {
    while (!stopping.signal.aborted) {
      slowest = Math.max(slowest, await secondsFor(async () => (await fetch(url)).text()));
      await sleep(100);
    }
    return slowest;
  })();
  return { stop: () => (stopping.abort(), done) };
}

/** By a count: a list of 10,000 queues would itself be a load. */
function untilQueues(broker, count) {
  const total = async () =>
    (await broker.api('GET', 'overview?disable_stats=true')).body.object_totals.queues;
  return eventually(async () => assert.equal(await total(), count), { ...PATIENTLY, every: 1000 });
}
