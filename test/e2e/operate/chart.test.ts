import { once } from 'node:events';
import http2 from 'node:http2';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { findCondition } from '../../../src/engine/conditions.ts';
import { SimulatedBroker } from '../../../src/sandbox/rabbitmq/broker.ts';
import { serveSimulator } from '../../../src/sandbox/simulator.ts';
import { createAuthority } from '../../support/certificates.ts';
import { readManifests, ref } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { MUTATING_ADMISSION } from '../../support/install-chart.ts';
import { NAMESPACE } from '../../support/install.ts';
import { lacks, upstream } from '../../support/needs.ts';
import { STACK_NEEDS, startStack } from '../../support/stack.ts';

const queue = (name, labels) => ({
  apiVersion: 'rabbitmq.com/v1beta1',
  kind: 'Queue',
  metadata: { name, namespace: 'default', labels },
  spec: { name, rabbitmqClusterReference: { connectionSecret: { name: 'broker' } } },
});
const FINALIZER = 'metacontroller.io/decoratorcontroller-hawser-rabbitmq-queues';
const CRD = ref('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'queues.rabbitmq.com');

// One life of one release, so the tests run in order.
describe.skipIf(lacks(...STACK_NEEDS, 'openssl'))('the chart, from install to uninstall', () => {
  const broker = new SimulatedBroker();
  let served, stack, cluster;

  const isOnBroker = (name) => broker.api('GET', `queues/%2F/${name}`).status === 200;
  const finalizers = async (name) => (await cluster.get(queue(name))).metadata.finalizers;
  const untilReady = (name) =>
    eventually(async () =>
      expect(findCondition((await cluster.get(queue(name))).status, 'Ready')?.status).toBe('True'),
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
      apiServerArgs: MUTATING_ADMISSION,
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
    await untilReady('inherited');
    expect(await cluster.kubectl(['get', 'hawser'])).toMatch(
      /NAME +READY +DRIFTED +MESSAGE +AGE\n\S*inherited +True +False/,
    );
  });

  it('has a token and TLS that nobody supplied, and offers HTTP/2', async () => {
    const credentials = await secretData('hawser-hook');
    expect(await statusOfCall(credentials)).toBe(400);
    expect(await statusOfCall({ ...credentials, token: 'wrong' })).toBe(401);
  });

  it('sets the finalizer at admission', async () => {
    await eventually(async () => {
      const stored = await cluster.request(
        'POST',
        '/apis/rabbitmq.com/v1beta1/namespaces/default/queues?dryRun=All',
        queue('new'),
      );
      expect(stored.metadata.finalizers).toEqual([FINALIZER]);
    });
  });

  it('runs a Pod that the restricted security profile admits', async () => {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'strict', labels } });
    const { spec } = (await cluster.get(ref('apps/v1', 'Deployment', 'hawser', NAMESPACE))).spec.template;
    const pod = (changes) =>
      cluster.apply({ ...ref('v1', 'Pod', 'hawser', 'strict'), spec: { ...spec, ...changes } });
    await expect(pod({ securityContext: {} })).rejects.toThrow('violates PodSecurity');
    await expect(pod({})).resolves.toMatchObject({ kind: 'Pod' });
  });

  it('rotates both with no failed call, and an upgrade keeps the new ones', async () => {
    const before = await secretData('hawser-hook');
    const logged = [stack.log().length, stack.metacontroller.log().length];
    let rotated;
    const rotation = stack.cli(['rotate', '--wait', '5s']).then((result) => (rotated = result));
    await eventually(async () => {
      await stack.projectSecrets();
      expect(rotated).toBeDefined();
    });
    expect(await rotation).toMatchObject({ code: 0 });
    await stack.upgrade();
    await expectDriftCorrected('inherited');
    expect(stack.log().slice(logged[0])).not.toContain('"status":401');
    expect(stack.metacontroller.log().slice(logged[1])).not.toMatch(/x509|tls:|bearer token/);

    const after = await secretData('hawser-hook');
    expect(await statusOfCall(after)).toBe(400);
    expect(await statusOfCall({ ...after, token: before.token })).toBe(401);
    await expect(statusOfCall({ ...after, 'ca.crt': before['ca.crt'] })).rejects.toThrow('self-signed');
  });

  it('uses existing Secrets when they are named', async () => {
    const authority = await createAuthority();
    const { cert, key } = await authority.server();
    const own = { token: 'a-token-of-our-own', 'tls.crt': cert, 'tls.key': key, 'ca.crt': authority.cert };
    await cluster.apply({ ...ref('v1', 'Secret', 'own', NAMESPACE), stringData: own });
    await stack.upgrade({ hooks: { tokenSecret: 'own', tlsSecret: 'own', revision: 1 } });
    await stack.rollOut();
    expect(await cluster.get(ref('v1', 'Secret', 'hawser-hook', NAMESPACE))).toBeUndefined();
    expect(await statusOfCall(own)).toBe(400);
    await expectDriftCorrected('inherited');
  });

  const hooks = { tokenSecret: 'own', tlsSecret: 'own' };
  const shards = { a: { matchLabels: { shard: 'a' } }, b: { matchLabels: { shard: 'b' } } };

  it('shares objects between two Metacontrollers by label, and a move deletes nothing', async () => {
    await stack.upgrade({ hooks, controllers: { finalizers: false } });
    await eventually(async () => expect(await finalizers('inherited')).toBeUndefined());
    await stack.upgrade({ hooks, controllers: { shards } });
    const only = (shard) => [`--target-label-selector=hawser.dev/shard=${shard}`];
    await stack.metacontroller.restart({ args: only('a') });
    await cluster.apply([queue('moving', { shard: 'a' }), queue('second', { shard: 'b' })]);
    await untilReady('moving');
    expect(isOnBroker('second')).toBe(false);

    await cluster.startMetacontroller({ ...stack.host, args: only('b') });
    await untilReady('second');
    const writes = broker.writes.length;
    await cluster.apply(queue('moving', { shard: 'b' }));
    await eventually(async () => expect(await finalizers('moving')).toEqual([`${FINALIZER}-b`]));
    expect(broker.writes).toHaveLength(writes);
    await expectDriftCorrected('moving');
  });

  it('is uninstalled without deleting an object, a CRD or anything outside', async () => {
    await stack.upgrade({ hooks, controllers: { shards, finalizers: false } });
    await eventually(async () =>
      expect([await finalizers('moving'), await finalizers('second')]).toEqual([undefined, undefined]),
    );
    const writes = broker.writes.length;
    await stack.helm(['uninstall', 'hawser']);
    expect(await cluster.list('metacontroller.k8s.io/v1alpha1', 'DecoratorController')).toEqual([]);
    expect((await cluster.get(CRD)).metadata.deletionTimestamp).toBeUndefined();
    expect(await cluster.list('rabbitmq.com/v1beta1', 'Queue')).toHaveLength(3);
    expect(broker.writes).toHaveLength(writes);
  });
});
