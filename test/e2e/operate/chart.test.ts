import { once } from 'node:events';
import http2 from 'node:http2';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { SimulatedBroker } from '../../../src/sandbox/rabbitmq/broker.ts';
import { serveSimulator } from '../../../src/sandbox/simulator.ts';
import { findCondition } from '../../../src/sdk/kube/conditions.ts';
import { createAuthority } from '../../support/certificates.ts';
import { readManifests, ref } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { NAMESPACE } from '../../support/install.ts';
import { lacks, upstream } from '../../support/needs.ts';
import { STACK_NEEDS, startStack } from '../../support/stack.ts';

const queue = (name, labels) => ({
  apiVersion: 'rabbitmq.com/v1beta1',
  kind: 'Queue',
  metadata: { name, namespace: 'default', labels },
  spec: { name, rabbitmqClusterReference: { connectionSecret: { name: 'broker' } } },
});
const stream = (labels) => ({
  ...queue('stream', labels),
  apiVersion: 'rabbitmq.com/v1alpha1',
  kind: 'SuperStream',
});
const CRD = ref('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'queues.rabbitmq.com');

// One life of one release, so the tests run in order.
describe.skipIf(lacks(...STACK_NEEDS, 'openssl'))('the chart, from install to uninstall', () => {
  const broker = new SimulatedBroker();
  let served, stack, cluster;

  const isOnBroker = (name) => broker.api('GET', `queues/%2F/${name}`).status === 200;
  const queues = () => cluster.list('rabbitmq.com/v1beta1', 'Queue');
  const expectFinalizers = (object, finalizers) =>
    eventually(async () => expect((await cluster.get(object)).metadata.finalizers).toEqual(finalizers));
  const expectNoFinalizers = async () => {
    for (const object of await queues()) await expectFinalizers(object, undefined);
  };
  const untilReady = (object) =>
    eventually(async () =>
      expect(findCondition((await cluster.get(object)).status, 'Ready')?.status).toBe('True'),
    );
  const secretData = async (name) => {
    const { data } = await cluster.get(ref('v1', 'Secret', name, NAMESPACE));
    return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]));
  };
  async function expectDriftCorrected(name) {
    broker.api('DELETE', `queues/%2F/${name}`);
    await eventually(() => expect(isOnBroker(name)).toBe(true));
  }
  /** Over HTTP/2 alone. An empty body gets past the token as far as a 400. */
  async function statusOfCall({ token, 'ca.crt': ca }) {
    const session = http2.connect(stack.hookUrl, { ca }).on('error', () => {});
    const headers = {
      ':method': 'POST',
      ':path': '/hooks/rabbitmq.com/queues/sync',
      authorization: `Bearer ${token}`,
    };
    try {
      return (await once(session.request(headers).end(), 'response'))[0][':status'];
    } finally {
      session.destroy();
    }
  }

  beforeAll(async () => {
    served = await serveSimulator(broker);
    stack = await startStack({
      providers: 'rabbitmq',
      interval: '1s',
      async before(fresh) {
        await fresh.apply(readManifests(upstream('rabbitmq/crds/rabbitmq.com_queues.yaml')));
        await fresh.apply([
          {
            ...ref('v1', 'Secret', 'broker'),
            stringData: { uri: served.url, username: 'guest', password: 'guest' },
          },
          queue('inherited'),
        ]);
      },
    });
    cluster = stack.cluster;
  });
  afterAll(() => Promise.all([stack?.stop(), served?.close()]));

  it("takes over the old operator's CRD, and its objects with it", async () => {
    expect((await cluster.get(CRD)).spec.names.categories).toContain('hawser');
    await untilReady(queue('inherited'));
    expect(await cluster.kubectl(['get', 'hawser'])).toMatch(
      /NAME +READY +DRIFTED +MESSAGE +AGE\n\S*inherited +True +False/,
    );
  });

  it('has a token and TLS that nobody supplied, and offers HTTP/2', async () => {
    const credentials = await secretData('hawser-hook');
    expect(await statusOfCall(credentials)).toBe(400);
    expect(await statusOfCall({ ...credentials, token: 'wrong' })).toBe(401);
  });

  it('gives a connection two streams and ends it when idle, so that a silent replica is soon left', async () => {
    const { 'ca.crt': ca } = await secretData('hawser-hook');
    const session = http2.connect(stack.hookUrl, { ca });
    const [[settings]] = await Promise.all([once(session, 'remoteSettings'), once(session, 'goaway')]);
    expect(settings.maxConcurrentStreams).toBe(2);
  });

  /** Returns a check that Hawser has refused no call since, and that Metacontroller has had none fail. */
  function watchCalls() {
    const logs = () => [stack.log(), stack.metacontroller.log()];
    const lengths = logs().map((log) => log.length);
    return function expectNoneFailed() {
      const lines = logs().flatMap((log, index) => log.slice(lengths[index]).split('\n'));
      // A controller that is restarted abandons the call that it was making.
      const failures = lines.filter(
        (line) =>
          /"status":401|http error|unsupported status code/.test(line) && !/context canceled/.test(line),
      );
      expect(failures).toEqual([]);
    };
  }

  it('rotates both with no failed call, and an upgrade keeps the new ones', async () => {
    const before = await secretData('hawser-hook');
    const expectNoneFailed = watchCalls();
    let rotated;
    const rotation = stack.cli(['rotate', '--wait', '4s']).then((result) => (rotated = result));
    await eventually(async () => {
      await stack.projectSecrets();
      expect(rotated).toBeDefined();
    });
    expect(await rotation).toMatchObject({ code: 0 });
    await stack.upgrade();
    await expectDriftCorrected('inherited');
    expectNoneFailed();

    const after = await secretData('hawser-hook');
    expect(await statusOfCall(after)).toBe(400);
    expect(await statusOfCall({ ...after, token: before.token })).toBe(401);
    await expect(statusOfCall({ ...after, 'ca.crt': before['ca.crt'] })).rejects.toThrow('self-signed');
  });

  const hooks = { tokenSecret: 'own', tlsSecret: 'own' };
  let own;
  async function changeOwnSecret(changes) {
    own = { ...own, ...changes };
    await cluster.apply({ ...ref('v1', 'Secret', 'own', NAMESPACE), stringData: own });
  }

  it('uses existing Secrets when they are named', async () => {
    const authority = await createAuthority();
    const { cert, key } = await authority.server();
    await changeOwnSecret({ token: 'first', 'tls.crt': cert, 'tls.key': key, 'ca.crt': authority.cert });
    await stack.upgrade({ hooks });
    await stack.rollOut();
    expect(await cluster.get(ref('v1', 'Secret', 'hawser-hook', NAMESPACE))).toBeUndefined();
    expect(await statusOfCall(own)).toBe(400);
    await expectDriftCorrected('inherited');
  });

  it('lets those be rotated by hand, with no failed call', async () => {
    const next = await createAuthority('Next CA');
    const { cert, key } = await next.server();
    const expectNoneFailed = watchCalls();
    await changeOwnSecret({ 'other-tokens': 'first\nsecond', 'ca.crt': own['ca.crt'] + next.cert });
    await stack.projectSecrets();

    await changeOwnSecret({ token: 'second' });
    await stack.upgrade({ hooks: { ...hooks, revision: 1 } });
    await eventually(async () =>
      expect(await (await fetch(stack.metacontroller.metricsUrl)).text()).toContain(
        '/queues/sync?revision=1',
      ),
    );

    await changeOwnSecret({ 'other-tokens': '', 'tls.crt': cert, 'tls.key': key });
    await stack.projectSecrets();
    await eventually(async () => expect(await statusOfCall({ ...own, 'ca.crt': next.cert })).toBe(400));
    await expectDriftCorrected('inherited');
    expectNoneFailed();
    await eventually(async () => expect(await statusOfCall({ ...own, token: 'first' })).toBe(401));
  });

  const shards = {
    a: { matchExpressions: [{ key: 'shard', operator: 'NotIn', values: ['b'] }] },
    b: { matchLabels: { shard: 'b' } },
  };

  it('shares objects between two Metacontrollers by label, and a move deletes nothing', async () => {
    await stack.upgrade({ hooks, controllers: { finalizers: false } });
    await expectNoFinalizers();
    await stack.upgrade({ hooks, controllers: { shards } });
    const only = (shard) => [`--target-label-selector=hawser.dev/shard=${shard}`];
    await stack.metacontroller.restart({ args: only('a') });
    await cluster.apply([queue('second', { shard: 'b' }), queue('moving'), stream()]);
    await Promise.all([queue('moving'), stream()].map(untilReady));
    expect(isOnBroker('second')).toBe(false);

    await cluster.startMetacontroller({ ...stack.host, args: only('b') });
    await untilReady(queue('second'));
    const uids = async () => (await queues()).map(({ metadata }) => metadata.uid);
    const before = [await uids(), broker.writes.length];
    await cluster.apply([queue('moving', { shard: 'b' }), stream({ shard: 'b' })]);
    await expectFinalizers(queue('moving'), [
      'metacontroller.io/decoratorcontroller-hawser-rabbitmq-queues-b',
    ]);
    await expectFinalizers(stream(), [
      'metacontroller.io/compositecontroller-hawser-rabbitmq-superstreams-b',
    ]);
    expect([await uids(), broker.writes.length]).toEqual(before);
    await expectDriftCorrected('moving');
  });

  it('is uninstalled without deleting an object, a CRD or anything outside', async () => {
    await stack.upgrade({ hooks, controllers: { shards, finalizers: false } });
    await expectNoFinalizers();
    const before = [(await queues()).length, broker.writes.length];
    await stack.helm(['uninstall', 'hawser']);
    await stack.hawser.kill();
    expect(await cluster.list('metacontroller.k8s.io/v1alpha1', 'DecoratorController')).toEqual([]);
    expect((await cluster.get(CRD)).metadata.deletionTimestamp).toBeUndefined();
    expect([(await queues()).length, broker.writes.length]).toEqual(before);
  });

  it('comes up under a Metacontroller that has long seen its Secret empty', async () => {
    await stack.upgrade({ controllers: { shards } });
    await eventually(() => expect(stack.metacontroller.log()).toMatch(/can't resolve.*hawser-hook/));
    // Each failed try doubles the wait for the next. This many take it to its longest, 1,000 s.
    const controller = ref(
      'metacontroller.k8s.io/v1alpha1',
      'DecoratorController',
      'hawser-rabbitmq-queues-a',
    );
    const tries = () => stack.metacontroller.log().split(`"name":"${controller.metadata.name}"`).length;
    for (let turn = 0; turn < 20; turn++) {
      const before = tries();
      await cluster.patch(controller, { metadata: { annotations: { turn: String(turn) } } });
      await eventually(() => expect(tries()).toBeGreaterThan(before));
    }
    await stack.rollOut();
    await expectDriftCorrected('inherited');
  });
});
