import { describe, expect, it } from 'vitest';
import { OVERDUE } from '../../../../src/engine/overdue-wakes.ts';
import { CROWD } from '../../../../src/providers/rabbitmq/audit/waking.ts';
import { annotated, manifest, named, secret } from '../manifests.ts';
import { examples } from '../setup.ts';
import { ALL, CAP, inShop } from './manifests.ts';
import { audited, ROUND } from './support.ts';

const [QUEUE, POLICY] = [inShop('Queue', 'orders'), inShop('Policy', 'cap', CAP)];
const USER = [
  secret('login', { username: 'app', password: 'its-password' }),
  manifest('User', 'app', { tags: ['management'], importCredentialsSecret: { name: 'login' } }),
];
const editPolicy = (broker, length = 5) =>
  broker.api('PUT', 'policies/shop/cap', { ...CAP, definition: { 'max-length': length } });

describe.each(['a replica that has an earlier export', 'a fresh replica'])('%s', (replica) => {
  it('wakes just the objects whose resources differ, once, and they repair them', async () => {
    const site = await audited([QUEUE, POLICY, inShop('Queue', 'untouched'), ...USER]);
    const { bed, broker, read, logsIn, wakes, reasons } = site;
    broker.api('DELETE', 'queues/shop/orders');
    broker.api('PUT', 'users/app', { tags: 'management', password: 'taken-over' });
    editPolicy(broker);
    if (replica.includes('fresh')) site.restart();
    await bed.advance(ROUND + 1000);
    expect([read('queues/shop/orders').name, read('policies/shop/cap').definition]).toEqual([
      'orders',
      CAP.definition,
    ]);
    expect([logsIn('app', 'its-password'), reasons(QUEUE)]).toEqual([true, ['DriftCorrected']]);
    await bed.advance(20 * ROUND);
    expect(wakes().sort()).toEqual(['policies/cap', 'queues/orders', 'users/app']);
  });

  it.each(['edited', 'deleted'])('has a resource of every kind put right that was %s', async (how) => {
    const { bed, broker, read, restart, undeclared } = await audited(examples());
    await bed.advance(3 * ROUND);
    const user = encodeURIComponent(read('users').find(({ name }) => name !== 'guest').name);
    const valueWith = (path, change) => [path, { value: { ...read(path).value, ...change } }];
    const edits = [
      ['vhost-limits/shop/max-connections', { value: 1 }],
      [`user-limits/${user}/max-channels`, { value: 1 }],
      [`permissions/shop/${user}`, ALL],
      [`topic-permissions/shop/${user}`, { exchange: 'events', write: '.*', read: '.*' }],
      ['policies/shop/orders', CAP],
      ['operator-policies/shop/size-cap', { ...CAP, 'apply-to': 'queues' }],
      ['parameters/federation-upstream-set/shop/offices', { value: [{ upstream: 'head-office' }] }],
      valueWith('parameters/federation-upstream/shop/head-office', { uri: 'amqp://elsewhere' }),
      valueWith('parameters/shovel/shop/legacy-orders', { 'dest-uri': 'amqp:///shop?heartbeat=5' }),
      valueWith('global-parameters/mqtt_port_to_vhost_mapping', { 1883: '/' }),
      valueWith('global-parameters/schema_definition_sync_upstream', { password: 'taken-over' }),
    ];
    const immutable = ['exchanges/shop/events', 'exchanges/shop/invoices', 'queues/shop/orders'];
    const entries = () =>
      Object.values(read('definitions'))
        .flat()
        .map((one) => JSON.stringify(one, (key, value) => (key === 'password_hash' ? undefined : value)))
        .sort();

    const whole = entries();
    const replies =
      how === 'edited'
        ? edits.map(([path, body]) => broker.api('PUT', path, body))
        : [...edits.map(([path]) => path), ...immutable].map((path) => broker.api('DELETE', path));
    expect(replies.filter(({ status }) => status >= 300)).toEqual([]);
    if (replica.includes('fresh')) restart();
    await bed.advance(ROUND + 5000);
    expect([entries(), undeclared()]).toEqual([whole, []]);
  });
});

it('a repair of one queue reads one object, and lists none', async () => {
  const { bed, broker, requests } = await audited([QUEUE, POLICY]);
  broker.api('DELETE', 'queues/shop/orders');
  await bed.advance(3 * ROUND);
  const asked = requests.filter((one) => one.startsWith('kubernetes GET'));
  expect(new Set(asked.map((one) => one.split('/').at(-1)))).toEqual(new Set(['orders', 'audit']));
});

it('a queue that is deleted again before the next export is repaired again', async () => {
  const { bed, broker, read } = await audited([QUEUE]);
  for (let times = 0; times < 3; times++) {
    broker.api('DELETE', 'queues/shop/orders');
    for (let seconds = 0; !read('queues/shop/orders') && seconds < 15; seconds++) await bed.advance(1000);
    expect(read('queues/shop/orders')).toBeDefined();
  }
});

it('drift that is only reported wakes once for each change, whichever replica looks', async () => {
  const { bed, broker, wakes, statusOf, restart } = await audited([
    annotated(POLICY, 'drift-policy', 'report'),
  ]);
  for (const length of [5, 6, 10]) {
    editPolicy(broker, length);
    await bed.advance(3 * ROUND);
    restart();
    await bed.advance(3 * ROUND);
    expect([wakes(), statusOf(POLICY).drift?.[0].observed]).toEqual([
      ['policies/cap'],
      length === 10 ? undefined : `${length}`,
    ]);
  }
});

it.each([
  ['paused', annotated(POLICY, 'paused', 'true')],
  ['told to ignore that field', annotated(POLICY, 'ignore-drift', 'spec.definition.*')],
])('an object that is %s is not woken', async (_, policy) => {
  const { bed, broker, wakes } = await audited([POLICY]);
  await bed.apply(policy);
  editPolicy(broker);
  await bed.advance(3 * ROUND);
  expect(wakes()).toEqual([]);
});

it("an object's own create, edit and deletion wake nothing", async () => {
  const { bed, wakes, undeclared, audit } = await audited([POLICY]);
  await bed.apply(
    QUEUE,
    inShop('Policy', 'cap', { ...CAP, priority: 3 }),
    named('Exchange', 'amq.direct', { durable: true }),
  );
  await bed.advance(2 * ROUND);
  await bed.delete(QUEUE);
  await bed.advance(2 * ROUND);
  expect([wakes(), undeclared(), bed.cluster.events(audit)]).toEqual([[], [], []]);
});

it('a wake that the API server refuses is made in a later round', async () => {
  const { bed, broker, read, state, audit } = await audited([QUEUE]);
  const { intercept } = bed;
  bed.intercept = async ({ method }, deliver) =>
    method === 'PATCH' ? { status: 503, headers: {}, body: '' } : deliver();
  broker.api('DELETE', 'queues/shop/orders');
  await bed.advance(6 * ROUND);
  expect(state(audit)).toMatch(/^KubernetesError/);
  bed.intercept = intercept;
  await bed.advance(ROUND);
  expect([read('queues/shop/orders').name, state(audit)]).toEqual(['orders', 'Ready']);
});

it('after a wipe the wakes are paced, vhosts first and bindings last', async () => {
  const queues = Array.from({ length: 250 }, (_, id) => inShop('Queue', `q${id}`));
  const binding = manifest('Binding', 'b', {
    vhost: 'shop',
    source: 'amq.direct',
    destination: 'q0',
    destinationType: 'queue',
  });
  const { bed, broker, read, wakes } = await audited([binding, ...queues]);
  const [{ intercept }, times] = [bed, new Map()];
  bed.intercept = (request, deliver) => {
    if (request.body?.includes('/woken')) times.set(bed.clock.now(), (times.get(bed.clock.now()) ?? 0) + 1);
    return intercept(request, deliver);
  };
  broker.api('DELETE', 'vhosts/shop');
  await bed.advance(3 * ROUND);
  const woken = wakes();
  expect([woken.length, woken[0], woken.at(-1)]).toEqual([252, 'vhosts/shop', 'bindings/b']);
  expect(Math.max(...times.values())).toBeLessThanOrEqual(100);
  expect([read('queues/shop').length, read('bindings/shop/e/amq.direct/q/q0').length]).toEqual([250, 1]);
});

describe('after a wipe of a crowd', () => {
  const crowd = Array.from({ length: CROWD + 1 }, (_, id) => inShop('Queue', `q${id}`));

  it('one write to their Secret wakes them, and nothing is listed until their repairs are over', async () => {
    const { bed, broker, read, requests, wakes, audit } = await audited(crowd);
    broker.api('DELETE', 'vhosts/shop');
    await bed.sync(audit);
    expect(requests).toContain('broker GET /api/vhosts/shop');
    expect(wakes()).toEqual(['vhosts/shop', 'secrets/rabbitmq']);

    // As when the audit's own new status brings a call, before any repair.
    await bed.sync(audit);
    await bed.sync(named('Vhost', 'shop'));
    await bed.sync(audit);
    for (const from of [0, 100]) {
      for (const queue of crowd.slice(from, from + 100)) await bed.resync(queue);
      await bed.sync(audit);
    }
    expect(requests.filter((one) => one.startsWith('kubernetes'))).toEqual([]);

    broker.api('DELETE', 'queues/shop/q0');
    await bed.advance(3 * ROUND);
    expect(read('queues/shop')).toHaveLength(crowd.length);
  });

  it('they are woken one by one if that Secret cannot be written', async () => {
    const { bed, broker, read } = await audited(crowd);
    const { intercept } = bed;
    bed.intercept = async (request, deliver) =>
      request.method === 'PATCH' && request.path.includes('/secrets/')
        ? { status: 403, headers: {}, body: '' }
        : intercept(request, deliver);
    broker.api('DELETE', 'vhosts/shop');
    await bed.advance(3 * ROUND);
    expect(read('queues/shop')).toHaveLength(crowd.length);
  });
});

it('a round over many queues lets other calls in', async () => {
  const { bed, broker, audit, statusOf } = await audited();
  for (let id = 0; id < 600; id++) broker.api('PUT', `queues/shop/q${id}`, { durable: true });
  const [{ io }, types] = [bed.runtime, []];
  const perform = io.perform.bind(io);
  io.perform = (request, options) => (types.push(request.type), perform(request, options));
  await bed.sync(audit);
  expect([statusOf(audit).undeclaredCount, types.includes('pause')]).toEqual([600, true]);
});

describe("behind others in Metacontroller's queue", () => {
  const OTHER = inShop('Queue', 'other');

  /** The audit wakes the deleted queue's object, and no call for that follows. */
  async function wokenAndWaiting(queue = QUEUE) {
    const site = await audited([queue, OTHER, POLICY]);
    site.broker.api('DELETE', 'queues/shop/orders');
    await site.bed.sync(site.audit);
    expect(site.wakes()).toEqual(['queues/orders']);
    return { ...site, isBack: () => site.read('queues/shop/orders') !== undefined };
  }

  it('a woken object is checked once a call of its controller has overtaken it by a second', async () => {
    const { bed, isBack, reasons } = await wokenAndWaiting();
    await bed.resync(OTHER);
    bed.clock.advance(OVERDUE);
    await bed.resync(POLICY);
    expect(isBack()).toBe(false);
    await bed.resync(OTHER);
    expect(isBack()).toBe(true);
    await bed.settle();
    expect(reasons(QUEUE)).toEqual(['DriftCorrected']);
  });

  it('its own call, coming meanwhile, does not repair it a second time', async () => {
    const { bed, reasons } = await wokenAndWaiting();
    bed.clock.advance(OVERDUE);
    const [other, own] = [await bed.driver.prepare(OTHER), await bed.driver.prepare(QUEUE)];
    await Promise.all([bed.driver.send(other), bed.driver.send(own)]);
    await bed.advance(ROUND);
    expect(reasons(QUEUE)).toEqual(['DriftCorrected']);
  });

  it('one whose own call has come is not checked again', async () => {
    const { bed, broker, isBack } = await wokenAndWaiting();
    await bed.resync(QUEUE);
    broker.api('DELETE', 'queues/shop/orders');
    bed.clock.advance(OVERDUE);
    await bed.resync(OTHER);
    expect(isBack()).toBe(false);
  });

  it('drift that is only reported stays, and its own call reports it', async () => {
    const { bed, isBack, statusOf } = await wokenAndWaiting(annotated(QUEUE, 'drift-policy', 'report'));
    bed.clock.advance(OVERDUE);
    await bed.resync(OTHER);
    await bed.settle();
    expect([isBack(), statusOf(QUEUE).drift]).toEqual([
      false,
      [expect.objectContaining({ observed: 'missing' })],
    ]);
  });

  it.each([
    ['paused', (bed) => bed.cluster.apply(annotated(QUEUE, 'paused', 'true'))],
    ['deleted', (bed) => bed.cluster.delete(QUEUE)],
    [
      'moved to another shard',
      (bed) =>
        bed.cluster.patch(bed.cluster.get(QUEUE), {
          metadata: { finalizers: ['metacontroller.io/decoratorcontroller-hawser-rabbitmq-queues-b'] },
        }),
    ],
  ])('one that was %s meanwhile is left alone', async (_, change) => {
    const { bed, isBack } = await wokenAndWaiting();
    change(bed);
    bed.clock.advance(OVERDUE);
    await bed.resync(OTHER);
    expect(isBack()).toBe(false);
  });
});
