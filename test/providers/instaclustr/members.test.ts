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
  rule,
  scene,
  topic,
} from './scene.ts';

const byId = (make, { id }, spec = {}, metadata = {}) =>
  make({ clusterRef: null, clusterId: id, ...spec }, metadata);
const liveRules = (cluster) => cluster.firewallRules.filter(({ deletedAt }) => !deletedAt);
const contents = (cluster) => [
  cluster.topics.size,
  cluster.acls.get('checkout')?.written.length ?? 0,
  liveRules(cluster).length,
];
const members = () => [topic(), acl(), rule()];

describe.each(BOTH_WAYS)('topics, ACLs and rules, the %s way', (_, behaviour) => {
  it.each(['correct', 'report', 'block'])(
    'wait for their cluster and are made once, under %s',
    async (policy) => {
      const { bed, vendor, running, wait, condition, events, status } = scene({ behaviour });
      await bed.apply(...members().map((member) => control(member, 'drift-policy', policy)));
      vendor.fail(/modify-configs/, 404, 1);
      const cluster = await running(kafka());
      await wait(5);
      expect(members().map((member) => condition(member).status)).toEqual(['True', 'True', 'True']);
      expect([contents(cluster), vendor.sent(/^POST/).length]).toEqual([[1, 1, 1], 4]);
      expect(status(topic())).toMatchObject({
        id: `${cluster.id}_payments`,
        configs: { 'retention.ms': '86400000' },
      });
      expect(status(rule())).toMatchObject({ id: cluster.firewallRules[0].id, status: 'RUNNING' });
      expect(
        members()
          .flatMap(events)
          .filter((reason) => reason.startsWith('Drift')),
      ).toEqual([]);

      await bed.apply(topic({ configs: { 'cleanup.policy': 'compact' } }));
      expect(cluster.topics.get('payments').configs.get('cleanup.policy')).toBe('compact');
      await bed.delete(...members());
      expect(contents(cluster)).toEqual([0, 0, 0]);
    },
  );

  it.each([
    ['correct', [1, 1, 1]],
    ['report', [0, 0, 0]],
  ])('that are deleted in the console are, under %s, %j', async (policy, expected) => {
    const { vendor, running, wait, events } = scene({ behaviour });
    const cluster = await running(
      kafka(),
      ...members().map((member) => control(member, 'drift-policy', policy)),
    );
    cluster.topics.clear();
    cluster.acls.clear();
    vendor.console('DELETE', `/resources/network-firewall-rules/v2/${cluster.firewallRules[0].id}`);
    await wait(2);
    expect(contents(cluster)).toEqual(expected);
    for (const member of members())
      expect(events(member)).toContain(policy === 'correct' ? 'DriftCorrected' : 'Missing');
  });

  it('an ACL reports initial permissions that outlast it, and still removes a stray right', async () => {
    const { running, wait, condition } = scene({ behaviour });
    const manifests = [
      kafka({ userRefs: [{ name: 'checkout', namespace: 'default' }] }),
      examples('kafkauser')[0],
    ];
    const cluster = await running(...manifests, kafkaUser({ initialPermissions: 'standard' }), acl());
    await wait(3);
    expect(condition(acl(), 'Drifted').status === 'True').toBe(behaviour.aclWriteKeepsInitialPermissions);
    cluster.acls.get('checkout').written.push({ ...acl().spec.acls[0], operation: 'ALL' });
    await wait(2);
    expect(cluster.acls.get('checkout').written).toEqual(acl().spec.acls);
  });

  it('go with their cluster', async () => {
    const { bed, running, wait } = scene({ behaviour });
    const cluster = await running(kafka(), ...members());
    const direct = byId(topic, cluster, { topic: 'direct' }, { name: 'direct' });
    await bed.apply(direct);
    await bed.delete(kafka());
    await bed.delete(direct, ...members());
    await wait(2);
    expect([direct, ...members()].filter((member) => bed.cluster.find(member))).toEqual([]);
  });
});

describe('a topic', () => {
  const existing = () => {
    const io = scene();
    return { ...io, cluster: io.vendor.existing(kafkaBody()) };
  };

  it('has its configs put back, and its shape only reported', async () => {
    const { bed, cluster, wait, reason, status } = existing();
    await bed.apply(byId(topic, cluster));
    const remote = cluster.topics.get('payments');
    remote.configs.set('retention.ms', '1').set('segment.bytes', '2');
    remote.partitions = 12;
    await wait(2);
    expect([remote.configs.get('retention.ms'), remote.configs.get('segment.bytes')]).toEqual([
      '86400000',
      '2',
    ]);
    expect([reason(topic()), status(topic()).drift]).toEqual([
      'Conflict',
      [{ path: 'spec.partitions', desired: '6', observed: '12' }],
    ]);
  });

  it('cannot be renamed, and the object deletes only what it made', async () => {
    const { bed, vendor, cluster, reason } = existing();
    vendor.console('POST', '/resources/applications/kafka/topics/v2', {
      clusterId: cluster.id,
      topic: 'other',
      partitions: 6,
      replicationFactor: 3,
    });
    await bed.apply(byId(topic, cluster));
    await bed.apply(byId(topic, cluster, { topic: 'other' }));
    expect(reason(topic())).toBe('Renamed');
    await bed.delete(topic());
    await bed.apply(byId(topic, cluster, { topic: 'other', partitions: 1 }));
    expect(reason(topic())).toBe('Conflict');
    await bed.delete(topic());
    expect([...cluster.topics.keys()]).toEqual(['other']);
  });

  it('is neither changed nor deleted through a younger twin or a restored copy', async () => {
    const { bed, cluster, wait, reason } = existing();
    await bed.apply(control(byId(topic, cluster), 'deletion-policy', 'delete'));
    await wait();
    const twin = byId(topic, cluster, { configs: { 'retention.ms': '1' } }, { name: 'twin' });
    await bed.apply(twin);
    expect(reason(twin)).toBe('NamedTwice');
    await bed.delete(twin);
    const copy = copyOf(bed.cluster.get(topic()));
    await bed.apply(control(byId(topic, cluster), 'deletion-policy', 'retain'));
    await bed.delete(topic());
    await bed.apply(copy);
    expect(reason(copy)).toBe('AdoptionRequired');
    await bed.delete(copy);
    expect(cluster.topics.get('payments').configs.get('retention.ms')).toBe('86400000');
  });

  it('that a client made first, in another shape, is not deleted with the object', async () => {
    const { bed, vendor, cluster, wait, reason } = existing();
    vendor.intercept(/^POST/, (serve) => {
      cluster.topics.set('payments', { partitions: 1, replicationFactor: 3, configs: new Map() });
      return serve();
    });
    await bed.apply(byId(topic, cluster));
    await wait();
    expect(reason(topic())).toBe('Conflict');
    await bed.delete(topic());
    expect([bed.cluster.find(topic()), cluster.topics.size]).toEqual([undefined, 1]);
  });

  it('that a client made after its create was refused is not deleted with the object', async () => {
    const { bed, vendor, running, reason } = scene();
    const { id: clusterId, topics } = await running(kafka());
    await bed.apply(topic({ replicationFactor: 9 }));
    expect(reason(topic())).toBe('Refused');
    vendor.console('POST', '/resources/applications/kafka/topics/v2', {
      clusterId,
      topic: 'payments',
      partitions: 1,
      replicationFactor: 3,
    });
    await bed.delete(topic());
    expect([bed.cluster.find(topic()), topics.size]).toEqual([undefined, 1]);
  });

  it('whose create lost its reply is still deleted with the object', async () => {
    const { bed, vendor, cluster } = existing();
    vendor.loseReply(/^POST/);
    bed.cluster.apply(byId(topic, cluster));
    await bed.sync(topic());
    await bed.delete(topic());
    expect([vendor.writes.length, cluster.topics.size]).toEqual([2, 0]);
  });

  it('keeps its name one path segment', async () => {
    const { bed, vendor, cluster } = existing();
    await bed.apply(byId(topic, cluster, { topic: 'a/../b?c' }));
    expect(vendor.calls[0].path).toMatch(/_a%2F\.\.%2Fb%3Fc$/);
    vendor.violations.length = 0;
  });

  it('follows a reference into another namespace only with consent', async () => {
    const { bed, running, reason } = scene();
    const foreign = topic({ clusterRef: { namespace: 'default' } }, { namespace: 'team' });
    const cluster = await running(kafka(), foreign);
    expect([reason(foreign), cluster.topics.size]).toEqual(['ReferenceNotAllowed', 0]);
    await bed.apply(control(kafka(), 'allowed-namespaces', 'team'));
    expect(cluster.topics.size).toBe(1);
  });
});

it("takes over the operator's rule, even for a cluster kind that Hawser does not serve", async () => {
  const { bed, vendor, wait, reason } = scene();
  const cluster = vendor.existing(kafkaBody());
  const { type, network } = rule().spec;
  const { id } = vendor.console('POST', '/resources/network-firewall-rules/v2', {
    clusterId: cluster.id,
    type,
    network,
  }).body;
  const spec = { clusterRef: { clusterKind: 'MongoDB' } };
  const fresh = rule(spec, { name: 'fresh' });
  await bed.apply(formerly(rule(spec), { id, clusterId: cluster.id }), fresh);
  await wait();
  expect([reason(rule()), reason(fresh), vendor.writes]).toEqual(['InSync', 'UnsupportedCluster', []]);
  await bed.delete(rule(), fresh);
  expect(liveRules(cluster)).toEqual([]);
});

it.each([
  [{ acls: [] }, /at least one/],
  [{ acls: [{ ...acl().spec.acls[0], principal: 'User:admin' }] }, /principal must be User:checkout/],
  [{ acls: [{ ...acl().spec.acls[0], operation: 'FLY' }] }, /operation must be ALL or/],
])('refuses the ACL %j', async (spec, why) => {
  const { bed, vendor, message } = scene();
  await bed.apply(byId(acl, vendor.existing(kafkaBody()), spec));
  expect([message(acl()), vendor.writes]).toEqual([expect.stringMatching(why), []]);
});
