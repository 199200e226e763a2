import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../sandbox/instaclustr/vendor.ts';
import { acl, BOTH_WAYS, control, examples, kafka, kafkaUser, rule, scene, topic } from './scene.ts';

const listing = kafka({ userRefs: [{ name: 'checkout', namespace: 'default' }] });
const MEMBERS = [
  ['topic', topic(), ({ topics }) => topics.size],
  ['ACL', acl(), ({ acls }) => acls.size],
  ['rule', rule(), ({ firewallRules }) => firewallRules.filter(({ deletedAt }) => !deletedAt).length],
];

describe.each(BOTH_WAYS)('a write that is accepted and not carried out, the %s way', (_, behaviour) => {
  it.each(MEMBERS)('keeps the object of a deleted %s, and is sent again', async (_name, member, count) => {
    const { bed, vendor, running, wait, reason, events } = scene({ behaviour });
    const cluster = await running(kafka(), member);
    const heal = vendor.ignore(/^DELETE/);
    await bed.delete(member);
    await wait(2);
    expect([reason(member), events(member).includes('Deleted')]).toEqual(['Deleting', false]);
    expect(vendor.sent(/^DELETE/).length).toSatisfy((times) => times > 1 && times < 6);
    heal();
    await wait();
    expect([bed.cluster.find(member), count(cluster), events(member).slice(-2)]).toEqual([
      undefined,
      0,
      ['DeletionStarted', 'Deleted'],
    ]);
  });

  it.each(MEMBERS)('does not count as the create of a %s', async (_name, member, count) => {
    const { bed, vendor, running, wait, reason, events, condition } = scene({ behaviour });
    const cluster = await running(kafka());
    const heal = vendor.ignore(/^POST/);
    await bed.apply(member);
    await wait(2);
    expect([reason(member), events(member)]).toEqual(['Confirming', []]);
    expect(vendor.sent(/^POST/).length).toBeLessThan(7);
    heal();
    await wait(2);
    expect([condition(member).status, count(cluster)]).toEqual(['True', 1]);
  });

  it.each(['correct', 'report', 'block'])(
    'leaves a right that was not revoked as drift, under %s',
    async (policy) => {
      const { bed, vendor, clock, running, wait, condition, status } = scene({ behaviour });
      const read = { ...acl().spec.acls[0], operation: 'READ' };
      const granting = (...acls) => control(acl({ acls }), 'drift-policy', policy);
      const cluster = await running(kafka(), granting(read, { ...read, operation: 'WRITE' }));
      const times = [];
      const heal = vendor.ignore(/^PUT/, () => times.push(clock.now() / MINUTE));
      await bed.apply(granting(read));
      await wait();
      expect([
        condition(acl()).status,
        condition(acl(), 'Drifted').status,
        status(acl()).drift,
      ]).toMatchObject(['False', 'True', [{ path: expect.stringContaining('ALLOW WRITE') }]]);

      await wait(40);
      const gaps = times.slice(1).map((time, index) => time - times[index]);
      for (const [index, most] of [1, 1, 2, 4.6, 8.2, 10, 10].entries())
        expect(gaps[index]).toSatisfy((gap) => gap <= most && (index === 0 || gap > 0.7 * most));
      heal();
      await wait(10);
      expect([condition(acl()).status, status(acl()).drift, cluster.acls.get('checkout').written]).toEqual([
        'True',
        undefined,
        [read],
      ]);
      expect(vendor.sent(/^DELETE/)).toEqual([]);
    },
  );

  it('does not count as the create or the deletion of a user', async () => {
    const { bed, vendor, running, wait, reason, events } = scene({ behaviour });
    const healCreate = vendor.ignore(/^POST \S+users/);
    const cluster = await running(listing, ...examples('kafkauser'));
    expect([reason(kafkaUser()), events(kafkaUser())]).toEqual(['Confirming', []]);
    healCreate();
    await wait();

    const healDelete = vendor.ignore(/^DELETE/);
    await bed.apply(kafka());
    await bed.delete(kafkaUser());
    await wait(2);
    expect([reason(kafkaUser()), events(kafkaUser())]).toEqual(['Confirming', ['Created']]);
    healDelete();
    await wait();
    expect([bed.cluster.find(kafkaUser()), cluster.users.size, events(kafkaUser())]).toEqual([
      undefined,
      0,
      ['Created', 'Deleted'],
    ]);
  });

  it("does not count as a change of a cluster's settings", async () => {
    const { bed, vendor, running, wait, reason, events } = scene({ behaviour });
    await running(kafka());
    vendor.ignore(/change-settings/);
    await bed.apply(kafka({ twoFactorDelete: [{ email: 'ops@example.com' }] }));
    await wait();
    expect([reason(kafka()), events(kafka()).includes('Updated')]).toEqual(['WriteHadNoEffect', false]);
  });
});

it('sends a create that is only late once, and the topic is still its own', async () => {
  const { bed, vendor, running, wait, reason } = scene();
  const { topics } = await running(kafka());
  let carryOut;
  vendor.intercept(/^POST/, (serve) => ((carryOut = serve), { status: 202 }));
  await bed.apply(topic());
  await wait(0.1);
  carryOut();
  await wait(0.2);
  expect([reason(topic()), vendor.sent(/^POST \S+topics/).length]).toEqual(['InSync', 1]);
  await bed.delete(topic());
  expect(topics.size).toBe(0);
});
