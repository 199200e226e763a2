import { describe, expect, it } from 'vitest';
import { named, secret } from '../manifests.ts';
import { CONNECTION } from '../setup.ts';
import { ALL, anAudit, CAP, inShop } from './manifests.ts';
import { audited, login, ROUND } from './support.ts';

const DEFAULT_USER = `default_user_${'a'.repeat(19)}`;
const AMAZONS_USER = 'monitoring-AWS-OWNED-DO-NOT-DELETE';
const ADMINISTRATOR = { tags: 'administrator', password: 'let-me-in' };
const FEDERATIONS = { durable: true, arguments: { 'x-internal-purpose': 'federation' } };
const TAP = {
  'src-uri': 'amqp:///shop',
  'src-exchange': 'amq.topic',
  'src-exchange-key': '#',
  'dest-uri': 'amqp:///shop',
  'dest-exchange': 'amq.fanout',
};

async function listedAfter({ bed, broker, undeclared }, writes) {
  for (const [path, body] of writes)
    expect(broker.api(path.startsWith('bindings') ? 'POST' : 'PUT', path, body).status).toBeLessThan(300);
  await bed.advance(ROUND);
  return undeclared();
}

describe('nothing hides behind', () => {
  it.each([
    [
      "the name of the cluster operator's user",
      [
        [`users/${DEFAULT_USER}`, ADMINISTRATOR],
        [`permissions/shop/${DEFAULT_USER}`, ALL],
      ],
      [`User ${DEFAULT_USER}`, `Permission shop ${DEFAULT_USER}`],
    ],
    [
      "the names of Amazon MQ's own",
      [
        [`users/${AMAZONS_USER}`, ADMINISTRATOR],
        ['policies/shop/AWS-DEFAULT-X', CAP],
      ],
      [`User ${AMAZONS_USER}`, 'Policy shop AWS-DEFAULT-X'],
    ],
    [
      'a promise to remove itself',
      [['parameters/shovel/shop/tap', { value: { ...TAP, 'src-delete-after': 999_999_999 } }]],
      ['Shovel shop tap'],
    ],
    [
      "the argument of a federation's queue",
      [
        ['queues/shop/tap', FEDERATIONS],
        [`queues/shop/${encodeURIComponent('federation: events -> far')}`, FEDERATIONS],
      ],
      ['Queue shop tap'],
    ],
    [
      'a temporary exchange that leads to a lasting queue',
      [
        ['exchanges/shop/relay', { type: 'fanout', auto_delete: true }],
        ['bindings/shop/e/amq.topic/e/relay', {}],
        ['bindings/shop/e/relay/q/orders', {}],
      ],
      ['Binding shop relay -> orders'],
    ],
    [
      'the names of a migration that is not under way',
      [
        ['queues/shop/orders.hawser-migration', { durable: true }],
        ['bindings/shop/e/amq.topic/q/orders.hawser-migration', {}],
        ['parameters/shovel/shop/orders.hawser-migration.out', { value: TAP }],
      ],
      [
        'Shovel shop orders.hawser-migration.out',
        'Binding shop amq.topic -> orders.hawser-migration',
        'Queue shop orders.hawser-migration',
      ],
    ],
  ])('%s', async (_, writes, expected) => {
    const site = await audited([inShop('Queue', 'orders', { updateStrategy: 'Migrate' })]);
    expect(await listedAfter(site, writes)).toEqual(expected);
  });

  it('the name guest, once that user is not as the broker made it', async () => {
    const site = await audited();
    await listedAfter(site, [
      ['users/hawser', ADMINISTRATOR],
      ['permissions/shop/hawser', ALL],
    ]);
    await site.bed.apply(login('default', 'hawser', ADMINISTRATOR.password));
    expect(await listedAfter(site, [])).toEqual([]);
    expect(await listedAfter(site, [['users/guest', ADMINISTRATOR]])).toContain('User guest');
  });

  it("a tenant's shovel that names a queue in another's vhost", async () => {
    const annotations = {
      'rabbitmq.com/topology-allowed-namespaces': '*',
      'hawser.dev/tenant-scope': '{namespace}',
    };
    const site = await audited([{ ...CONNECTION, metadata: { ...CONNECTION.metadata, annotations } }]);
    const rabbitmqClusterReference = { connectionSecret: { name: 'rabbitmq' }, namespace: 'default' };
    const uris = { srcUri: 'amqp://nobody:wrong@localhost/%2F', destUri: 'amqp:///shop' };
    const spec = { uriSecret: { name: 'uris' }, srcQueue: 'tap', destQueue: 'own', rabbitmqClusterReference };
    await site.bed.apply(
      secret('uris', uris, { namespace: 'shop' }),
      inShop('Shovel', 'move', spec, { namespace: 'shop' }),
    );
    const queues = ['%2F/tap', 'shop/own'].map((path) => [`queues/${path}`, { durable: true }]);
    expect(await listedAfter(site, queues)).toEqual(['Queue / tap']);
    expect(site.read('parameters/shovel/shop/move')).toBeDefined();
  });
});

describe("a vendor's own is not listed", () => {
  it("where the nodes are the cluster operator's", async () => {
    const site = await audited();
    const body = JSON.stringify([{ name: 'rabbit@main-server-0.main-nodes.messaging', running: true }]);
    site.bed.intercept = async ({ path }, deliver) =>
      path.startsWith('/api/nodes?') ? { status: 200, headers: {}, body } : deliver();
    await site.bed.advance(60_000);
    const naming = (value) => ['global-parameters/cluster_name', { value }];
    expect(await listedAfter(site, [[`users/${DEFAULT_USER}`, ADMINISTRATOR], naming('main')])).toEqual([]);
    expect(await listedAfter(site, [naming('other')])).toEqual(['GlobalParameter cluster_name']);
  });

  it.each(['amazonaws.com', 'on.aws'])('at an address of Amazon MQ under %s', async (domain) => {
    const site = await audited();
    const address = `https://b-1.mq.eu-west-1.${domain}`;
    site.bed.upstreams[address] = site.broker;
    await site.bed.apply(login('default', 'guest', 'guest', address));
    const writes = [
      [`users/${AMAZONS_USER}`, { tags: 'monitoring', password: 'theirs' }],
      ['policies/shop/AWS-DEFAULT-X', CAP],
      ['queues/shop/tap', { durable: true }],
    ];
    expect(await listedAfter(site, writes)).toEqual(['Queue shop tap']);
  });
});

it('an audit says which of its vhosts it does not find', async () => {
  const { bed, condition } = await audited([], anAudit({ vhosts: ['shop', 'shpo'] }));
  expect(condition('Ready').message).toBe('The audit finds no vhost "shpo"');
  await bed.apply(named('Vhost', 'shpo'));
  await bed.advance(ROUND);
  expect(condition('Ready').message).toBeUndefined();
});
