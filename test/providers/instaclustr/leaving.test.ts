import { describe, expect, it } from 'vitest';
import { kafkaBody } from '../../sandbox/instaclustr/vendor.ts';
import {
  acl,
  BOTH_WAYS,
  control,
  copyOf,
  examples,
  formerly,
  kafka,
  kafkaUser,
  MEMORY,
  rule,
  scene,
  topic,
} from './scene.ts';

const PROTECTED = { twoFactorDelete: [{ email: 'ops@example.com' }] };
const MEMBER_DELETE = /^DELETE (?!\S+clusters)/;
const NAMESPACE = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'default' } };
const membersOf = (spec, metadata) => [topic, acl, rule].map((make) => make(spec, metadata));
const byId = ({ id }) => ({ clusterRef: null, clusterId: id });
const plant = ({ topics }) =>
  topics.set('payments', { partitions: 6, replicationFactor: 3, configs: new Map() });
const remaining = (rig, objects) => objects.filter((each) => rig.cluster.find(each));

describe.each([
  ['a reference', () => ({})],
  ['its id', byId],
])('what names its cluster by %s', (_, naming) => {
  it.each([
    ['awaits confirmation', kafka(PROTECTED)],
    ['is retained', control(kafka(), 'deletion-policy', 'retain')],
  ])('is left to a cluster that %s', async (_name, manifest) => {
    const { rig, vendor, running, events } = scene();
    const members = membersOf(naming(await running(manifest)));
    await rig.apply(...members);
    await rig.delete(manifest);
    await rig.delete(...members);
    expect([remaining(rig, members), vendor.sent(MEMBER_DELETE)]).toEqual([[], []]);
    expect(members.map((member) => events(member).at(-1))).toEqual(['Retained', 'Retained', 'Retained']);
  });

  it('is left if it goes first from a namespace that is being deleted', async () => {
    const { rig, vendor, running } = scene();
    const members = membersOf(naming(await running(kafka(PROTECTED))));
    await rig.apply(...members);
    // Kubernetes marks the namespace at once, and then gets to its objects one kind at a time.
    rig.intercept = (request, deliver) =>
      request.path.endsWith('/namespaces/default')
        ? Promise.resolve({
            status: 200,
            headers: { 'content-type': 'application/json' },
            body: JSON.stringify({
              ...NAMESPACE,
              metadata: { name: 'default', deletionTimestamp: '2026-01-01T00:00:00Z' },
            }),
          })
        : deliver();
    await rig.delete(...members);
    expect([remaining(rig, members), vendor.sent(/^DELETE/)]).toEqual([[], []]);
  });

  it('is not taken for gone under a wrong address', async () => {
    const { rig, vendor, running, wait, events } = scene();
    const members = membersOf(naming(await running(kafka())));
    await rig.apply(...members);
    const heal = vendor.fail(/./, 404);
    await rig.delete(...members);
    await wait(2);
    expect(remaining(rig, members)).toHaveLength(3);
    heal();
    await wait();
    expect([remaining(rig, members), vendor.sent(MEMBER_DELETE).length]).toEqual([[], 3]);
    expect(members.map((member) => events(member).at(-1))).toEqual(['Deleted', 'Deleted', 'Deleted']);
  });
});

it('deletes a rule again once its cluster has long been without an object', async () => {
  const { rig, vendor, running, wait } = scene();
  const manifest = rule(byId(await running(control(kafka(), 'deletion-policy', 'retain'))));
  await rig.apply(manifest);
  await rig.delete(kafka());
  await wait(3);
  await rig.delete(manifest);
  expect(vendor.sent(MEMBER_DELETE)).toHaveLength(1);
});

it.each(BOTH_WAYS)('lets go of what was in a cluster that is gone, the %s way', async (_, behaviour) => {
  const { rig, vendor, wait } = scene({ behaviour });
  const cluster = vendor.existing(kafkaBody());
  const members = membersOf(byId(cluster));
  await rig.apply(...members);
  cluster.delete();
  await wait();
  await rig.delete(...members);
  expect(remaining(rig, members)).toEqual([]);
});

describe('under guarded', () => {
  it.each([
    ['merely found', (manifest) => manifest, ['TakenOver', 'Updated', 'Retained'], 1],
    [
      'found, and told to delete',
      (manifest) => control(manifest, 'deletion-policy', 'delete'),
      ['TakenOver', 'Updated', 'DeletionStarted', 'Deleted'],
      0,
    ],
    [
      'told to adopt',
      (manifest) => control(manifest, 'adopt', 'payments'),
      ['TakenOver', 'Updated', 'DeletionStarted', 'Deleted'],
      0,
    ],
    [
      "the operator's",
      (manifest, { id }) => formerly(manifest, { id: `${id}_payments` }),
      ['DriftCorrected', 'DeletionStarted', 'Deleted'],
      0,
    ],
  ])('a topic that was %s', async (_, adapt, told, left) => {
    const { rig, running, wait, events } = scene();
    const cluster = await running(kafka());
    plant(cluster);
    await rig.apply(adapt(topic(), cluster));
    await wait(2);
    await rig.delete(topic());
    expect([rig.cluster.find(topic()), cluster.topics.size]).toEqual([undefined, left]);
    expect(events(topic())).toEqual(expect.arrayContaining(told));
    expect(events(topic()).includes('Retained')).toBe(left === 1);
  });

  it('a topic that a client made in the same shape, just before the create, is left', async () => {
    const { rig, vendor, running, wait } = scene();
    const cluster = await running(kafka());
    vendor.intercept(/^POST/, (serve) => (plant(cluster), serve()));
    await rig.apply(topic());
    await wait();
    await rig.delete(topic());
    expect([rig.cluster.find(topic()), cluster.topics.size]).toEqual([undefined, 1]);
  });

  it('a topic whose record does not say who made it is left, even during an outage', async () => {
    const { rig, vendor, running, wait } = scene();
    const cluster = await running(kafka(), topic());
    const record = JSON.parse(rig.cluster.get(topic()).metadata.annotations[MEMORY]);
    const older = JSON.stringify({ ...record, facts: { account: record.facts.account } });
    rig.cluster.patch(topic(), { metadata: { annotations: { [MEMORY]: older } } });
    await wait(2);
    vendor.fail(/_payments/, 503);
    await rig.delete(topic());
    expect([rig.cluster.find(topic()), cluster.topics.size]).toEqual([undefined, 1]);
  });

  it('an ACL and a rule that were found are deleted', async () => {
    const { rig, vendor, running, events } = scene();
    const found = [acl(), rule()];
    await running(kafka(), ...found.map((each) => control(each, 'deletion-policy', 'retain')));
    await rig.delete(...found);
    await rig.apply(...found);
    await rig.delete(...found);
    const told = ['Created', 'Retained', 'TakenOver', 'DeletionStarted', 'Deleted'];
    expect([found.map(events), vendor.sent(MEMBER_DELETE).length]).toEqual([[told, told], 2]);
  });

  it('a cluster is left by an object that met its name, and deleted by one that adopted it', async () => {
    const { rig, vendor, wait, events } = scene();
    const cluster = vendor.existing(kafkaBody());
    await rig.apply(kafka());
    await rig.delete(kafka());
    expect(vendor.writes).toEqual([]);
    await rig.apply(control(kafka(), 'adopt', cluster.id));
    await rig.delete(kafka());
    await wait();
    expect([cluster.state, events(kafka()).slice(-3)]).toEqual([
      'DELETED',
      ['TakenOver', 'DeletionStarted', 'Deleted'],
    ]);
  });

  it('a user tells of being taken over and of being left', async () => {
    const { rig, running, events } = scene();
    const { users } = await running(kafka());
    users.set('checkout', {});
    const user = control(control(kafkaUser(), 'adopt', 'checkout'), 'deletion-policy', 'retain');
    await rig.apply(
      examples('kafkauser')[0],
      user,
      kafka({ userRefs: [{ name: 'checkout', namespace: 'default' }] }),
    );
    await rig.apply(kafka());
    await rig.delete(user);
    expect([users.size, events(user)]).toEqual([1, ['TakenOver', 'Retained']]);
  });
});

describe('an adopted cluster, restored with its annotations', () => {
  async function restored() {
    const world = scene();
    const { rig, vendor } = world;
    const cluster = vendor.existing(kafkaBody());
    await rig.apply(control(kafka(), 'adopt', cluster.id));
    const copy = copyOf(rig.cluster.get(kafka()));
    await rig.apply(control(kafka(), 'deletion-policy', 'retain'));
    await rig.delete(kafka());
    await rig.apply(copy);
    return { ...world, cluster };
  }

  it('is not destroyed with the copy', async () => {
    const { rig, wait, reason, cluster } = await restored();
    expect(reason(kafka())).toBe('AdoptionRequired');
    await rig.delete(kafka());
    await wait();
    expect([rig.cluster.find(kafka()), cluster.state]).toEqual([undefined, 'RUNNING']);
  });

  it('passes to the copy that asks again', async () => {
    const { rig, reason, events, cluster } = await restored();
    rig.cluster.patch(kafka(), { metadata: { annotations: { 'hawser.dev/adopt': cluster.id } } });
    await rig.settle();
    expect([reason(kafka()), events(kafka()).at(-1)]).toEqual(['Running', 'TakenOver']);
  });
});
