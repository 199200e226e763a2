import { describe, expect, it } from 'vitest';
import { DATA_VOLUMES } from '../../../src/providers/instaclustr/resources.ts';
import { kafkaBody, MINUTE } from '../../sandbox/instaclustr/vendor.ts';
import {
  annotated,
  BOTH_WAYS,
  control,
  core,
  CREATE,
  examples,
  formerly,
  kafka,
  onPremises,
  scene,
} from './scene.ts';

const DELETE = /^DELETE/;
const MARK = 'instaclustr.com/clusterDeletion';
const CONTACT = [{ confirmationEmail: 'ops@example.com' }];

describe.each(BOTH_WAYS)('deleting a cluster, the %s way', (_, behaviour) => {
  it('waits until it is gone, and leaves nothing', async () => {
    const { bed, vendor, running, wait, status, events } = scene({ behaviour });
    await running(kafka());
    await bed.delete(kafka());
    expect(status(kafka()).state).toBe('DELETING');
    expect(bed.cluster.find(core('Service', 'orders-service'))).toBeDefined();
    await wait();
    expect(bed.cluster.list(undefined, 'default').filter(({ kind }) => kind !== 'Event')).toEqual([]);
    expect([vendor.sent(DELETE).length, events(kafka())]).toEqual([
      1,
      ['Created', 'DeletionStarted', 'Deleted'],
    ]);
  });

  it.each([
    ['went through', (vendor) => vendor.loseReply(CREATE), 1],
    ['did not', (vendor) => vendor.fail(CREATE, 504, 1), 0],
  ])('settles a create of unknown outcome that %s', async (_, disturb, created) => {
    const { bed, vendor, skip } = scene({ behaviour });
    disturb(vendor);
    bed.cluster.apply(kafka());
    await bed.sync(kafka());
    await bed.delete(kafka());
    expect(bed.cluster.find(kafka())).toBeDefined();
    for (const minutes of [11, 5]) await skip(minutes);
    expect([bed.cluster.find(kafka()), vendor.everCreated().length, vendor.clusters()]).toEqual([
      undefined,
      created,
      [],
    ]);
  });

  it('asks once for a confirmation that was set up in the console', async () => {
    const { bed, vendor, running, wait, reason } = scene({ behaviour });
    const cluster = await running(kafka());
    cluster.definition.twoFactorDelete = CONTACT;
    await bed.delete(kafka());
    bed.driver.post = bed.replica();
    await wait(20);
    expect([reason(kafka()), vendor.sent(DELETE).length]).toEqual(['AwaitingConfirmation', 1]);
    expect(bed.cluster.get(kafka()).metadata.annotations[MARK]).toBe('triggered');

    cluster.refuseDeletion();
    await bed.apply(annotated(kafka(), { [MARK]: '' }));
    await wait(5);
    expect([cluster.confirmationsAsked, bed.cluster.get(kafka()).metadata.annotations[MARK]]).toEqual([
      2,
      'triggered',
    ]);
    cluster.delete();
    await wait(2);
    expect(bed.cluster.find(kafka())).toBeUndefined();
  });
});

it('does not ask again when the reply to a two-factor delete is lost, and says how to', async () => {
  const { bed, vendor, running, wait, message } = scene();
  const cluster = await running(kafka({ twoFactorDelete: [{ email: 'ops@example.com' }] }));
  vendor.loseReply(DELETE);
  await bed.delete(kafka());
  await wait(20);
  expect([cluster.confirmationsAsked, message(kafka())]).toEqual([1, expect.stringContaining(`${MARK}=`)]);
  await bed.apply(annotated(kafka(), { [MARK]: '' }));
  expect(cluster.confirmationsAsked).toBe(2);
});

it('does ask again when a two-factor delete was turned away', async () => {
  const { bed, vendor, running, wait } = scene();
  const cluster = await running(kafka({ twoFactorDelete: [{ email: 'ops@example.com' }] }));
  vendor.fail(DELETE, 429, 1);
  await bed.delete(kafka());
  await wait(3);
  expect(cluster.confirmationsAsked).toBe(1);
});

it("completes the operator's two-factor delete without a second request", async () => {
  const { bed, vendor, wait } = scene();
  const cluster = vendor.existing(kafkaBody({ twoFactorDelete: CONTACT }));
  const service = { ...core('Service', 'orders-service'), spec: { ports: [{ port: 80, targetPort: 9092 }] } };
  service.metadata.labels = { 'instaclustr.com/clusterName': 'orders' };
  bed.cluster.apply(service);
  bed.cluster.apply(annotated(formerly(kafka(), { id: cluster.id }), { [MARK]: 'triggered' }));
  await bed.delete(kafka());
  await wait(3);
  expect([vendor.writes, bed.cluster.find(kafka())?.kind]).toEqual([[], 'Kafka']);
  cluster.delete();
  await wait(2);
  expect([bed.cluster.find(kafka()), bed.cluster.find(service)]).toEqual([undefined, undefined]);
});

it('waits out an outage', async () => {
  const { bed, vendor, running, wait, message } = scene();
  await running(kafka());
  const heal = vendor.fail(/./, 503);
  await bed.delete(kafka());
  await wait(3);
  expect(message(kafka())).toMatch(/503.*retain/);
  heal();
  await wait(2);
  expect([bed.cluster.find(kafka()), vendor.clusters()]).toEqual([undefined, []]);
});

it('retains a cluster with what its clients use, for a later object to take up', async () => {
  const { bed, running, wait } = scene();
  const cluster = await running(control(kafka(), 'deletion-policy', 'retain'));
  const children = [
    core('Service', 'orders-service'),
    core('Endpoints', 'orders-service'),
    core('Secret', 'default-user-password-orders'),
  ];
  const owners = () => children.map((child) => bed.cluster.get(child).metadata.ownerReferences?.[0].uid);
  await bed.delete(kafka());
  expect([bed.cluster.find(kafka()), cluster.state, owners()]).toEqual([
    undefined,
    'RUNNING',
    [undefined, undefined, undefined],
  ]);
  await bed.apply(control(kafka(), 'adopt', cluster.id));
  await wait();
  expect(new Set(owners())).toEqual(new Set([bed.cluster.get(kafka()).metadata.uid]));
});

describe('a 404 for the cluster', () => {
  const READ = /^GET \S+\/kafka\/clusters\//;

  it.each([
    ['every path gives one, as under a wrong address', /./],
    ['the cluster is still listed', READ],
  ])('is no deletion while %s', async (_, paths) => {
    const { bed, vendor, running, wait, status, reason } = scene({ settings: { kubevirt: true } });
    const cluster = await running(onPremises(), examples('kafka-on-premises')[0]);
    const heal = vendor.fail(paths, 404);
    await wait(2);
    expect([status(onPremises()).state, reason(onPremises())]).toEqual(['RUNNING', 'InstaclustrError']);
    await bed.delete(onPremises());
    await wait(2);
    expect(bed.cluster.list(DATA_VOLUMES)).toHaveLength(7);
    heal();
    await wait(2);
    expect([bed.cluster.find(onPremises()), cluster.state]).toEqual([undefined, 'DELETED']);
  });

  it('is no deletion while the cluster is too new to show', async () => {
    const { bed, vendor, wait, reason } = scene({ behaviour: { listingDelay: 10 * MINUTE } });
    const heal = vendor.fail(READ, 404);
    await bed.apply(kafka());
    expect(reason(kafka())).toBe('Creating');
    await bed.delete(kafka());
    await wait(2);
    heal();
    await wait(2);
    expect([bed.cluster.find(kafka()), vendor.everCreated().map(({ state }) => state)]).toEqual([
      undefined,
      ['DELETED'],
    ]);
  });
});

it('asks nobody to confirm a deletion that is already under way', async () => {
  const { bed, vendor, running, wait } = scene();
  const cluster = await running(kafka({ twoFactorDelete: [{ email: 'ops@example.com' }] }));
  cluster.delete();
  await bed.delete(kafka());
  await wait();
  expect([bed.cluster.find(kafka()), vendor.sent(DELETE)]).toEqual([undefined, []]);
});
