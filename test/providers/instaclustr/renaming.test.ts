import { describe, expect, test } from 'vitest';
import { acl, control, kafka, kafkaUser, openSearch, rule, scene, secret, topic } from './scene.ts';

const told = ({ bed }, ref, ...reasons) =>
  bed.cluster
    .events(ref)
    .filter(({ reason }) => reasons.includes(reason))
    .map(({ reason, message }) => `${reason}: ${message}`);
const fate = (w, ref) => told(w, ref, 'Retained', 'DeletionStarted', 'Deleted').join();

describe.each([
  ['Kafka', kafka],
  ['OpenSearch', openSearch],
])('a renamed %s', (kind, make) => {
  const named = (name, namespace = 'default') =>
    make({ name: 'shop', twoFactorDelete: null }, { name, namespace });
  const [old, heir] = [named('old'), named('new')];

  test.each([
    ['its name', 'default', false],
    ['its id', 'default', true],
    ['its name', 'moved', false],
    ['its id', 'moved', true],
  ])('leaves the cluster to an object that gives %s, in namespace %s', async (_, namespace, adopts) => {
    const w = scene();
    const { id } = await w.running(old);
    const next = named('new', namespace);
    await w.bed.apply(adopts ? control(next, 'adopt', id) : next);
    await w.bed.delete(old);
    await w.wait(3);
    expect(fate(w, old)).toBe(
      `Retained: The cluster ${id} is left as it is, since ${kind} ${namespace}/new names the same external resource`,
    );
    expect(w.message(next) ?? w.reason(next)).toContain(adopts ? 'Running' : `hawser.dev/adopt=${id}`);
    await w.bed.apply(control(next, 'adopt', id));
    await w.wait();
    expect([w.reason(next), w.status(next).id, w.vendor.everCreated().length]).toEqual(['Running', id, 1]);
  });

  test('is not called retained once its deletion has been sent', async () => {
    const w = scene();
    await w.running(old);
    await w.bed.delete(old);
    await w.bed.apply(heir);
    await w.wait(3);
    expect(fate(w, old)).toMatch(/^DeletionStarted.*,Deleted[^,]*$/);
  });

  test('is not kept by a namesake without access to the account', async () => {
    const w = scene({ settings: { 'instaclustr-namespaces': 'default' } });
    const { id } = await w.running(old);
    await w.bed.apply(named('new', 'other'), control(named('adopter', 'other'), 'adopt', id));
    await w.bed.delete(old);
    await w.wait(3);
    expect(fate(w, old)).toMatch(/^DeletionStarted/);
  });
});

const CLUSTER = kafka({ name: 'shop', twoFactorDelete: null }, { name: 'old' });
const on = (name) => ({ clusterId: null, clusterRef: { name, namespace: 'default', clusterKind: 'Kafka' } });

describe('a renamed Topic', () => {
  const old = topic({ ...on('old'), partitions: 3 }, { name: 'old' });
  async function start() {
    const w = scene();
    await w.running(CLUSTER, old);
    await w.wait();
    return w;
  }

  test('keeps its messages although the new object wants more partitions', async () => {
    const w = await start();
    const heir = topic({ ...on('old'), partitions: 6, configs: { 'retention.ms': '77' } }, { name: 'new' });
    await w.bed.apply(heir);
    await w.bed.delete(old);
    await w.wait(2);
    expect(fate(w, old)).toMatch(/^Retained: .* Topic default\/new names the same external resource$/);
    expect(w.message(heir)).toMatch(/^Cannot change spec.partitions: .*hawser.dev\/adopt=/);
    await w.bed.apply(control(heir, 'adopt', heir.spec.topic));
    await w.wait();
    expect([w.reason(heir), told(w, heir, 'Created')]).toEqual(['InSync', []]);
  });

  test.each([
    ['shop', /^Retained/],
    ['another', /^DeletionStarted/],
  ])('whose heir waits for a new Kafka of cluster %s ends as %s', async (name, end) => {
    const w = await start();
    const next = control(kafka({ name }, { name: 'new' }), 'paused', 'true');
    await w.bed.apply(next, topic(on('new'), { name: 'new' }));
    await w.bed.delete(old);
    expect(fate(w, old)).toMatch(end);
  });
});

describe.each([
  ['Topic', topic],
  ['KafkaACL', acl],
  ['ClusterNetworkFirewallRule', rule],
])('a renamed %s', (_, make) => {
  const [old, heir] = ['old', 'new'].map((name) => make(on('old'), { name }));

  test.each([
    ['is paused', control(heir, 'paused', 'true'), /^Retained/],
    ['has not been checked yet', heir, /^Retained/],
    [
      'lacks the consent of the cluster',
      make(on('old'), { name: 'new', namespace: 'other' }),
      /^DeletionStarted/,
    ],
  ])('beside an object that %s', async (_, other, end) => {
    const w = scene();
    await w.running(CLUSTER, old);
    await w.wait(2);
    w.bed.cluster.apply(other);
    await w.bed.delete(old);
    expect(fate(w, old)).toMatch(end);
  });
});

describe('a user', () => {
  const ref = { name: 'clerk', namespace: 'default' };
  const user = kafkaUser({ secretRef: { name: 'login', namespace: 'default' } }, ref);
  const cluster = kafka({ name: 'shop', twoFactorDelete: null, userRefs: [ref] }, { name: 'old' });
  async function start(given = cluster) {
    const w = scene();
    const login = secret('login', { username: 'clerk', password: 'a-long-password' });
    const remote = await w.running(given, login, user);
    await w.wait();
    return { ...w, remote };
  }

  test('that goes with its retained Kafka says that the login is left', async () => {
    const w = await start(control(cluster, 'deletion-policy', 'retain'));
    await w.bed.delete(user, cluster);
    await w.wait();
    expect(fate(w, user)).toMatch(/^Retained: The user "clerk" is left/);
  });

  test('waits while its cluster is gone, and the Kafka then names the one that it adopts', async () => {
    const w = await start();
    const spare = control(kafka({ name: 'spare' }, { name: 'spare' }), 'deletion-policy', 'retain');
    const { id } = await w.running(spare);
    await w.bed.delete(spare);
    w.remote.delete();
    await w.wait(5);
    expect([w.reason(cluster), w.reason(user)]).toEqual(['ExternalDeleted', 'WaitingForCluster']);
    await w.bed.apply(control(cluster, 'adopt', id));
    expect(told(w, cluster, 'TakenOver')).toEqual([expect.stringContaining(id)]);
  });
});
