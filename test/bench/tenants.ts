import assert from 'node:assert/strict';
import { edited, manifest, named, secret, stateOf } from '../providers/rabbitmq/manifests.ts';
import { eventually } from '../support/eventually.ts';
import { startProxy } from '../support/proxy.ts';
import { hawser } from './contenders.ts';
import { INTERVAL_SECONDS } from './endurance.ts';
import { cpuMilliseconds, cpuOfAll, peakMemory, progress, scrape, secondsFor } from './figures.ts';
import { against, binding, eachAtOnce, queue, range, secondsToReady, VHOST } from './load.ts';
import { slowApiServer } from './slow-api-server.ts';

const PATIENTLY = { every: 500, timeout: 600_000 };
const QUEUES = '/apis/rabbitmq.com/v1beta1/namespaces/default/queues';
const SLOW = { rabbitmqClusterReference: { connectionSecret: { name: 'slow' } } };

const start = () => hawser({ intervalSeconds: INTERVAL_SECONDS });

/** The real broker, behind the Secret `slow` and a proxy that keeps each request for 4.5 s. */
async function withSlowBroker(cluster, broker, measure) {
  const proxy = await startProxy(() => [broker.port], { delay: 4500 });
  await cluster.apply(secret('slow', { uri: proxy.url, username: 'guest', password: 'guest' }));
  return measure().finally(() => proxy.close());
}

export const besideSlowness = (broker) =>
  against(broker, start, ({ cluster }) =>
    withSlowBroker(cluster, broker, async () => {
      const crowd = range(200).map((id) => edited(queue(id), SLOW));
      const crowdReady = secondsToReady(cluster, crowd);
      await eventually(async () => assert(await cluster.get(crowd.at(-1))));
      const seconds = await secondsToReady(cluster, [queue('healthy')]);
      return progress('beside slowness', { seconds, crowdSeconds: await crowdReady });
    }),
  );

/** The seconds of the slowest create or deletion, among the kinds that make the most requests. */
export const slowLives = (broker) =>
  against(broker, start, async ({ cluster, service }) => {
    const slowBroker = await withSlowBroker(cluster, broker, () => lives(cluster, broker, 'a', SLOW));
    const proxy = await slowApiServer(cluster, 2500);
    await service.restart({ env: { KUBECONFIG: proxy.kubeconfig } });
    return { slowBroker, slowApiServer: await lives(cluster, broker, 'b', {}).finally(() => proxy.close()) };
  });

async function lives(cluster, broker, id, spec) {
  const objects = {
    classic: [queue(`classic-${id}`), `queues/${VHOST}/q-classic-${id}`],
    quorum: [edited(queue(`quorum-${id}`), { type: 'quorum' }), `queues/${VHOST}/q-quorum-${id}`],
    binding: [
      edited(binding(id), { destination: 'q-first' }),
      `bindings/${VHOST}/e/amq.direct/q/q-first/${id}`,
    ],
    vhost: [named('Vhost', `slow-${id}`), `vhosts/slow-${id}`],
  };
  const figures = {};
  await Promise.all(
    Object.entries(objects).map(async ([name, [object, path]]) => {
      const secondsUntil = (state) => secondsFor(() => untilState(cluster, object, state));
      await cluster.apply(edited(object, spec));
      figures[`${name} made`] = await secondsUntil('Ready');
      assert.equal((await broker.api('GET', path)).status, 200);
      await cluster.delete(object);
      figures[`${name} deleted`] = await secondsUntil('Gone');
      assert.equal((await broker.api('GET', path)).status, 404);
    }),
  );
  return Math.max(...Object.values(progress('slow lives', figures)));
}

const untilState = (cluster, object, state) =>
  eventually(async () => assert.equal(stateOf(await cluster.get(object)), state), PATIENTLY);

/** Metacontroller is suspended while they are deleted, so that it has them all before the new queue. */
export const deletions = (broker, type, count) =>
  against(broker, start, async ({ cluster, pids, service }) => {
    const labelled = (object) => ({ ...object, metadata: { ...object.metadata, labels: { doomed: 'yes' } } });
    await secondsToReady(
      cluster,
      range(count).map((id) => labelled(edited(queue(id), { type }))),
    );
    const [before, apiBefore] = [cpuOfAll(pids), cpuMilliseconds(pids.apiServer)];
    let newQueueSeconds;
    const seconds = await secondsFor(async () => {
      process.kill(pids.metacontroller, 'SIGSTOP');
      await cluster.request('DELETE', `${QUEUES}?labelSelector=doomed`);
      process.kill(pids.metacontroller, 'SIGCONT');
      newQueueSeconds = await secondsToReady(cluster, [queue('new')]);
      const left = `${QUEUES}?labelSelector=doomed&limit=1&resourceVersion=1&resourceVersionMatch=NotOlderThan`;
      await eventually(
        async () => assert.equal((await cluster.request('GET', left)).items.length, 0),
        PATIENTLY,
      );
    });
    const cpuSeconds = (cpuOfAll(pids) - before) / 1000;
    const apiServerSeconds = (cpuMilliseconds(pids.apiServer) - apiBefore) / 1000;
    assert.equal((await broker.api('GET', `queues/${VHOST}?disable_stats=true&columns=name`)).body.length, 2);
    return progress(`${count} ${type} deletions`, {
      seconds,
      newQueueSeconds,
      cpuSeconds,
      apiServerSeconds,
      calls: await scrape(`${service.url}/metrics`, 'hawser_hook_duration_seconds_count', 'hook="finalize"'),
      memory: peakMemory(pids.own),
    });
  });

export const besideLargeUsers = (broker) =>
  against(broker, start, async ({ cluster, pids }) => {
    const user = (name, metadata) =>
      manifest('User', name, { tags: ['management'], importCredentialsSecret: { name: 'login' } }, metadata);
    const login = (password) => secret('login', { username: 'app', password });
    const bulky = {
      namespace: await cluster.createNamespace('bulky'),
      annotations: { note: 'x'.repeat(250_000) },
    };
    await eachAtOnce(range(140), (id) => cluster.apply(user(`u-${id}`, bulky)));
    await cluster.apply([login('first-password'), user('app')]);
    await untilState(cluster, user('app'), 'Ready');
    const seconds = await secondsFor(async () => {
      await cluster.apply(login('second-password'));
      const asApp = broker.apiAs('app', 'second-password');
      await eventually(async () => assert.equal((await asApp('GET', 'whoami')).status, 200), PATIENTLY);
      await cluster.delete(user('app'));
      await untilState(cluster, user('app'), 'Gone');
    });
    assert.equal((await broker.api('GET', 'users/app')).status, 404);
    return progress('beside large Users', { seconds, memory: peakMemory(pids.own) });
  });
