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
const remaining = (bed, objects) => objects.filter((each) => bed.cluster.find(each));

describe.each([
  ['a reference', () => ({})],
  ['its id', byId],
])('what names its cluster by %s', (_, naming) => {
  it.each([
    ['awaits confirmation', kafka(PROTECTED)],
    ['is retained', control(kafka(), 'deletion-policy', 'retain')],
  ])('is left to a cluster that %s', async (_name, manifest) => {
    const { bed, vendor, running, events } = scene();
    const members = membersOf(naming(await running(manifest)));
    await bed.apply(...members);
    await bed.delete(manifest);
    await bed.delete(...members);
    expect([remaining(bed, members), vendor.sent(MEMBER_DELETE)]).toEqual([[], []]);
    expect(members.map((member) => events(member).at(-1))).toEqual(['Retained', 'Retained', 'Retained']);
  });

  it('keeps its messages if a prune reaches it a moment before a retained cluster', async () => {
    const { bed, vendor, running, events } = scene();
    const retained = control(kafka(), 'deletion-policy', 'retain');
    const member = topic(naming(await running(retained)));
    await bed.apply(member);
    const later = bed.clock.now() + 2000;
    bed.intercept = (_request, deliver) => {
      if (bed.clock.now() >= later && bed.cluster.find(retained)) bed.cluster.delete(retained);
      return deliver();
    };
    await bed.delete(member);
    expect([events(member).at(-1), vendor.sent(MEMBER_DELETE)]).toEqual(['Retained', []]);
  });

  it.each([
    ['protected', kafka(PROTECTED)],
    ['retained', control(kafka(), 'deletion-policy', 'retain')],
  ])('keeps the clients of a %s cluster if a prune reaches their access first', async (_name, manifest) => {
    const { bed, vendor, running, wait } = scene();
    const cluster = await running(manifest);
    const members = [acl, rule].map((make) => make(naming(cluster)));
    await bed.apply(...members);
    await bed.delete(...members);
    await bed.advance(2000);
    await bed.delete(manifest);
    await wait();
    expect([remaining(bed, members), vendor.sent(MEMBER_DELETE)]).toEqual([[], []]);
  });

  it('closes the firewall of a protected cluster within seconds', async () => {
    const { bed, vendor, running } = scene();
    const member = rule(naming(await running(kafka(PROTECTED))));
    await bed.apply(member);
    await bed.delete(member);
    await bed.advance(6000);
    expect(vendor.sent(MEMBER_DELETE)).toHaveLength(1);
  });

  it.each([
    ['protected', kafka(PROTECTED)],
    ['retained', control(kafka(), 'deletion-policy', 'retain')],
  ])(
    'gives a long prune a minute to reach a %s cluster, and is deleted otherwise',
    async (_name, manifest) => {
      const { bed, running, wait } = scene();
      const cluster = await running(manifest);
      const [alone, pruned] = ['alone', 'pruned'].map((name) =>
        topic({ ...naming(cluster), topic: name }, { name }),
      );
      await bed.apply(alone, pruned);
      await bed.delete(alone);
      await wait(1.2);
      await bed.delete(pruned);
      await wait(0.8);
      await bed.delete(manifest);
      await wait();
      expect([remaining(bed, [alone, pruned]), [...cluster.topics.keys()]]).toEqual([[], ['pruned']]);
    },
  );

  it('is left if it goes first from a namespace that is being deleted', async () => {
    const { bed, vendor, running } = scene();
    const members = membersOf(naming(await running(kafka(PROTECTED))));
    await bed.apply(...members);
    // Kubernetes marks the namespace at once, and then gets to its objects one kind at a time.
    bed.intercept = (request, deliver) =>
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
    await bed.delete(...members);
    expect([remaining(bed, members), vendor.sent(/^DELETE/)]).toEqual([[], []]);
  });

  it('is not taken for gone under a wrong address', async () => {
    const { bed, vendor, running, wait, events } = scene();
    const members = membersOf(naming(await running(kafka())));
    await bed.apply(...members);
    const heal = vendor.fail(/./, 404);
    await bed.delete(...members);
    await wait(2);
    expect(remaining(bed, members)).toHaveLength(3);
    heal();
    await wait();
    expect([remaining(bed, members), vendor.sent(MEMBER_DELETE).length]).toEqual([[], 3]);
    expect(members.map((member) => events(member).at(-1))).toEqual(['Deleted', 'Deleted', 'Deleted']);
  });
});

it('deletes a rule again once its cluster has long been without an object', async () => {
  const { bed, vendor, running, wait } = scene();
  const manifest = rule(byId(await running(control(kafka(), 'deletion-policy', 'retain'))));
  await bed.apply(manifest);
  await bed.delete(kafka());
  await wait(3);
  await bed.delete(manifest);
  expect(vendor.sent(MEMBER_DELETE)).toHaveLength(1);
});

it.each(BOTH_WAYS)('lets go of what was in a cluster that is gone, the %s way', async (_, behaviour) => {
  const { bed, vendor, wait } = scene({ behaviour });
  const cluster = vendor.existing(kafkaBody());
  const members = membersOf(byId(cluster));
  await bed.apply(...members);
  cluster.delete();
  await wait();
  await bed.delete(...members);
  expect(remaining(bed, members)).toEqual([]);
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
    const { bed, running, wait, events } = scene();
    const cluster = await running(kafka());
    plant(cluster);
    await bed.apply(adapt(topic(), cluster));
    await wait(2);
    await bed.delete(topic());
    expect([bed.cluster.find(topic()), cluster.topics.size]).toEqual([undefined, left]);
    expect(events(topic())).toEqual(expect.arrayContaining(told));
    expect(events(topic()).includes('Retained')).toBe(left === 1);
  });

  it('a topic that a client made in the same shape, just before the create, is left', async () => {
    const { bed, vendor, running, wait } = scene();
    const cluster = await running(kafka());
    vendor.intercept(/^POST/, (serve) => (plant(cluster), serve()));
    await bed.apply(topic());
    await wait();
    await bed.delete(topic());
    expect([bed.cluster.find(topic()), cluster.topics.size]).toEqual([undefined, 1]);
  });

  it('a topic whose record does not say who made it is left, even during an outage', async () => {
    const { bed, vendor, running, wait } = scene();
    const cluster = await running(kafka(), topic());
    const record = JSON.parse(bed.cluster.get(topic()).metadata.annotations[MEMORY]);
    const older = JSON.stringify({ ...record, facts: { account: record.facts.account } });
    bed.cluster.patch(topic(), { metadata: { annotations: { [MEMORY]: older } } });
    await wait(2);
    vendor.fail(/_payments/, 503);
    await bed.delete(topic());
    expect([bed.cluster.find(topic()), cluster.topics.size]).toEqual([undefined, 1]);
  });

  it('an ACL and a rule that were found are deleted', async () => {
    const { bed, vendor, running, events } = scene();
    const found = [acl(), rule()];
    await running(kafka(), ...found.map((each) => control(each, 'deletion-policy', 'retain')));
    await bed.delete(...found);
    await bed.apply(...found);
    await bed.delete(...found);
    const told = ['Created', 'Retained', 'TakenOver', 'DeletionStarted', 'Deleted'];
    expect([found.map(events), vendor.sent(MEMBER_DELETE).length]).toEqual([[told, told], 2]);
  });

  it('a cluster is left by an object that met its name, and deleted by one that adopted it', async () => {
    const { bed, vendor, wait, events } = scene();
    const cluster = vendor.existing(kafkaBody());
    await bed.apply(kafka());
    await bed.delete(kafka());
    expect(vendor.writes).toEqual([]);
    await bed.apply(control(kafka(), 'adopt', cluster.id));
    await bed.delete(kafka());
    await wait();
    expect([cluster.state, events(kafka()).slice(-3)]).toEqual([
      'DELETED',
      ['TakenOver', 'DeletionStarted', 'Deleted'],
    ]);
  });

  it('a user tells of being taken over and of being left', async () => {
    const { bed, running, events } = scene();
    const { users } = await running(kafka());
    users.set('checkout', {});
    const user = control(control(kafkaUser(), 'adopt', 'checkout'), 'deletion-policy', 'retain');
    await bed.apply(
      examples('kafkauser')[0],
      user,
      kafka({ userRefs: [{ name: 'checkout', namespace: 'default' }] }),
    );
    await bed.apply(kafka());
    await bed.delete(user);
    expect([users.size, events(user)]).toEqual([1, ['TakenOver', 'Retained']]);
  });
});

describe('an adopted cluster, restored with its annotations', () => {
  async function restored() {
    const io = scene();
    const { bed, vendor } = io;
    const cluster = vendor.existing(kafkaBody());
    await bed.apply(control(kafka(), 'adopt', cluster.id));
    const copy = copyOf(bed.cluster.get(kafka()));
    await bed.apply(control(kafka(), 'deletion-policy', 'retain'));
    await bed.delete(kafka());
    await bed.apply(copy);
    return { ...io, cluster };
  }

  it('is not destroyed with the copy', async () => {
    const { bed, wait, reason, cluster } = await restored();
    expect(reason(kafka())).toBe('AdoptionRequired');
    await bed.delete(kafka());
    await wait();
    expect([bed.cluster.find(kafka()), cluster.state]).toEqual([undefined, 'RUNNING']);
  });

  it('passes to the copy that asks again', async () => {
    const { bed, reason, events, cluster } = await restored();
    bed.cluster.patch(kafka(), { metadata: { annotations: { 'hawser.dev/adopt': cluster.id } } });
    await bed.settle();
    expect([reason(kafka()), events(kafka()).at(-1)]).toEqual(['Running', 'TakenOver']);
  });
});
