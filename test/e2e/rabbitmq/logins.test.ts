import { createHash } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { rabbitmq } from '../../../src/providers/rabbitmq/index.ts';
import { Rig } from '../../../src/sandbox/rig.ts';
import { edited, manifest, named, secret, stateOf } from '../../providers/rabbitmq/manifests.ts';
import { BROKER_NEEDS, startBroker } from '../../support/broker.ts';
import { lacks } from '../../support/needs.ts';
import { using } from './support.ts';

const ALL = { configure: '.*', write: '.*', read: '.*' };
const DEFAULT_LIMITS = {
  'default_limits.vhosts.1.pattern': '^shop',
  'default_limits.vhosts.1.max_queues': 50,
};
const userIn = (name, tags) => manifest('User', name, { tags, importCredentialsSecret: { name } });

describe.skipIf(lacks(...BROKER_NEEDS))('users and limits on a real broker', () => {
  let broker, read, logsIn;
  beforeAll(async () => {
    broker = await startBroker({ settings: DEFAULT_LIMITS });
    ({ read, logsIn } = using(broker));
  });
  afterAll(() => broker?.stop());

  /** Kubernetes and Metacontroller are simulated, so that minutes can pass at once. */
  function connect(login = { username: 'guest', password: 'guest' }) {
    const rig = new Rig({ providers: [rabbitmq] });
    const writes = [];
    rig.intercept = async ({ origin, path, method, headers, body }, deliver) => {
      if (origin !== broker.url) return deliver();
      if (method !== 'GET') writes.push(`${method} ${path}`);
      const reply = await fetch(origin + path, { method, headers, body: body || undefined });
      return { status: reply.status, headers: Object.fromEntries(reply.headers), body: await reply.text() };
    };
    rig.cluster.apply(secret('rabbitmq', { uri: broker.url, ...login }));
    return { rig, writes, state: (ref) => stateOf(rig.cluster.get(ref)) };
  }

  it.each(['md5', 'sha256', 'sha512'])('a %s hash logs in with no algorithm stated', async (username) => {
    const digest = createHash(username).update('saltpw').digest();
    const passwordHash = Buffer.concat([Buffer.from('salt'), digest]).toString('base64');
    await connect().rig.apply(secret(username, { username, passwordHash }), userIn(username, ['management']));
    expect(await logsIn({ username, password: 'pw' })).toBe(true);
  });

  it('tags that are not ASCII are written once', async () => {
    const { rig, writes, state } = connect();
    const user = userIn('tagged', ['é', '日本', 'voilà']);
    await rig.apply(secret('tagged', { username: 'tagged', password: 'a-password' }), user);
    await rig.advance(180_000);
    expect([state(user), ...writes]).toEqual(['Ready', 'PUT /api/users/tagged']);
  });

  it("a vhost keeps the broker's default limit, and loses one that is taken out", async () => {
    const { rig, state } = connect();
    const vhost = named('Vhost', 'shop');
    await rig.apply(edited(vhost, { limits: { connections: 5 } }));
    await rig.apply(vhost);
    await rig.advance(120_000);
    expect([state(vhost), (await read('vhost-limits/shop'))[0].value]).toEqual([
      'Ready',
      { 'max-queues': 50 },
    ]);
  });

  it('a protected user is left, and its object goes', async () => {
    await broker.api('PUT', 'users/vendor', { tags: 'protected', password: 'theirs' });
    const { rig, writes, state } = connect();
    await rig.apply(secret('vendor', { username: 'vendor', password: 'rotated' }), userIn('vendor'));
    expect(state(userIn('vendor'))).toMatch(/^UserProtected/);
    await rig.delete(userIn('vendor'));
    expect([rig.cluster.find(userIn('vendor')), ...writes]).toEqual([undefined]);
  });

  it("Hawser's own login keeps its access, and is rotated on the broker first", async () => {
    await broker.api('PUT', 'users/hawser', { tags: 'administrator', password: 'first-one' });
    await broker.api('PUT', 'permissions/%2F/hawser', ALL);
    const { rig, state } = connect({ username: 'hawser', password: 'first-one' });
    const permission = manifest('Permission', 'own', {
      vhost: '/',
      user: 'hawser',
      permissions: { read: '.*' },
    });
    const queue = named('Queue', 'needed');
    await rig.apply(userIn('rabbitmq'), permission, queue);
    expect([userIn('rabbitmq'), permission, queue].map((one) => state(one).split(':')[0])).toEqual([
      'WouldLockOut',
      'WouldLockOut',
      'Ready',
    ]);

    const own = userIn('rabbitmq', ['administrator']);
    await rig.apply(own, secret('rabbitmq', { uri: broker.url, username: 'hawser', password: 'second-one' }));
    expect(state(own)).toMatch(/^LoginRefused: .*change_password/);
    await broker.api('PUT', 'users/hawser', { tags: 'administrator', password: 'second-one' });
    await rig.advance();
    expect(state(own)).toBe('Ready');
  });
});
