import { describe, expect, it } from 'vitest';
import { planText } from '../../../src/cli/output/plan-text.ts';
import { mergePatch } from '../../../src/sandbox/kubernetes/merge-patch.ts';
import { annotated, edited, manifest, message, named, secret } from '../../providers/rabbitmq/manifests.ts';
import { ADDRESS, CONNECTION, setUp } from '../../providers/rabbitmq/setup.ts';
import { ARMADA, INSTACLUSTR, RABBITMQ, REDPANDA } from '../sites.ts';
import { actionsIn, entryOf, plan, refuse, titleOf } from '../support.ts';

const forced = (object) => annotated(object, 'deletion-policy', 'delete');
const retained = (object) => annotated(object, 'deletion-policy', 'retain');
const renamed = (object, name) => mergePatch(object, { metadata: { name } });
const lossesOf = (result, title) =>
  Object.fromEntries(
    entryOf(result, title).destroys?.map(({ what, count, names }) => [what, names ?? count]) ?? [],
  );

async function serving(site, base = site.manifests) {
  const place = await site.start();
  await place.bed.apply(...base);
  await place.serve();
  const without = (titles, options = {}, added = []) =>
    plan(place.bed, [...base.filter((one) => !titles.includes(titleOf(one))), ...added], {
      base,
      ...options,
    });
  return { ...place, without };
}

const onBroker = (...objects) => serving(RABBITMQ, [CONNECTION, ...objects]).then(publishing);

function publishing(place) {
  const publish = (queue, vhost = '%2F') => {
    place.broker.api('POST', `exchanges/${vhost}/amq.default/publish`, message(queue));
    place.bed.clock.advance(60_000);
  };
  return { ...place, publish };
}

const queue = named('Queue', 'q', { type: 'quorum', durable: true });
const vhost = named('Vhost', 'v');
const inVhost = named('Queue', 'q', { vhost: 'v' });
const routing = [
  named('Exchange', 'x'),
  manifest('Binding', 'b', { source: 'x', destination: 'q', destinationType: 'queue' }),
];

describe.each([
  ['with a cluster', { hasCluster: true }],
  ['without a cluster', { hasCluster: false }],
])('a removed RabbitMQ object, %s', (_, options) => {
  it('is deleted, with what goes along in numbers', async () => {
    const { without, publish, broker } = await onBroker(forced(queue), ...routing);
    broker.attach('/', 'q', { consumers: 3 });
    publish('q');
    publish('q');
    const result = await without(['Queue q', 'Exchange x'], options);
    expect(actionsIn(result)).toEqual({ 'Queue q': 'delete', 'Exchange x': 'delete' });
    expect([lossesOf(result, 'Queue q'), lossesOf(result, 'Exchange x')]).toEqual([
      { messages: 2, consumers: 3, bindings: 1 },
      { bindings: 1 },
    ]);
    expect(planText(result)).toContain('goes with it: 2 messages, 3 consumers, 1 binding\n');
  });

  it('is deleted when empty, although its guard would first wait for the counters', async () => {
    const { without } = await onBroker(queue);
    expect(actionsIn(await without(['Queue q'], options))).toEqual({ 'Queue q': 'delete' });
  });

  it('is blocked by its guard, with the ways out', async () => {
    const { without, publish } = await onBroker(queue);
    publish('q');
    const result = await without(['Queue q'], options);
    expect(entryOf(result, 'Queue q')).toMatchObject({
      action: 'blocked',
      destructive: undefined,
      message: expect.stringMatching(/=retain.*drain the queue/),
    });
    expect(lossesOf(result, 'Queue q')).toEqual({ messages: 1 });
  });

  it('is blocked while it is paused', async () => {
    const { without } = await onBroker(annotated(queue, 'paused', 'true'));
    expect(entryOf(await without(['Queue q'], options), 'Queue q')).toMatchObject({
      action: 'blocked',
      reason: 'Paused',
    });
  });

  it('is left when retained, and the text says so', async () => {
    const { without } = await onBroker(retained(queue));
    const result = await without(['Queue q'], options);
    expect(entryOf(result, 'Queue q')).toMatchObject({ action: 'none', removed: true, leftBehind: true });
    expect(planText(result)).toMatch(/queue "q" .* is left as it is.*Nobody will manage/);
  });

  it.each([
    ['Queue', forced(queue), []],
    [
      'User',
      manifest('User', 'q', { importCredentialsSecret: { name: 'login' } }),
      [secret('login', { username: 'app', password: 'a-password' })],
    ],
  ])('passes a renamed %s to the new object', async (kind, object, others) => {
    const { without } = await onBroker(object, ...others);
    const result = await without([`${kind} q`], options, [renamed(object, 'new')]);
    expect(entryOf(result, `${kind} q`)).toMatchObject({
      action: 'none',
      successor: { name: 'new' },
      leftBehind: undefined,
    });
  });

  it('finds its connection in the base, and a note warns that it goes too', async () => {
    const { without } = await onBroker(queue);
    const result = await without(['Queue q', 'Secret rabbitmq'], options);
    expect([actionsIn(result), result.notes]).toEqual([
      { 'Queue q': 'delete' },
      [expect.stringContaining('removes the Secret rabbitmq')],
    ]);
  });

  it('is unknown while the broker is down', async () => {
    const { without, bed } = await onBroker(queue);
    delete bed.upstreams[ADDRESS];
    expect(await without(['Queue q'], options)).toMatchObject({
      result: 'error',
      objects: [{ action: 'unknown' }],
    });
  });

  it("counts a vhost's queues, also those without an object", async () => {
    const { without, publish, broker } = await onBroker(forced(vhost));
    for (const name of ['b', 'a']) broker.api('PUT', `queues/v/${name}`, { durable: true });
    publish('a', 'v');
    const result = await without(['Vhost v'], options);
    expect([actionsIn(result), lossesOf(result, 'Vhost v')]).toEqual([
      { 'Vhost v': 'delete' },
      { queues: ['a', 'b'], messages: 1 },
    ]);
  });

  it.each([
    ['stays', inVhost, ['Vhost v'], 'blocked'],
    ['goes too', inVhost, ['Vhost v', 'Queue q'], 'delete'],
    ['goes too, but is retained', retained(inVhost), ['Vhost v', 'Queue q'], 'none'],
  ])('judges a vhost whose Queue %s', async (__, resident, titles, action) => {
    const { without } = await onBroker(vhost, resident);
    expect(entryOf(await without(titles, options), 'Vhost v').action).toBe(action);
  });

  it("says what is at stake in a SuperStream's streams", async () => {
    const { without, publish } = await onBroker(named('SuperStream', 's', { partitions: 2 }));
    for (const stream of ['s-0', 's-1']) publish(stream);
    const result = await without(['SuperStream s'], options);
    expect([actionsIn(result), lossesOf(result, 'SuperStream s')]).toEqual([
      { 'SuperStream s': 'blocked' },
      { messages: 2 },
    ]);
  });

  it("counts a user's permissions", async () => {
    const { without } = await onBroker(
      secret('login', { username: 'app', password: 'a-password' }),
      manifest('User', 'u', { importCredentialsSecret: { name: 'login' } }),
      manifest('Permission', 'p', { vhost: '/', userReference: { name: 'u' }, permissions: {} }),
    );
    const result = await without(['User u', 'Permission p'], options);
    expect(lossesOf(result, 'User u')).toEqual({ permissions: 1 });
    expect(entryOf(result, 'Permission p').message).toContain("its User's fate");
    expect(actionsIn(await without(['Permission p'], options))).toEqual({ 'Permission p': 'delete' });
  });

  describe.each([
    ['guarded', 'blocked'],
    ['delete', 'delete'],
  ])("under the policy %s, counts the messages in a link's own queue", (policy, action) => {
    const uriSecret = { name: 'uris' };
    const source = 'amqp://guest:guest@broker/up';
    const federated = [
      named('Federation', 'f', { uriSecret }),
      named('Policy', 'f', { pattern: '^e$', definition: { 'federation-upstream': 'f' } }),
      named('Exchange', 'e'),
    ];
    it.each([
      ['Shovel s', [named('Shovel', 's', { uriSecret, srcExchange: 'amq.topic', destQueue: 'to' })]],
      ...federated.map((one) => [titleOf(one), federated]),
    ])('for the %s', async (title, objects) => {
      const { without, broker } = await onBroker(
        named('Vhost', 'up'),
        secret('uris', { uri: source, srcUri: source, destUri: 'amqp://' }),
        ...objects.map((one) => annotated(one, 'deletion-policy', policy)),
      );
      broker.attach('up', broker.api('GET', 'queues/up').body[0].name, { unacknowledged: 3 });
      const result = await without([title], options);
      expect([entryOf(result, title).action, lossesOf(result, title)]).toEqual([action, { messages: 3 }]);
    });

    it.each([
      ['up', { 'link messages': 3 }],
      ['v', { messages: 3 }],
    ])('once for its Vhost, if it takes from the vhost %s', async (from, expected) => {
      const { without, broker } = await onBroker(
        named('Vhost', 'up'),
        secret('uris', { srcUri: `amqp:///${from}`, destUri: 'amqp:///v' }),
        annotated(vhost, 'deletion-policy', policy),
        named('Shovel', 's', { vhost: 'v', uriSecret, srcExchange: 'amq.topic', destQueue: 'to' }),
      );
      const own = broker.api('GET', `queues/${from}`).body.find(({ name }) => name !== 'to');
      broker.attach(from, own.name, { unacknowledged: 3 });
      const losses = Object.entries(lossesOf(await without(['Vhost v', 'Shovel s'], options), 'Vhost v'));
      expect(Object.fromEntries(losses.filter(([what]) => what.endsWith('messages')))).toEqual(expected);
    });
  });

  it('never takes a number that the broker withholds for zero', async () => {
    const { without, broker } = await onBroker(forced(vhost), forced(inVhost));
    broker.stopVhost('v');
    expect(planText(await without(['Vhost v', 'Queue q'], options))).toContain(
      'an unknown number of messages',
    );
  });

  it("takes a SuperStream's streams along", async () => {
    const { without } = await onBroker(named('SuperStream', 's', { partitions: 2 }));
    const { objects } = await without(['SuperStream s'], options);
    expect(objects.filter(({ action }) => action !== 'delete')).toEqual([]);
    expect(objects.filter(({ kind }) => kind === 'Queue').map(({ deletedWith }) => deletedWith.name)).toEqual(
      ['s', 's'],
    );
  });
});

describe.each([
  ['with a cluster', { hasCluster: true }],
  ['by the base alone', { hasCluster: false }],
])('an edit, judged %s', (_, options) => {
  it('is destructive if it drops retain', async () => {
    const { without, bed } = await onBroker(retained(queue));
    const applied = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(retained(queue)) };
    bed.cluster.patch(queue, { metadata: { annotations: applied } });
    expect(entryOf(await without(['Queue q'], options, [queue]), 'Queue q')).toMatchObject({
      action: 'update',
      destructive: true,
      changes: [{ observed: 'retain', desired: 'guarded' }],
    });
  });

  it('is blocked if the API server would refuse it', async () => {
    const { without } = await onBroker(queue);
    const result = await without(['Queue q'], options, [edited(queue, { name: 'other' })]);
    expect(entryOf(result, 'Queue q')).toMatchObject({ action: 'blocked', reason: 'EditRefused' });
  });
});

it("a user's new name is destructive, since the old login goes", async () => {
  const login = (username) => secret('login', { username, password: 'a-password' });
  const user = manifest('User', 'u', { importCredentialsSecret: { name: 'login' } });
  const { without } = await onBroker(login('old'), user);
  expect(entryOf(await without(['Secret login'], {}, [login('new')]), 'User u')).toMatchObject({
    destructive: true,
    steps: expect.arrayContaining([expect.stringContaining('delete user "old"')]),
  });
});

it('a note names what else the change removes', async () => {
  const base = [{ apiVersion: 'apps/v1', kind: 'StatefulSet', metadata: { name: 'db' } }];
  expect((await plan(setUp().bed, [], { base })).notes).toEqual([
    'The change removes the StatefulSet db. This plan cannot tell what that destroys',
  ]);
});

describe('a RabbitmqCluster', () => {
  const labels = { team: 'a' };
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'team' } };
  const broker = {
    apiVersion: 'rabbitmq.com/v1beta1',
    kind: 'RabbitmqCluster',
    metadata: { name: 'main', namespace: 'team', labels },
  };
  function withBroker() {
    const { bed } = setUp();
    bed.cluster.install({ ...broker, plural: 'rabbitmqclusters' });
    for (const object of [namespace, broker]) bed.cluster.apply(object);
    return bed;
  }

  it.each([
    ['from the files', { base: [broker] }],
    ['from the files, with no cluster', { base: [broker], hasCluster: false }],
    ['by a prune', { prune: 'team=a' }],
    ['by both at once', { base: [broker], prune: 'team=a' }],
    ['with its namespace', { base: [namespace] }],
  ])('that is removed %s is a destructive deletion', async (_, options) => {
    const result = await plan(withBroker(), [], options);
    expect(result).toMatchObject({
      result: 'differences',
      summary: { delete: 1 },
      objects: [{ kind: 'RabbitmqCluster', name: 'main', action: 'delete', destructive: true }],
    });
    expect(planText(result)).toContain(
      'goes with it: an unknown number of queues, an unknown number of messages',
    );
    expect(result.notes.join()).not.toMatch(/RabbitmqCluster|--prune finds no deletion/);
  });

  it('that stays in the files is not in the plan', async () => {
    const result = await plan(withBroker(), [broker], { base: [broker], prune: 'team=a' });
    expect([result.result, result.objects]).toEqual(['in-step', []]);
  });

  it('is said to be unseen by a login that may not list them', async () => {
    const bed = withBroker();
    refuse(bed, /^GET .*\/rabbitmqclusters(\?|$)/);
    expect((await plan(bed, [], { base: [namespace] })).notes).toContainEqual(
      expect.stringContaining('may not list rabbitmqclusters'),
    );
  });
});

describe('without a cluster, a deletion is unknown, and never harmless', () => {
  it('for a User with a generated name, and its permission', async () => {
    const permission = manifest('Permission', 'p', {
      vhost: '/',
      userReference: { name: 'u' },
      permissions: {},
    });
    const { without } = await onBroker(manifest('User', 'u'), permission);
    expect(entryOf(await without(['Permission p'], { hasCluster: false }), 'Permission p').action).toBe(
      'unknown',
    );
    expect(entryOf(await without(['User u', 'Permission p'], { hasCluster: false }), 'User u').action).toBe(
      'unknown',
    );
  });

  it('for an object whose RabbitmqCluster is in no file', async () => {
    const base = [named('Queue', 'q', { rabbitmqClusterReference: { name: 'main' } })];
    expect(actionsIn(await plan(setUp().bed, [], { base, hasCluster: false }))).toEqual({
      'Queue q': 'unknown',
    });
  });

  it.each([INSTACLUSTR, ARMADA])('for the objects of $provider.name', async (site) => {
    const { objects } = await plan((await site.start()).bed, [], { base: site.manifests, hasCluster: false });
    expect(new Set(objects.map(({ action }) => action))).toEqual(new Set(['unknown']));
  });
});

describe('the live object decides', () => {
  it('by a policy that kubectl annotate set', async () => {
    const { without, publish, bed } = await onBroker(queue);
    publish('q');
    bed.cluster.patch(queue, { metadata: forced(queue).metadata });
    expect(actionsIn(await without(['Queue q']))).toEqual({ 'Queue q': 'delete' });
  });

  it("under a shard's finalizer", async () => {
    const { without, bed } = await onBroker(queue);
    bed.cluster.patch(queue, {
      metadata: { finalizers: [`${bed.cluster.get(queue).metadata.finalizers[0]}-east`] },
    });
    expect(actionsIn(await without(['Queue q']))).toEqual({ 'Queue q': 'delete' });
  });

  it('and one that the cluster lacks is said to be absent', async () => {
    const { bed } = await onBroker();
    expect(planText(await plan(bed, [], { base: [queue] }))).toContain('The cluster has no such object');
  });
});

describe('a removed Namespace', () => {
  const TEAM = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'team', labels: { team: 'a' } } };
  const inTeam = (object) => mergePatch(object, { metadata: { namespace: 'team' } });
  const consenting = mergePatch(CONNECTION, {
    metadata: { annotations: { 'rabbitmq.com/topology-allowed-namespaces': '*' } },
  });
  const borrowing = (name, namespace = 'default') =>
    named('Queue', name, { rabbitmqClusterReference: { connectionSecret: { name: 'rabbitmq' }, namespace } });

  it.each([
    ['with a cluster', { hasCluster: true }],
    ['without a cluster', { hasCluster: false }],
    ['by a prune', { base: undefined, prune: 'team=a' }],
  ])('takes its objects along %s, and leaves what a guard holds', async (_, options) => {
    const objects = [borrowing('empty'), borrowing('full')].map(inTeam);
    const { without, publish } = await serving(RABBITMQ, [consenting, TEAM, ...objects]).then(publishing);
    publish('full');
    const result = await without(['Namespace team'], options);
    expect(result.objects).toMatchObject([
      { name: 'empty', action: 'delete', deletedWith: { kind: 'Namespace', name: 'team' } },
      { name: 'full', action: 'none', leftBehind: true, destroys: undefined },
    ]);
    expect(planText(result)).toContain('deleted with Namespace team');
  });

  it('takes along what is in no file', async () => {
    const { bed, without } = await serving(RABBITMQ, [consenting, TEAM]);
    await bed.apply(inTeam(borrowing('by-hand')));
    expect(actionsIn(await without(['Namespace team']))).toEqual({ 'Queue by-hand': 'delete' });
  });

  it('leaves the topology of its own connection, which other namespaces lose', async () => {
    const objects = [inTeam(consenting), inTeam(queue), borrowing('guest', 'team')];
    const { without } = await serving(RABBITMQ, [TEAM, ...objects]);
    const result = await without(['Namespace team']);
    expect([entryOf(result, 'Queue q').leftBehind, entryOf(result, 'Queue guest').reason]).toEqual([
      true,
      'NamespaceNotAllowed',
    ]);
  });

  it('is said to be unseen by a prune that may not list namespaces', async () => {
    const { bed } = await onBroker(named('Queue', 'q', {}, { labels: { team: 'a' } }));
    refuse(bed, /^GET .*\/namespaces\?/);
    expect((await plan(bed, [], { prune: 'team=a' })).notes).toEqual([
      expect.stringContaining('may not list namespaces'),
    ]);
  });
});

describe('a prune', () => {
  const labelled = (name, team) => named('Queue', name, {}, { labels: { team } });

  it('deletes what has the labels and is not in the files', async () => {
    const { bed } = await onBroker(labelled('kept', 'a'), labelled('dropped', 'a'), labelled('theirs', 'b'));
    expect(actionsIn(await plan(bed, [labelled('kept', 'a')], { prune: 'team=a' }))).toEqual({
      'Queue dropped': 'delete',
    });
  });

  it('fails if the cluster cannot be read', async () => {
    const { bed } = await onBroker(labelled('dropped', 'a'));
    refuse(bed, /^GET .*\/queues/);
    await expect(plan(bed, [], { prune: 'team=a' })).rejects.toThrow('403');
  });
});

describe('at Instaclustr', () => {
  it("counts a cluster's nodes and topics", async () => {
    const result = await (await serving(INSTACLUSTR)).without(['Kafka orders', 'Topic payments']);
    expect([entryOf(result, 'Kafka orders').action, lossesOf(result, 'Kafka orders')]).toEqual([
      'delete',
      { nodes: 3, topics: ['payments'] },
    ]);
    expect(entryOf(result, 'Topic payments').message).toContain('is left in its cluster');
  });

  it("says that a topic's records cannot be counted", async () => {
    const result = await (await serving(INSTACLUSTR)).without(['Topic payments']);
    expect(planText(result)).toMatch(/goes with it: \d+ partitions, an unknown number of records/);
  });
});

it("a RedpandaConfig's properties stay", async () => {
  const { objects } = await (await serving(REDPANDA)).without(['RedpandaConfig events']);
  expect(objects).toMatchObject([{ action: 'none', leftBehind: true }]);
});

describe('in Armada', () => {
  it("names a list's members in order, and uninstalls them although their files stay", async () => {
    const result = await (await serving(ARMADA)).without(['ArmadaChartGroup both']);
    expect(actionsIn(result)).toEqual({
      'ArmadaChartGroup both': 'delete',
      'ArmadaChart first': 'delete',
      'ArmadaChart second': 'delete',
    });
    expect(lossesOf(result, 'ArmadaChartGroup both')).toEqual({
      members: ['ArmadaChart second', 'ArmadaChart first'],
    });
  });

  it('leaves the releases of a retained list that is removed with its members', async () => {
    const base = ARMADA.manifests.map((one) => (one.kind === 'ArmadaChartGroup' ? retained(one) : one));
    const result = await (
      await serving(ARMADA, base)
    ).without(['ArmadaChartGroup both', 'ArmadaChart first', 'ArmadaChart second']);
    expect(actionsIn(result)).toEqual({});
  });

  it('names the volume claims that go with a release', async () => {
    const { bed, helm, serve } = await ARMADA.start();
    const claim = (name, annotations = {}) => ({
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name, annotations },
    });
    const set = (name, whenDeleted) => ({
      apiVersion: 'apps/v1',
      kind: 'StatefulSet',
      metadata: { name },
      spec: {
        replicas: 2,
        volumeClaimTemplates: [{ metadata: { name: 'data' } }],
        persistentVolumeClaimRetentionPolicy: { whenDeleted },
      },
    });
    const objects = [
      claim('files'),
      claim('kept', { 'helm.sh/resource-policy': 'keep' }),
      set('db', 'Delete'),
      set('cache', 'Retain'),
    ];
    bed.cluster.install(
      ...objects.map(({ apiVersion, kind }) => ({ apiVersion, kind, plural: `${kind.toLowerCase()}s` })),
    );
    helm.charts.set('/charts/web', { version: '1.0.0', render: () => objects });
    const base = ARMADA.manifests.slice(0, 1);
    await bed.apply(...base);
    await serve();
    expect(lossesOf(await plan(bed, [], { base }), 'ArmadaChart alone')).toEqual({
      objects: 3,
      'volume claims': ['files', 'data-db-0', 'data-db-1'],
    });
  });
});
