import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { rabbitmq } from '../../../../src/providers/rabbitmq/index.ts';
import { CLUSTERS } from '../../../../src/providers/rabbitmq/resources.ts';
import { mergePatch } from '../../../../src/sandbox/kubernetes/merge-patch.ts';
import { readSettings } from '../../../../src/sdk/settings.ts';
import { plan } from '../../../commands/support.ts';
import { readManifests } from '../../../support/kube-api.ts';
import { ROOT } from '../../../support/needs.ts';
import { anAudit } from '../audit/manifests.ts';
import { annotated, decoded, edited, manifest, named, provisionedCluster, secret } from '../manifests.ts';
import { ADDRESS, CONNECTION, examples, setUp } from '../setup.ts';

const SCOPE = 'hawser.dev/tenant-scope';
const MEMORY = 'state.hawser.dev/memory';
const ALL = { configure: '.*', write: '.*', read: '.*' };

const example = (name) => readManifests(join(ROOT, `examples/shared-broker/${name}.yaml`));
const SHARED = mergePatch(example('platform')[0], { stringData: CONNECTION.stringData });
const scoped = (annotations) => mergePatch(SHARED, { metadata: { annotations } });

const of = (namespace, object) =>
  mergePatch(object, {
    metadata: { namespace },
    ...(object.spec && { spec: { rabbitmqClusterReference: { namespace: 'messaging' } } }),
  });
const shop = (object) => of('shop', object);

const login = (username) => secret('login', { username, password: 'a-password' });
const user = (spec) => manifest('User', 'app', { importCredentialsSecret: { name: 'login' }, ...spec });
const permission = (spec) => manifest('Permission', 'app', { vhost: 'shop', permissions: ALL, ...spec });
const uriSecret = { name: 'uris' };
const shovel = (srcUri, destUri = 'amqp:///shop') => [
  secret('uris', { srcUri, destUri }),
  named('Shovel', 'move', { vhost: 'shop', uriSecret, srcQueue: 'a', destQueue: 'b' }),
];
const federation = (uri) => [
  secret('uris', { uri }),
  named('Federation', 'up', { vhost: 'shop', uriSecret }),
];

/** A broker with a vhost and a user of each of two tenants, and an administrator whose name is in scope. */
function withSharedBroker(connection = SHARED) {
  const test = setUp();
  const { bed, broker } = test;
  bed.cluster.apply(connection);
  for (const tenant of ['shop', 'billing']) {
    broker.api('PUT', `vhosts/${tenant}`, {});
    broker.api('PUT', `users/${tenant}.old`, { tags: '', password: 'old-password' });
  }
  broker.api('PUT', 'users/shop.admin', { tags: 'administrator', password: 'admin-password' });
  test.writes();
  const requests = [];
  bed.intercept = (request, deliver) => {
    if (request.origin === ADDRESS) requests.push(`${request.method} ${request.path}`);
    return deliver();
  };
  const forge = (object, facts) => {
    const record = JSON.stringify({ version: 1, uid: bed.cluster.get(object).metadata.uid, facts });
    bed.cluster.patch(object, { metadata: { annotations: { [MEMORY]: record } } });
  };
  return { ...test, requests, forge };
}

describe('a tenant', () => {
  it('gets the example, with a generated name of its own, and can delete it again', async () => {
    const { bed, converge, state, read } = withSharedBroker();
    const objects = example('tenant');
    const planned = (await plan(bed, objects)).objects;
    expect(planned.map(({ action }) => action)).toEqual(['none', 'create', 'create', 'create']);
    await converge(...objects);
    expect(objects.map(state)).toEqual(objects.map(() => 'Ready'));
    const { username } = decoded(bed.cluster.get(shop(secret('checkout-user-credentials'))));
    expect(username).toMatch(/^shop\.[\w-]{32}$/);
    expect(read(`permissions/shop/${username}`)).toMatchObject({ read: '^orders$' });
    await bed.delete(...objects);
    await bed.advance();
    expect([read('vhosts/shop'), read(`users/${username}`)]).toEqual([undefined, undefined]);
  });

  it.each([
    ['a second vhost', [named('Vhost', 'shop.staging')]],
    ['a user of its own name', [login('shop'), user({ tags: ['management'] })]],
    ['a permission', [permission({ user: 'shop.old' })]],
    ['a super stream', [named('SuperStream', 'invoices', { vhost: 'shop' })]],
    ['a shovel inside its vhost', shovel('amqp:///shop')],
    ['a shovel that logs in elsewhere', shovel('amqps://me:secret@far:5671/billing?heartbeat=5')],
    ['an upstream set', [named('FederationUpstreamSet', 's', { vhost: 'shop', upstreams: [] })]],
    ['a federation without a path', federation('amqp://')],
  ])('may have %s', async (_, objects) => {
    const { converge, state, writes } = withSharedBroker();
    await converge(...objects.map(shop));
    expect(state(shop(objects.at(-1)))).toMatch(/^(Ready|LinkFailed)/);
    expect(writes()).not.toEqual([]);
  });

  it("may neither write nor delete an upstream set where that would restart another's links", async () => {
    const { bed, broker, converge, state, writes } = withSharedBroker();
    const set = shop(named('FederationUpstreamSet', 's', { vhost: 'shop', upstreams: [] }));
    await converge(set);
    broker.api('PUT', 'parameters/federation-upstream/billing/far', { value: { uri: 'amqp://far' } });
    writes();
    await converge(edited(set, { upstreams: [{ upstream: 'a' }] }));
    expect(state(set)).toMatch(/^OutOfScope: .*links of other vhosts/);
    await bed.delete(set);
    expect([state(set), writes()]).toEqual(['Gone', []]);
  });

  it.each(['guarded', 'delete'])('nor, under %s, the vhost that has such a set', async (policy) => {
    const { bed, broker, converge, state, writes } = withSharedBroker();
    const vhost = shop(annotated(named('Vhost', 'shop'), 'deletion-policy', policy));
    await converge(vhost);
    broker.api('PUT', 'parameters/federation-upstream-set/shop/s', { value: [] });
    broker.api('PUT', 'parameters/federation-upstream/billing/far', { value: { uri: 'amqp://far' } });
    writes();
    await bed.delete(vhost);
    await bed.advance();
    expect([state(vhost), writes()]).toEqual(['Gone', []]);
  });

  it.each([
    ['may not', 'up', /^OutOfScope: .*Use another name/, 0],
    ['may', 'other', /^Ready/, 1],
  ])(
    "%s write the upstream up if another's vhost has the upstream %s",
    async (_, name, expected, written) => {
      const { broker, converge, state, writes } = withSharedBroker();
      broker.api('PUT', `parameters/federation-upstream/billing/${name}`, { value: { uri: 'amqp://far' } });
      writes();
      const objects = federation('amqp://').map(shop);
      await converge(...objects);
      expect([state(objects[1]), writes().length]).toEqual([expect.stringMatching(expected), written]);
    },
  );

  const inBilling = examples()
    .filter(({ spec }) => spec?.vhost)
    .map((object) => [`a ${object.kind} in another's vhost`, [edited(object, { vhost: 'billing' })]]);

  it.each([
    ...inBilling,
    ["another's vhost", [named('Vhost', 'billing')]],
    ['a vhost whose name merely starts alike', [named('Vhost', 'shop-2')]],
    ['a queue in the default vhost', [named('Queue', 'q')]],
    ["a vhost's limit", [named('Vhost', 'shop', { limits: { queues: -1 } })]],
    ["a user's limit", [login('shop.app'), user({ limits: { channels: 5 } })]],
    ['an operator policy', [named('OperatorPolicy', 'p', { vhost: 'shop', pattern: '.', definition: {} })]],
    ['a schema replication', [manifest('SchemaReplication', 'r', { endpoints: 'a:1' })]],
    ['a global parameter', [named('GlobalParameter', 'shop', { value: 1 })]],
    ["another's user", [login('billing.old'), user()]],
    [
      "another's user by a generated Secret",
      [secret('app-user-credentials', login('billing.old').stringData), manifest('User', 'app')],
    ],
    ["another's user by adoption", [annotated(manifest('User', 'app'), 'adopt', 'billing.old')]],
    ['a tag', [login('shop.app'), user({ tags: ['policymaker'] })]],
    ['a tag behind a comma', [login('shop.app'), user({ tags: ['management,administrator'] })]],
    ["a permission for another's user", [permission({ user: 'billing.old' })]],
    ["a shovel from another's vhost", shovel('amqp:///billing')],
    ["a shovel to another's vhost", shovel('amqp:///shop', 'amqp:///%62illing')],
    ["a shovel whose second URI is another's", shovel('amqp:///shop, amqp:///billing')],
    ['a shovel without a path', shovel('amqp://')],
    ['a shovel with a login and no host', shovel('amqp://shop.old:x@/billing')],
    ["a shovel as another's user", shovel('amqp://guest@/shop')],
    ['a shovel that would log in as guest by default', shovel('amqp://localhost/billing')],
    ['a shovel with an empty username', shovel('amqp://:guest@localhost/billing')],
    ['a shovel that logs in as guest', shovel('amqp://gu%65st:guest@127.0.0.1/billing')],
    ['an anonymous shovel', shovel('amqp://me:x@localhost/billing?heartbeat=5&auth_mechanism=anonymous')],
    ['a shovel with a host in its query', shovel('amqp://?x@far/shop')],
    ['a shovel with a host in its fragment', shovel('amqp://#@far/shop')],
    ["a federation from another's vhost", federation('amqp:///billing')],
  ])('is refused %s, by plan too, and the broker hears nothing of its life', async (_, given) => {
    const { bed, converge, state, requests } = withSharedBroker();
    const objects = given.map(shop);
    const subject = objects.at(-1);
    expect((await plan(bed, objects)).objects).toMatchObject([{ reason: 'OutOfScope' }]);
    await converge(...objects);
    expect(state(subject)).toMatch(/^OutOfScope: .*tenant-scope of Secret messaging\/rabbitmq/);
    await bed.delete(subject);
    expect([state(subject), ...requests]).toEqual(['Gone']);
  });

  it.each([
    ['a user with another tag', '{namespace}.*', 'shop.admin'],
    ["the connection's own login", '*', 'guest'],
  ])('can neither change, grant nor delete %s', async (_, scope, username) => {
    const { bed, converge, state, writes, forge } = withSharedBroker(scoped({ [SCOPE]: `shop,${scope}` }));
    const objects = [user(), permission({ user: username })].map(shop);
    await converge(shop(login(username)), ...objects);
    for (const object of objects) {
      expect(state(object)).toMatch(/^OutOfScope/);
      forge(object, { usernames: [username], sent: true });
    }
    await bed.delete(...objects);
    expect([...objects.map(state), ...writes()]).toEqual(['Gone', 'Gone']);
  });

  it.each(['billing.old', 'shop.admin'])('cannot have %s deleted as a former name', async (victim) => {
    const { bed, converge, state, writes, forge } = withSharedBroker();
    await converge(shop(login('shop.app')), shop(user()));
    writes();
    forge(shop(user()), { usernames: [victim, 'shop.app'] });
    await bed.advance();
    expect(state(shop(user()))).toMatch(/^OutOfScope/);
    await bed.delete(shop(user()));
    expect([state(shop(user())), ...writes()]).toEqual(['Gone']);
  });

  it('cannot have a limit removed by remembering that it set it', async () => {
    const { bed, broker, converge, read, forge } = withSharedBroker();
    const vhost = shop(named('Vhost', 'shop'));
    broker.api('PUT', 'vhost-limits/shop/max-queues', { value: 5 });
    await converge(vhost);
    forge(vhost, { limits: ['queues'] });
    await bed.advance();
    expect(read('vhost-limits/shop')).toMatchObject([{ value: { 'max-queues': 5 } }]);
  });

  it('cannot grant to a name that its User has on another broker', async () => {
    const { inherit, converge, state, writes } = withSharedBroker();
    const grant = shop(permission({ userReference: { name: 'app' } }));
    inherit(annotated(shop(user()), 'paused', 'true'), { username: 'billing.old' });
    await converge(grant);
    expect([state(grant), ...writes()]).toEqual([expect.stringMatching(/^OutOfScope: .*billing\.old/)]);
  });

  it('cannot swap a Secret between the check and its use', async () => {
    const { bed, read } = withSharedBroker();
    const subject = shop(user());
    await bed.apply(subject);
    const call = await bed.driver.prepare(subject);
    bed.cluster.apply(shop(login('shop.app')));
    bed.intercept = (request, deliver) => {
      if (request.origin === ADDRESS) bed.cluster.apply(shop(login('billing.old')));
      return deliver();
    };
    const before = read('users/billing.old');
    await bed.driver.send(call);
    expect([read('users/billing.old'), read('users/shop.app')?.name]).toEqual([before, 'shop.app']);
  });

  it("has no say in another's vhost, even where it had before the scope was set", async () => {
    const { bed, converge, state, read } = withSharedBroker(scoped({ [SCOPE]: null }));
    const vhost = of('billing', named('Vhost', 'billing'));
    const [held, marking] = ['held', 'marking'].map((name) =>
      shop(named('Queue', name, { vhost: 'billing', deletionPolicy: 'retain' })),
    );
    await converge(vhost, held, marking);
    expect(state(held)).toBe('Ready');
    await converge(SHARED);
    await bed.delete(marking, vhost);
    await bed.advance();
    expect([state(vhost), read('vhosts/billing')]).toEqual(['Gone', undefined]);
  });

  it("holds the platform's Vhost with a queue of its own", async () => {
    const { bed, converge, state } = withSharedBroker();
    const vhost = of('messaging', named('Vhost', 'shop', { limits: { queues: 5 } }));
    await converge(vhost, shop(named('Queue', 'q', { vhost: 'shop' })));
    expect(state(vhost)).toBe('Ready');
    await bed.delete(vhost);
    expect(state(vhost)).toMatch(/^DeletionHeld: .*Queue shop\/q/);
  });

  it('deletes nothing from the moment in which the scope is set', async () => {
    const { bed, converge, writes } = withSharedBroker(scoped({ [SCOPE]: null }));
    const [first, second] = ['a', 'b'].map((name) => shop(named('Queue', name)));
    await converge(first, second);
    await bed.delete(first);
    await bed.apply(SHARED);
    writes();
    await bed.delete(second);
    expect(writes()).toEqual([]);
  });

  it('has its login revoked, though its last edit asked for a tag and was refused', async () => {
    const { bed, converge, state, read } = withSharedBroker();
    await converge(shop(login('shop.app')), shop(user()));
    await converge(shop(user({ tags: ['monitoring'] })));
    expect(state(shop(user()))).toMatch(/^OutOfScope/);
    await bed.delete(shop(user()));
    expect(read('users/shop.app')).toBeUndefined();
  });

  it('leaves what it made before the scope was set, with a warning', async () => {
    const { bed, converge, state, reasons, writes } = withSharedBroker(scoped({ [SCOPE]: null }));
    const queue = shop(named('Queue', 'q'));
    await converge(queue);
    await converge(SHARED);
    writes();
    await bed.delete(queue);
    expect([state(queue), ...writes()]).toEqual(['Gone']);
    expect(reasons(queue)).toContain('LeftOnBroker');
  });
});

it.each([
  ['is empty', { [SCOPE]: ' , ' }, /tenant-scope is empty/],
  ['has an unknown placeholder', { [SCOPE]: '{Namespace}' }, /tenant-scope has braces/],
  ['is misspelt', { [SCOPE]: null, 'hawser.dev/tenant-scopes': '*' }, /tenant-scopes is not known/],
  ...['rabbitmq.com/tenant-scope', 'tenant-scope', 'hawser.io/tenantScope'].map((key) => [
    `is written ${key}`,
    { [SCOPE]: null, [key]: '*' },
    new RegExp(`${key} is not known`),
  ]),
  [
    'has capitals',
    { [SCOPE]: null, 'Hawser.dev/tenant-scope': '*' },
    /Hawser.dev\/tenant-scope is not known/,
  ],
])('a scope that %s refuses other namespaces, and their deletions wait', async (_, annotations, message) => {
  const { bed, converge, state, read } = withSharedBroker();
  const [queue, own] = ['shop', 'messaging'].map((name) => of(name, named('Queue', name, { vhost: 'shop' })));
  await converge(queue);
  await converge(scoped(annotations), own);
  expect([state(queue), state(own)]).toEqual([expect.stringMatching(message), 'Ready']);
  await bed.delete(queue);
  expect(state(queue)).toMatch(/^OutOfScope/);
  await bed.delete(SHARED);
  await converge(SHARED);
  await bed.advance();
  expect([state(queue), read('queues/shop/shop')]).toEqual(['Gone', undefined]);
});

it('doctor names the objects that a scope refuses', async () => {
  const { bed } = withSharedBroker();
  for (const vhost of ['shop', 'billing']) bed.cluster.apply(shop(named('Queue', vhost, { vhost })));
  expect(await bed.run(rabbitmq.predecessor.examine(readSettings([])))).toMatchObject([
    { code: 'OutOfScope', message: expect.stringMatching(/: Queue shop\/billing$/) },
  ]);
});

it("a RabbitmqCluster's scope binds as a Secret's does", async () => {
  const { bed, broker, converge, state } = withSharedBroker();
  bed.upstreams['http://main.messaging.svc:15672'] = broker;
  bed.cluster.install(CLUSTERS);
  const parts = provisionedCluster('main', 'messaging', { annotations: SHARED.metadata.annotations });
  const queues = ['shop', 'billing'].map((vhost) =>
    shop(named('Queue', vhost, { vhost, rabbitmqClusterReference: { name: 'main' } })),
  );
  await converge(...Object.values(parts), ...queues);
  expect(queues.map(state)).toEqual(['Ready', expect.stringMatching(/^OutOfScope: .*RabbitmqCluster/)]);
});

it('a scope that matches nothing refuses every kind', async () => {
  const { bed, converge, state, requests } = withSharedBroker(scoped({ [SCOPE]: 'nothing' }));
  const objects = [...examples(), anAudit({ vhosts: ['shop'] })].map(shop);
  await converge(...objects);
  const states = bed.kinds.map(({ resource: { kind } }) => [
    kind,
    state(objects.find((one) => one.kind === kind)),
  ]);
  expect([...states.filter(([, one]) => !one.startsWith('OutOfScope')), ...requests]).toEqual([]);
});
