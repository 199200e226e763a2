import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { acl, control, copyOf, core, kafka, rule, topic } from '../../providers/instaclustr/scene.ts';
import { kafkaBody } from '../../sandbox/instaclustr/vendor.ts';
import { ref } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks } from '../../support/needs.ts';
import { STACK_NEEDS } from '../../support/stack.ts';
import { startSite, startVendor } from './site.ts';

const twoFactorDelete = [{ email: 'ops@example.com' }];

describe.skipIf(lacks(...STACK_NEEDS, 'kube-controller-manager'))('deleting Instaclustr objects', () => {
  let vendor, site, cluster;
  beforeAll(async () => {
    vendor = await startVendor();
    site = await startSite(vendor, { controllerManager: true });
    ({ cluster } = site);
  });
  afterAll(() => Promise.all([site?.stop(), vendor?.close()]));

  it('a namespace leaves its protected cluster with all that is in it', async () => {
    const namespace = ref('v1', 'Namespace', 'shop');
    const inShop = { namespace: 'shop' };
    const host = kafka({ name: 'protected', twoFactorDelete }, inShop);
    const members = [topic, acl, rule].map((make) => make({}, inShop));
    await cluster.apply([namespace, host, ...members]);
    for (const member of members) await site.expectReason(member, 'InSync');

    await cluster.delete(namespace);
    await site.expectGone(...members);
    await site.expectReason(host, 'AwaitingConfirmation');
    const [remote] = vendor.named('protected');
    expect([remote.topics.size, remote.acls.size, remote.firewallRules[0].deletedAt]).toEqual([
      1,
      1,
      undefined,
    ]);
    remote.delete();
    await site.expectGone(host);
  });

  it("a foreground deletion leaves a retained cluster's Service, Endpoints and Secret", async () => {
    const host = control(kafka({}, { name: 'kept' }), 'deletion-policy', 'retain');
    const left = [
      core('Service', 'kept-service'),
      core('Endpoints', 'kept-service'),
      core('Secret', 'default-user-password-kept'),
    ];
    const read = () => Promise.all(left.map(async (one) => (await cluster.get(one)).metadata));
    await cluster.apply(host);
    await eventually(async () =>
      expect((await read()).map((one) => one.ownerReferences.length)).toEqual([2, 2, 2]),
    );
    const before = await read();
    await cluster.delete(host, { propagationPolicy: 'Foreground' });
    await site.expectGone(host);
    expect((await read()).map(({ uid }) => uid)).toEqual(before.map(({ uid }) => uid));
  });

  it('the Endpoints follow, and the Secret stays, until the deletion is confirmed', async () => {
    const host = kafka({ twoFactorDelete }, { name: 'pending' });
    await cluster.apply(host);
    await site.expectReason(host, 'Running');
    const login = core('Secret', 'default-user-password-pending');
    const loginUid = async () => (await cluster.get(login)).metadata.uid;
    const uid = await eventually(loginUid);
    await cluster.delete(host);
    await site.expectReason(host, 'AwaitingConfirmation');

    const [remote] = vendor.named('pending');
    for (const node of remote.nodes) node.serial += 100;
    await eventually(async () => {
      const { subsets } = await cluster.get(core('Endpoints', 'pending-service'));
      expect(subsets[0].addresses).toContainEqual({ ip: '203.0.113.101' });
    });
    expect(await loginUid()).toBe(uid);
    remote.delete();
    await site.expectGone(host, login);
  });

  it('a restored copy of an adopted cluster deletes nothing', async () => {
    const remote = vendor.existing(kafkaBody({ name: 'adopted' }));
    const original = control(kafka({}, { name: 'adopted' }), 'adopt', remote.id);
    await cluster.apply(original);
    const copy = copyOf(await site.expectReason(original, 'Running'));
    await cluster.apply(control(original, 'deletion-policy', 'retain'));
    await cluster.delete(original);
    await site.expectGone(original);

    await cluster.apply(copy);
    await site.expectReason(copy, 'AdoptionRequired');
    await cluster.delete(copy);
    await site.expectGone(copy);
    expect(remote.state).toBe('RUNNING');
  });

  it("an object that moves to another cluster gets that one's password", async () => {
    const host = kafka({}, { name: 'moving' });
    const password = async () =>
      atob((await cluster.get(core('Secret', 'default-user-password-moving'))).data.password);
    await cluster.apply(host);
    await eventually(password);
    vendor.named('moving')[0].delete();
    await site.expectReason(host, 'ExternalDeleted');
    const other = vendor.existing(kafkaBody({ name: 'moving' }));
    await cluster.apply(control(host, 'adopt', other.id));
    await eventually(async () => expect(await password()).toBe(other.defaultUserPassword));
  });
});
