import { createHash } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { NoAnswer } from '../../../../src/io/http/transport.ts';
import { annotated, conditionOf, decoded, edited, manifest, named, secret } from '../manifests.ts';
import { ADDRESS, ownedBy, setUp } from '../setup.ts';

const generating = manifest('User', 'app', { tags: ['management'] });
const importing = edited(generating, { importCredentialsSecret: { name: 'login' } });
const GENERATED = secret('app-user-credentials');
const login = (data) => secret('login', data);
const ALICE = { username: 'alice', password: 'first-password' };

const permission = (spec = { userReference: { name: 'app' } }, name = 'p') =>
  manifest('Permission', name, { vhost: '/', permissions: { read: '.*' }, ...spec });
const topicPermission = (exchange, spec = { userReference: { name: 'app' } }) =>
  manifest('TopicPermission', exchange || 'empty', {
    vhost: '/',
    permissions: { exchange, read: 'a' },
    ...spec,
  });

it('names the user and the permission that it leaves', async () => {
  const { rig, converge } = setUp();
  const [login, grant] = [
    manifest('User', 'u', { importCredentialsSecret: { name: 'ann' } }),
    manifest('Permission', 'p', { vhost: '/', user: 'ann', permissions: {} }),
  ].map((object) => annotated(object, 'deletion-policy', 'retain'));
  await converge(secret('ann', { username: 'ann', password: 'her-password' }), login, grant);
  await rig.delete(login, grant);
  expect([login, grant].flatMap((object) => rig.cluster.events(object))).toMatchObject([
    { reason: 'Retained', message: expect.stringContaining('The user "ann" is left') },
    {
      reason: 'Retained',
      message: expect.stringContaining('The permission of user "ann" in vhost "/" is left'),
    },
  ]);
});

describe('generated credentials', () => {
  it('reach the broker only as a hash, and never change', async () => {
    const { rig, broker, logsIn, statusOf } = setUp();
    await rig.apply(generating);
    const stored = rig.cluster.get(GENERATED);
    const { username, password } = decoded(stored);
    expect(`${username} ${password}`).toMatch(/^[\w-]{32} [\w-]{32}$/);
    expect(stored.metadata.ownerReferences).toEqual(ownedBy(rig.cluster.get(generating)));
    expect(stored.metadata.labels).toEqual({ 'rabbitmq.com/topology-operator': 'true' });
    expect(statusOf(generating)).toMatchObject({ username, credentials: { name: 'app-user-credentials' } });
    expect(conditionOf(rig.cluster.get(generating), 'PasswordSynced').status).toBe('True');

    await rig.apply(edited(generating, { tags: ['monitoring', 'mine'] }));
    expect(logsIn(username, password)).toBe(true);
    expect(rig.cluster.get(GENERATED)).toEqual(stored);
    expect(JSON.stringify([broker.writes, rig.logs, rig.cluster.get(generating)])).not.toContain(password);
  });

  it('are made once though two calls overlap', async () => {
    const { rig, read, logsIn } = setUp();
    rig.cluster.apply(generating);
    const call = await rig.driver.prepare(generating);
    await Promise.all([rig.driver.send(call), rig.driver.send(call)]);
    await rig.settle();
    await rig.driver.send(call);
    const { username, password } = decoded(rig.cluster.get(GENERATED));
    expect([read('users').length, logsIn(username, password)]).toEqual([2, true]);
  });

  it('keep their username when the Secret is lost', async () => {
    const { rig, logsIn } = setUp();
    await rig.apply(generating);
    const before = decoded(rig.cluster.get(GENERATED));
    await rig.delete(GENERATED);
    const after = decoded(rig.cluster.get(GENERATED));
    expect([logsIn(before.username, after.password), logsIn(before.username, before.password)]).toEqual([
      true,
      false,
    ]);
  });

  it('come from a Secret of that name that was there first', async () => {
    const { rig, logsIn } = setUp();
    await rig.apply(secret(GENERATED.metadata.name, ALICE), generating);
    expect(logsIn('alice', 'first-password')).toBe(true);
    await rig.delete(generating);
    expect([rig.cluster.find(GENERATED), logsIn('alice', 'first-password')]).toEqual([undefined, false]);
  });

  it('outlive a retained User, as do its permissions', async () => {
    const { rig, logsIn, read, converge, state } = setUp();
    await converge(generating, permission());
    await rig.apply(annotated(generating, 'deletion-policy', 'retain'));
    expect(rig.cluster.get(GENERATED).metadata.ownerReferences).toBeUndefined();
    await rig.delete(generating);
    const { username, password } = decoded(rig.cluster.get(GENERATED));
    expect([state(permission()), logsIn(username, password)]).toEqual(['Gone', true]);
    expect(read(`permissions/%2F/${username}`)).toBeDefined();
  });
});

describe('imported credentials', () => {
  it('may come after the User, and take effect as soon as they change', async () => {
    const { rig, state, statusOf, logsIn } = setUp();
    await rig.apply(importing);
    expect([state(importing), statusOf(importing).username]).toEqual([
      'SecretNotFound: Waiting for Secret default/login',
      '',
    ]);
    await rig.apply(login(ALICE));
    await rig.apply(login({ ...ALICE, password: 'second-password' }));
    expect([logsIn('alice', 'first-password'), logsIn('alice', 'second-password')]).toEqual([false, true]);
    expect(rig.cluster.find(GENERATED)).toBeUndefined();
  });

  it('are checked against a stored hash without a write, and restored when it changes', async () => {
    const { rig, broker, writes, logsIn } = setUp();
    broker.api('PUT', 'users/alice', { tags: 'management', password: ALICE.password });
    await rig.apply(login(ALICE), importing);
    expect(writes()).toEqual([]);
    broker.api('PUT', 'users/alice', { tags: 'management', password: 'by hand' });
    await rig.advance();
    expect(logsIn('alice', ALICE.password)).toBe(true);
  });

  it('under report leave a changed password through an edit, yet still rotate', async () => {
    const { rig, broker, logsIn, statusOf } = setUp();
    const reporting = annotated(importing, 'drift-policy', 'report');
    await rig.apply(login(ALICE), reporting);
    broker.api('PUT', 'users/alice', { tags: 'management', password: 'by hand' });
    await rig.apply(edited(reporting, { tags: ['monitoring'] }));
    expect([statusOf(importing).drift, logsIn('alice', 'by hand')]).toEqual([
      [{ path: 'credentials.password' }],
      true,
    ]);
    expect(conditionOf(rig.cluster.get(importing), 'PasswordSynced').status).toBe('False');
    await rig.apply(login({ ...ALICE, password: 'rotated' }));
    expect(logsIn('alice', 'rotated')).toBe(true);
  });

  it('may be a hash, and an empty one allows no password', async () => {
    const { rig, logsIn, read, writes } = setUp();
    const salt = Buffer.from('salt');
    const hash = Buffer.concat([salt, createHash('sha512').update('salthashed').digest()]).toString('base64');
    await rig.apply(login({ username: 'alice', passwordHash: hash }), importing);
    expect([logsIn('alice', 'hashed'), logsIn('alice', ALICE.password)]).toEqual([true, false]);
    await rig.apply(login({ username: 'alice', passwordHash: '' }));
    expect(read('users/alice').password_hash).toBe('');
    writes();
    await rig.advance();
    expect(writes()).toEqual([]);
  });

  it('may be a username alone, whose generated password outlasts a rename', async () => {
    const { rig, logsIn } = setUp();
    await rig.apply(login({ username: 'alice' }), importing);
    const { password } = decoded(rig.cluster.get(GENERATED));
    expect(logsIn('alice', password)).toBe(true);
    await rig.apply(login({ username: 'bob' }));
    expect(decoded(rig.cluster.get(GENERATED))).toEqual({ username: 'bob', password });
    expect([logsIn('alice', password), logsIn('bob', password)]).toEqual([false, true]);
  });

  it.each([{ password: 'only' }, { ...ALICE, username: '..' }])('%j are refused', async (data) => {
    const { rig, state, writes } = setUp();
    await rig.apply(login(data), importing);
    expect(state(importing)).toMatch(/^InvalidSecret: .*Secret default\/login/);
    expect(writes()).toEqual([]);
  });
});

describe('a User', () => {
  it('sets and removes limits', async () => {
    const { rig, read } = setUp();
    await rig.apply(login(ALICE), edited(importing, { limits: { connections: 0, channels: 7 } }));
    expect(read('users/alice').limits).toEqual({ 'max-connections': 0, 'max-channels': 7 });
    await rig.apply(importing);
    expect(read('users/alice').limits).toEqual({});
  });

  it.each(['correct', 'report', 'block'])(
    'renamed under %s keeps its permissions and leaves no old login',
    async (policy) => {
      const { rig, read, converge, reasons } = setUp();
      const objects = [importing, permission(), topicPermission('amq.topic')];
      await converge(login(ALICE), ...objects.map((one) => annotated(one, 'drift-policy', policy)));
      await converge(login({ ...ALICE, username: 'bob' }));
      expect(read('users?columns=name')).toEqual([{ name: 'guest' }, { name: 'bob' }]);
      expect(read('permissions/%2F/bob').read).toBe('.*');
      expect(read('topic-permissions/%2F/bob')).toHaveLength(1);
      expect(objects.flatMap(reasons)).toEqual(['Renamed']);
      await rig.delete(importing);
      expect(read('users')).toHaveLength(1);
    },
  );

  it('does not delete its new login on a call with the old Secret', async () => {
    const { rig, logsIn, converge } = setUp();
    await rig.apply(login(ALICE), importing);
    const { related } = (await rig.driver.prepare(importing)).body;
    await converge(login({ ...ALICE, username: 'bob' }));
    for (let calls = 0; calls < 4; calls++) {
      const call = await rig.driver.prepare(importing);
      rig.driver.commit(call, await rig.driver.send({ ...call, body: { ...call.body, related } }));
      expect(logsIn('bob', ALICE.password)).toBe(true);
    }
  });

  it("copied with its annotations does not take the original's user for its former one", async () => {
    const { rig, read, converge } = setUp();
    await rig.apply(login(ALICE), importing);
    const { annotations } = rig.cluster.get(importing).metadata;
    await rig.apply(annotated(importing, 'deletion-policy', 'retain'));
    await rig.delete(importing);
    const copy = manifest('User', 'copy', { importCredentialsSecret: { name: 'other' } }, { annotations });
    await converge(secret('other', { username: 'bob', password: 'other-password' }), copy);
    expect(read('users')).toHaveLength(3);
  });

  it("that names another's user neither changes nor deletes it", async () => {
    const { rig, state, logsIn, converge } = setUp();
    const second = manifest('User', 'second', { importCredentialsSecret: { name: 'other' } });
    await converge(login(ALICE), importing);
    await converge(secret('other', { username: 'alice', password: 'other-password' }), second);
    expect(state(second)).toMatch(/^NamedTwice/);
    await converge(secret('other', { username: 'carol', password: 'other-password' }));
    expect(state(second)).toBe('Ready');
    await rig.delete(second);
    expect(logsIn('alice', ALICE.password)).toBe(true);
  });

  it('whose create went unanswered leaves no login behind, though it is deleted during that outage', async () => {
    const { rig, state, logsIn } = setUp();
    let isDown = false;
    rig.intercept = async (request, deliver) => {
      if (request.origin !== ADDRESS) return deliver();
      const reply = isDown ? undefined : await deliver();
      isDown ||= request.method === 'PUT';
      if (isDown) throw new NoAnswer('broke off the connection');
      return reply;
    };
    await rig.apply(login(ALICE), importing);
    await rig.delete(importing);
    expect(state(importing)).toMatch(/^Unreachable/);
    expect(logsIn(ALICE.username, ALICE.password)).toBe(true);

    rig.intercept = (_, deliver) => deliver();
    await rig.advance();
    expect([state(importing), logsIn(ALICE.username, ALICE.password)]).toEqual(['Gone', false]);
  });

  it('is deleted after its Secret', async () => {
    const { rig, read } = setUp();
    await rig.apply(login(ALICE), importing);
    await rig.delete(login(), importing);
    expect(read('users/alice')).toBeUndefined();
  });

  it('never deletes the login that manages the broker', async () => {
    const { rig, state, logsIn } = setUp();
    const administrator = edited(importing, {
      tags: ['administrator'],
      importCredentialsSecret: { name: 'rabbitmq' },
    });
    await rig.apply(administrator);
    await rig.delete(administrator);
    expect([state(administrator), logsIn('guest', 'guest')]).toEqual(['Gone', true]);
  });
});

describe('a User taken over from before v1.20', () => {
  function takeOver(imported, status = { username: 'alice' }) {
    const test = setUp();
    const user = test.inherit(imported ? importing : generating, {
      credentials: { name: 'app-user-credentials' },
      ...status,
    });
    if (imported) test.rig.cluster.apply(login(imported));
    const copy = test.rig.cluster.apply(
      secret('app-user-credentials', ALICE, { ownerReferences: ownedBy(user) }),
    );
    test.broker.api('PUT', 'users/alice', { tags: 'management', password: ALICE.password });
    return { ...test, copy };
  }

  it.each([
    ['no import', undefined, 'app-user-credentials'],
    ['an import that agrees', ALICE, 'login'],
    ['a username-only import', { username: 'alice' }, 'app-user-credentials'],
    ['an import with another password', { ...ALICE, password: 'ignored' }, 'app-user-credentials'],
    ['an import with another name', { username: 'ignored' }, 'app-user-credentials'],
  ])('with %s changes neither the broker nor the Secret', async (_name, imported, inUse) => {
    const { rig, state, statusOf, writes, copy } = takeOver(imported);
    await rig.advance(120_000);
    expect([state(generating), statusOf(generating).credentials.name, ...writes()]).toEqual(['Ready', inUse]);
    expect(rig.cluster.get(GENERATED)).toEqual(copy);
  });

  it('says that it passes over an import that disagrees, until the copy is deleted', async () => {
    const { rig, logsIn } = takeOver({ ...ALICE, password: 'imported' });
    await rig.settle();
    expect(conditionOf(rig.cluster.get(importing), 'Ready').message).toMatch(/^Secret login is not used/);
    await rig.delete(GENERATED);
    expect(logsIn('alice', 'imported')).toBe(true);
  });

  it('that has no status.username and is already being deleted deletes its user', async () => {
    const { rig, read, state } = takeOver(undefined, {});
    await rig.delete(generating);
    expect([state(generating), read('users/alice')]).toEqual(['Gone', undefined]);
  });
});

describe('permissions', () => {
  it('name what they wait for', async () => {
    const { rig, state } = setUp();
    const [byName, byReference] = [permission({ user: 'alice', vhost: 'shop' }, 'by-name'), permission()];
    await rig.apply(byName, byReference);
    expect(state(byName)).toBe('WaitingForDependency: Waiting for vhost "shop" and user "alice"');
    expect(state(byReference)).toBe('WaitingForDependency: Waiting for User default/app');
    await rig.apply(login(ALICE), importing, named('Vhost', 'shop'));
    await rig.advance(2000);
    expect([state(byName), state(byReference)]).toEqual(['Ready', 'Ready']);
  });

  it('send absent patterns as empty, follow edits, and go with the User that they refer to', async () => {
    const { rig, read, converge, state } = setUp();
    await converge(login(ALICE), importing, permission());
    expect(read('permissions/%2F/alice')).toMatchObject({ configure: '', write: '', read: '.*' });
    await rig.apply(edited(permission(), { permissions: { write: 'w' } }));
    expect(read('permissions/%2F/alice')).toMatchObject({ configure: '', write: 'w', read: '' });
    await rig.delete(importing);
    expect(state(permission())).toBe('Gone');
  });

  it('by name and by reference are recognised as one', async () => {
    const { rig, read, converge } = setUp();
    await converge(login(ALICE), importing, permission(), permission({ user: 'alice' }, 'twin'));
    await rig.delete(permission());
    expect(read('permissions/%2F/alice')).toBeDefined();
  });

  it("on one topic exchange leave the user's others alone", async () => {
    const { rig, read, state } = setUp();
    const [a, b, dot, empty] = ['a', 'b', '.', ''].map((exchange) =>
      topicPermission(exchange, { user: 'guest' }),
    );
    dot.metadata.name = 'dot';
    await rig.apply(a, b, dot, empty);
    expect(state(dot)).toMatch(/^InvalidSpec: spec.permissions.exchange/);
    await rig.delete(a, dot, empty);
    expect(read('topic-permissions/%2F/guest')).toMatchObject([{ exchange: 'b', write: '', read: 'a' }]);
    expect([state(dot), state(empty)]).toEqual(['Gone', 'Gone']);
  });
});
