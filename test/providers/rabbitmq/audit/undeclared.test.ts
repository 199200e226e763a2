import { describe, expect, it } from 'vitest';
import { TooLarge } from '../../../../src/io/http/transport.ts';
import { LIST } from '../../../../src/io/http/reply-limits.ts';
import { Metrics } from '../../../../src/server/metrics.ts';
import { setUpQueue } from '../kinds/migrating.ts';
import { annotated, manifest, named, secret } from '../manifests.ts';
import { WHOLE_BROKER } from '../migration/whole-broker.ts';
import { ADDRESS, BY_HAND, CONNECTION, examples, setUp } from '../setup.ts';
import { ALL, anAudit, CAP, inShop, shown } from './manifests.ts';
import { audited, login, ROUND } from './support.ts';

const intrude = (broker, name = 'intruder', tags = 'administrator') => {
  broker.api('PUT', `users/${name}`, { tags, password: 'let-me-in' });
  broker.api('PUT', `permissions/shop/${name}`, ALL);
};

describe('an audit', () => {
  it('finds nothing, and wakes nothing, where one object of every kind is declared', async () => {
    const { bed, converge, statusOf } = setUp();
    await converge(...examples());
    await bed.advance();
    await bed.apply(anAudit());
    await bed.advance();
    expect(statusOf(anAudit())).toMatchObject({ undeclaredCount: 0 });
    expect(JSON.stringify(bed.cluster.list())).not.toContain('state.hawser.dev/woken');
  });

  it('names an intruder and a tap within a round, once, and shows no value', async () => {
    const { bed, broker, audit, undeclared, condition, status, writes } = await audited([
      inShop('Queue', 'orders'),
    ]);
    expect(condition('Undeclared').status).toBe('False');
    writes();
    broker.api('PUT', 'queues/shop/tap', { durable: true });
    broker.api('POST', 'bindings/shop/e/amq.topic/q/tap', { routing_key: '#', arguments: { key: 'hush' } });
    broker.api('PUT', 'parameters/federation-upstream/shop/up', { value: { uri: 'amqp://a:hush@far' } });
    intrude(broker);
    await bed.advance(ROUND);
    expect(undeclared()).toEqual([
      'User intruder',
      'Permission shop intruder',
      'Federation shop up',
      'Binding shop amq.topic -> tap (#)',
      'Queue shop tap',
    ]);
    expect([condition('Undeclared').status, condition('Ready').status, status().undeclaredCount]).toEqual([
      'True',
      'True',
      5,
    ]);

    await bed.advance(5 * ROUND);
    const events = bed.cluster.events(audit);
    expect(events).toMatchObject([
      { type: 'Warning', reason: 'Undeclared', message: expect.stringContaining('User "intruder"') },
    ]);
    expect(JSON.stringify([status(), events, bed.logs])).not.toMatch(/hush|let-me-in|password_hash/);
    expect(writes()).toEqual([]);
  });

  it('lists every kind that can be made by hand', async () => {
    const { bed, broker, status } = await audited();
    for (const call of WHOLE_BROKER) broker.api(...call);
    await bed.advance(ROUND);
    expect(Object.keys(status().undeclaredByKind).sort().join(' ')).toBe(
      'Binding Exchange Federation FederationUpstreamSet GlobalParameter OperatorPolicy Permission Policy Queue SchemaReplication Shovel TopicPermission User Vhost',
    );
  });

  it('passes over what is temporary, with its bindings, but not a user that poses as a built-in one', async () => {
    const { bed, broker, undeclared } = await audited();
    broker.api('PUT', 'queues/shop/reply', { durable: true, auto_delete: true });
    broker.api('PUT', 'exchanges/shop/fleeting', { type: 'fanout', auto_delete: true });
    broker.api('POST', 'bindings/shop/e/amq.topic/q/reply', {});
    const posing = ['a', 'b'].map((letter) => `default_user_${letter.repeat(19)}`);
    for (const name of posing) broker.api('PUT', `users/${name}`, { tags: 'administrator', password: 'x' });
    broker.api('PUT', 'users/shielded', { tags: 'administrator,protected', password: 'x' });
    await bed.advance(ROUND);
    expect(undeclared()).toEqual([...posing, 'shielded'].map((name) => `User ${name}`));
  });

  it('shows 20, rights first, and still names a newcomer that is not among them', async () => {
    const { bed, broker, audit, status, undeclared, restart } = await audited();
    for (let id = 10; id < 40; id++) broker.api('PUT', `queues/shop/q${id}`, { durable: true });
    intrude(broker, 'zed');
    await bed.advance(ROUND);
    expect([undeclared().length, undeclared()[0], status().undeclaredCount]).toEqual([20, 'User zed', 32]);
    restart();
    await bed.advance(ROUND);
    broker.api('PUT', 'queues/shop/zzz', { durable: true });
    await bed.advance(ROUND);
    expect(bed.cluster.events(audit).slice(1)).toMatchObject([
      { message: 'No object declares Queue "zzz" in vhost "shop"' },
    ]);
  });

  it('keeps to its vhosts, and to what it does not ignore', async () => {
    const { bed, broker, undeclared } = await audited(
      [],
      anAudit({ vhosts: ['shop'], ignore: [{ kind: 'Q*', name: 'tmp-*' }] }),
    );
    for (const path of ['shop/tmp-1', 'shop/kept', '%2F/elsewhere'])
      broker.api('PUT', `queues/${path}`, { durable: true });
    broker.api('PUT', 'exchanges/shop/tmp-1', { type: 'direct' });
    intrude(broker);
    await bed.advance(ROUND);
    expect(undeclared()).toEqual(['Permission shop intruder', 'Exchange shop tmp-1', 'Queue shop kept']);
  });

  it('ends a finding within about a minute of its declaration, and names what a retained object leaves', async () => {
    const { bed, broker, undeclared } = await audited();
    broker.api('PUT', 'queues/shop/late', { durable: true });
    await bed.advance(ROUND);
    const late = inShop('Queue', 'late', { deletionPolicy: 'retain' });
    await bed.apply(late);
    await bed.advance(60_000 + ROUND);
    expect(undeclared()).toEqual([]);
    await bed.delete(late);
    await bed.advance(600_000 + 2 * ROUND);
    expect(undeclared()).toEqual(['Queue shop late']);
  });

  it('at rest asks the broker little, and the API server only once an interval', async () => {
    const { bed, broker, requests } = await audited([inShop('Queue', 'orders'), manifest('User', 'app')]);
    const { version } = bed.cluster;
    for (let round = 0; round < 50; round++) {
      // Clients come and go.
      broker.api('PUT', `queues/shop/reply-${round}`, { durable: true, auto_delete: true });
      await bed.advance(ROUND);
    }
    expect(new Set(requests)).toEqual(new Set(['broker GET /api/definitions', 'broker GET /api/whoami']));
    await bed.advance(10 * ROUND);
    expect(requests.filter((one) => one.endsWith('/queues'))).toHaveLength(1);
    expect(bed.cluster.version).toBe(version);
  });

  it('counts by kind in a metric, from the status', async () => {
    const { bed, broker, audit } = await audited();
    intrude(broker);
    await bed.advance(ROUND);
    const metrics = new Metrics(bed.kinds);
    const kind = bed.kinds.find(({ resource }) => resource.kind === audit.kind);
    for (let calls = 0; calls < 2; calls++) metrics.noteAudit(kind, bed.cluster.get(audit), ROUND);
    const text = await metrics.registry.getSingleMetricAsString('hawser_undeclared_resources');
    expect(text).toContain('{provider="rabbitmq",kind="User"} 1');
    expect(text).toContain('{provider="rabbitmq",kind="Queue"} 0');
  });
});

describe('an object of another namespace', () => {
  it.each([
    ['whose login is refused hides nothing', 'wrong', ['Queue shop tap']],
    ['whose login works declares its queue', 'guest', []],
  ])('%s', async (_, password, expected) => {
    const { bed, broker, undeclared } = await audited();
    broker.api('PUT', 'queues/shop/tap', { durable: true });
    await bed.apply(login('other', 'guest', password), inShop('Queue', 'tap', {}, { namespace: 'other' }));
    await bed.advance(ROUND);
    expect(undeclared()).toEqual(expected);
  });

  it('declares at another address of the broker, and no stranger is waited for', async () => {
    const { bed, broker, undeclared } = await audited();
    const strangers = [];
    bed.upstreams['http://alias'] = broker;
    bed.upstreams['http://stranger'] = { handle: ({ path }) => (strangers.push(path), { status: 401 }) };
    await bed.apply(
      login('b', 'guest', 'guest', 'http://alias'),
      inShop('Queue', 'theirs', {}, { namespace: 'b' }),
    );
    const stranger = inShop(
      'Queue',
      'x',
      {},
      { namespace: 'c', annotations: { 'hawser.dev/paused': 'true' } },
    );
    await bed.apply(login('c', 'guest', 'guest', 'http://stranger'), stranger);
    await bed.advance(ROUND);
    expect([undeclared(), strangers]).toEqual([[], []]);
  });
});

describe("through another namespace's connection", () => {
  const annotations = {
    'rabbitmq.com/topology-allowed-namespaces': '*',
    'hawser.dev/tenant-scope': '{namespace},{namespace}.*',
  };
  const shared = { ...CONNECTION, metadata: { ...CONNECTION.metadata, annotations } };
  const tenants = (spec) =>
    anAudit(
      { ...spec, rabbitmqClusterReference: { connectionSecret: { name: 'rabbitmq' }, namespace: 'default' } },
      { namespace: 'shop' },
    );

  it('an audit sees, and wakes, only what its namespace may manage', async () => {
    const { bed, broker, undeclared, wakes } = await audited(
      [shared, named('Queue', 'landlords')],
      tenants(),
    );
    broker.api('PUT', 'queues/shop/own', { durable: true });
    broker.api('PUT', 'queues/%2F/others', { durable: true });
    broker.api('PUT', 'operator-policies/shop/cap', { ...CAP, 'apply-to': 'queues' });
    broker.api('PUT', 'global-parameters/schema_definition_sync_upstream', {
      value: { endpoints: ['far:5672'] },
    });
    broker.api('DELETE', 'queues/%2F/landlords');
    intrude(broker, 'stranger', '');
    intrude(broker, 'shop.admin');
    intrude(broker, 'shop.app', 'management');
    await bed.advance(ROUND);
    expect(undeclared()).toEqual(['User shop.app', 'Permission shop shop.app', 'Queue shop own']);
    expect(wakes()).toEqual([]);
  });

  it("an audit of another's vhost is out of scope", async () => {
    const { state, audit } = await audited([shared], tenants({ vhosts: ['/'] }));
    expect(state(audit)).toMatch(/^OutOfScope/);
  });
});

it('a login that may not export uses its lists, says what it cannot see, and wakes nothing for that', async () => {
  const lesser = anAudit({ rabbitmqClusterReference: { connectionSecret: { name: 'lesser' } } });
  const { bed, broker, undeclared, condition, wakes } = await audited(
    [inShop('Policy', 'cap', CAP), named('Queue', 'outside'), inShop('Queue', 'orders')],
    lesser,
  );
  intrude(broker, 'app', 'management');
  broker.api('PUT', 'queues/shop/tap', { durable: true });
  await bed.apply(secret('lesser', { uri: ADDRESS, username: 'app', password: 'let-me-in' }));
  await bed.advance(3 * ROUND);
  expect(undeclared()).toEqual(['Queue shop tap']);
  expect(condition('Ready')).toMatchObject({
    status: 'True',
    message: expect.stringMatching(/cannot see users, .* policies/),
  });
  broker.api('DELETE', 'queues/shop/orders');
  await bed.advance(2 * ROUND);
  expect(wakes()).toEqual(['queues/orders']);
});

describe('a finding is not ended', () => {
  async function withTap() {
    const site = await audited([inShop('Queue', 'orders')]);
    site.broker.api('PUT', 'queues/shop/tap', { durable: true });
    await site.bed.advance(ROUND);
    return site;
  }

  it.each([
    ['an error', { status: 500 }],
    ['a 404', { status: 404, body: '{"error":"Object Not Found"}' }],
    ['an empty object', { status: 200, body: '{}' }],
    ['half a reply', { status: 200, body: '{"queues":[' }],
  ])('by %s in place of the export', async (_, reply) => {
    const { bed, undeclared, condition, restart } = await withTap();
    bed.intercept = async ({ path }, deliver) =>
      path === '/api/definitions' ? { headers: {}, body: '', ...reply } : deliver();
    restart();
    await bed.advance(2 * ROUND);
    expect([undeclared(), condition('Undeclared').status, condition('Ready').status]).toEqual([
      ['Queue shop tap'],
      'True',
      'False',
    ]);
  });

  it('by a list of objects that fails, which raises no alarm either', async () => {
    const { bed, undeclared, state, audit, restart } = await withTap();
    bed.intercept = async ({ path }, deliver) =>
      path.includes('v1beta1/queues?') ? { status: 503, headers: {}, body: '' } : deliver();
    restart();
    await bed.advance(2 * ROUND);
    expect([undeclared(), state(audit)]).toEqual([
      ['Queue shop tap'],
      expect.stringMatching(/^KubernetesError/),
    ]);
  });

  it('by the old copy of a node that is cut off', async () => {
    const { bed, broker, undeclared, state, audit } = await audited();
    broker.nodes.growTo(3);
    broker.nodes.cutOff(3);
    broker.api('PUT', 'queues/shop/tap', { durable: true });
    await bed.advance(ROUND);
    broker.answering = 3;
    await bed.advance(3 * ROUND);
    expect([undeclared(), state(audit)]).toEqual([
      ['Queue shop tap'],
      expect.stringMatching(/^NodeInMinority/),
    ]);
  });

  it('by a node that is starting', async () => {
    const { bed, broker, audit, statusOf } = await withTap();
    broker.nodes.start(1);
    bed.intercept = async ({ path }, deliver) =>
      path === '/api/definitions' ? { status: 200, headers: {}, body: '{"queues":[]}' } : deliver();
    await bed.sync(audit);
    expect(shown(statusOf(audit))).toEqual(['Queue shop tap']);
  });
});

describe('an export', () => {
  it('that is slow is read less often, which the audit says', async () => {
    const { bed, condition } = await audited();
    let exports = 0;
    bed.intercept = ({ path }, deliver) => {
      if (path === '/api/definitions') bed.clock.advance((exports++, 2000));
      return deliver();
    };
    await bed.advance(60_000);
    exports = 0;
    await bed.advance(400_000);
    expect(exports).toBeLessThanOrEqual(10);
    expect(exports).toBeGreaterThan(7);
    expect(condition('Ready')).toMatchObject({
      status: 'True',
      message: expect.stringContaining('less often'),
    });
  });

  it('that is past the limit is read a vhost at a time, with the same result', async () => {
    const { bed, broker, status, condition } = await audited();
    for (const call of BY_HAND) broker.api(...call);
    await bed.advance(ROUND);
    const { conditions: _, ...whole } = status();
    let refused = 0;
    bed.intercept = ({ path }, deliver) =>
      path === '/api/definitions' && ++refused ? Promise.reject(new TooLarge(LIST)) : deliver();
    await bed.advance(10 * ROUND);
    expect([status(), refused]).toMatchObject([whole, 1]);
    expect(condition('Ready')).toMatchObject({
      status: 'True',
      message: expect.stringContaining('a vhost at a time'),
    });
  });
});

it("nothing that a queue's migration puts on the broker is a finding, and the audit does not disturb it", async () => {
  const site = await setUpQueue();
  const { bed, statusOf } = site;
  const audit = annotated(
    anAudit({ ignore: [{ kind: 'Binding', name: '* -> orders' }, { name: 'bystander' }] }),
    'interval',
    '1s',
  );
  await bed.apply(audit);
  site.broker.shovelRate = 5;
  await site.migrate();
  await site.untilState(/^Ready$/);
  site.expectWhole({ type: 'quorum' });
  expect([statusOf(audit).undeclaredCount, bed.cluster.events(audit)]).toEqual([0, []]);
});

it.each([
  ['goes with it is never named', 'delete', []],
  ['stays is named a round later', 'retain', ['Undeclared']],
])('a queue whose object goes between the export and the list, and that %s', async (_, policy, events) => {
  const queue = annotated(inShop('Queue', 'orders'), 'deletion-policy', policy);
  const { bed, broker, audit, reasons } = await audited([queue, inShop('Queue', 'other')]);
  bed.intercept = async ({ path }, deliver) => {
    const reply = await deliver();
    if (path !== '/api/definitions' || !bed.cluster.find(queue)) return reply;
    bed.cluster.delete(queue);
    await bed.sync(queue);
    return reply;
  };
  // So that the objects are listed.
  broker.api('PUT', 'queues/shop/new', { durable: true });
  bed.cluster.apply(inShop('Queue', 'new'));
  await bed.advance(3 * ROUND);
  expect(reasons(audit)).toEqual(events);
});
