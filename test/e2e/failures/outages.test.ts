import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { decoded, manifest, named, secret, stateOf } from '../../providers/rabbitmq/manifests.ts';
import { BROKER_NEEDS, startBroker } from '../../support/broker.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks } from '../../support/needs.ts';
import { startSilentServer } from '../../support/proxy.ts';
import { STACK_NEEDS, startStack } from '../../support/stack.ts';
import { inNamespace, startRecorder, using } from '../rabbitmq/support.ts';

const [QUEUES, USERS] = [90, 10];
const ids = (count) => Array.from({ length: count }, (_, index) => String(index));
const PATIENTLY = { every: 1000, timeout: 200_000 };

/** 200 objects. A User's name and password are generated, so one that is made twice shows on the broker. */
const topology = (vhost) => [
  ...ids(QUEUES).flatMap((id) => [
    manifest('Binding', id, { vhost, source: 'amq.fanout', destination: id, destinationType: 'queue' }),
    named('Queue', id, { vhost }),
  ]),
  ...ids(USERS).flatMap((id) => [
    manifest('User', `user-${id}`, { tags: ['management'] }),
    manifest('Permission', id, { vhost, userReference: { name: `user-${id}` }, permissions: { read: '.*' } }),
  ]),
];

describe.skipIf(lacks(...STACK_NEEDS, ...BROKER_NEEDS))('with the real programs failing', () => {
  let stack, cluster, broker, recorder, read, publish, take, logsIn;
  const connection = (uri) => secret('rabbitmq', { uri, username: 'guest', password: 'guest' });

  async function statesIn(namespace) {
    const kinds = ['Queue', 'Binding', 'User', 'Permission'];
    const lists = await Promise.all(
      kinds.map((kind) => cluster.list('rabbitmq.com/v1beta1', kind, namespace)),
    );
    return lists.flat().map(stateOf);
  }
  const expectAll = (namespace, count, state) =>
    eventually(
      async () =>
        expect(await statesIn(namespace)).toEqual(ids(count).map(() => expect.stringMatching(state))),
      PATIENTLY,
    );

  beforeAll(async () => {
    [broker, stack] = await Promise.all([
      startBroker(),
      startStack({ providers: 'rabbitmq', interval: '10s' }),
    ]);
    recorder = await startRecorder(broker);
    ({ cluster } = stack);
    ({ read, publish, take, logsIn } = using(broker));
  });
  afterAll(() => Promise.all([stack?.stop(), broker?.stop(), recorder?.close()]));

  it.each([
    ['Hawser', () => stack.hawser],
    ['Metacontroller', () => stack.metacontroller],
    ['the broker', () => broker],
    ['the API server', () => cluster.apiServer],
  ])('a large apply ends whole after kill -9 of %s in the middle of it', async (name, victim) => {
    const vhost = await cluster.createNamespace(name.toLowerCase().replaceAll(' ', '-'));
    const objects = topology(vhost).map(inNamespace(vhost));
    const usersBefore = (await read('users')).length;
    await broker.api('PUT', `vhosts/${vhost}`, {});
    await cluster.apply(inNamespace(vhost)(connection(recorder.url)));

    // The kill comes with a write under way, whatever the speed of the machine.
    const writes = recorder.writes().length;
    const killed = recorder.when(() => recorder.writes().length >= writes + 20).then(() => victim().kill());
    const applied = Promise.allSettled(objects.map((object) => cluster.apply(object)));
    await Promise.all([killed, applied]);
    expect(recorder.writes().length).toBeLessThan(writes + objects.length);
    await victim().start();
    // What a GitOps tool does after a failed apply.
    await Promise.all(objects.map((object) => eventually(() => cluster.apply(object))));

    await expectAll(vhost, objects.length, /^Ready$/);
    // A broker that was killed may have forgotten its last writes, and then they are made again.
    await eventually(async () => {
      expect(await read(`exchanges/${vhost}/amq.fanout/bindings/source`)).toHaveLength(QUEUES);
      expect(await read('users')).toHaveLength(usersBefore + USERS);
    });
    await publish(vhost, 'amq.fanout', '', 'delivered');
    expect(await take(vhost, String(QUEUES - 1))).toEqual(['delivered']);
    for (const id of ids(USERS)) {
      const login = decoded(await cluster.get(inNamespace(vhost)(secret(`user-${id}-user-credentials`))));
      expect(await logsIn(login)).toBe(true);
    }
    expect(recorder.writes().filter((request) => request.startsWith('DELETE'))).toEqual([]);
  });

  it('every object that was there before is checked again', async () => {
    const since = recorder.requests.length;
    await eventually(() => {
      const queues = recorder.requests
        .slice(since)
        .map((request) => /^GET \/api\/queues\/[^?]+/.exec(request)?.[0]);
      expect(new Set(queues.filter(Boolean)).size).toBe(4 * QUEUES);
    }, PATIENTLY);
  });

  it('200 objects on a broker that never answers do not each hold a worker', async ({ onTestFinished }) => {
    const silent = await startSilentServer();
    onTestFinished(() => silent.close());
    const place = inNamespace(await cluster.createNamespace('silent'));
    await cluster.apply(place(connection(silent.url)));
    await Promise.all(ids(200).map((id) => cluster.apply(place(named('Queue', id)))));
    await cluster.apply([connection(recorder.url), named('Queue', 'healthy')]);

    await expectAll('default', 1, /^Ready$/);
    await expectAll('silent', 200, /^Unreachable: .* did not answer in time$/);
    // Until the breaker opens, 20 workers and 64 checks without one may wait. After that only its probes do.
    expect(silent.requests()).toBeLessThan(20 + 64 + 36);
  });
});
