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

it('a User whose record of names is damaged stalls, since it could leave a login behind', async () => {
  const { bed, state, converge } = setUp();
  await converge(login(ALICE), importing);
  const { uid } = bed.cluster.get(importing).metadata;
  const memory = JSON.stringify({ version: 1, uid, facts: { usernames: 'alice' } });
  bed.cluster.patch(importing, { metadata: { annotations: { 'state.hawser.dev/memory': memory } } });
  await bed.settle();
  expect(state(importing)).toMatch(/^UnreadableMemory/);
});

const permission = (spec = { userReference: { name: 'app' } }, name = 'p') =>
  manifest('Permission', name, { vhost: '/', permissions: { read: '.*' }, ...spec });
const topicPermission = (exchange, spec = { userReference: { name: 'app' } }) =>
  manifest('TopicPermission', exchange || 'empty', {
    vhost: '/',
    permissions: { exchange, read: 'a' },
    ...spec,
  });

it('names the user and the permission that it leaves', async () => {
  const { bed, converge } = setUp();
  const [login, grant] = [
    manifest('User', 'u', { importCredentialsSecret: { name: 'ann' } }),
    manifest('Permission', 'p', { vhost: '/', user: 'ann', permissions: {} }),
  ].map((object) => annotated(object, 'deletion-policy', 'retain'));
  await converge(secret('ann', { username: 'ann', password: 'her-password' }), login, grant);
  await bed.delete(login, grant);
  expect([login, grant].flatMap((object) => bed.cluster.events(object))).toMatchObject([
    { reason: 'Retained', message: expect.stringContaining('The user "ann" is left') },
    {
      reason: 'Retained',
      message: expect.stringContaining('The permission of user "ann" in vhost "/" is left'),
    },
  ]);
});

describe('generated credentials', () => {
  it('reach the broker only as a hash, and never change', async () => {
    const { bed, broker, logsIn, statusOf } = setUp();
    await bed.apply(generating);
    const stored = bed.cluster.get(GENERATED);
    const { username, password } = decoded(stored);
    expect(`${username} ${password}`).toMatch(/^[\w-]{32} [\w-]{32}$/);
    expect(stored.metadata.ownerReferences).toEqual(ownedBy(bed.cluster.get(generating)));
    expect(stored.metadata.labels).toEqual({ 'rabbitmq.com/topology-operator': 'true' });
    expect(statusOf(generating)).toMatchObject({ username, credentials: { name: 'app-user-credentials' } });
    expect(conditionOf(bed.cluster.get(generating), 'PasswordSynced').status).toBe('True');

    await bed.apply(edited(generating, { tags: ['monitoring', 'mine'] }));
    expect(logsIn(username, password)).toBe(true);
    expect(bed.cluster.get(GENERATED)).toEqual(stored);
    expect(JSON.stringify([broker.writes, bed.logs, bed.cluster.get(generating)])).not.toContain(password);
  });

  it('are made once though two calls overlap', async () => {
    const { bed, read, logsIn } = setUp();
    bed.cluster.apply(generating);
    const call = await bed.driver.prepare(generating);
    await Promise.all([bed.driver.send(call), bed.driver.send(call)]);
    await bed.settle();
    await bed.driver.send(call);
    const { username, password } = decoded(bed.cluster.get(GENERATED));
    expect([read('users').length, logsIn(username, password)]).toEqual([2, true]);
  });

  it('keep their username when the Secret is lost', async () => {
    const { bed, logsIn } = setUp();
    await bed.apply(generating);
    const before = decoded(bed.cluster.get(GENERATED));
    await bed.delete(GENERATED);
    const after = decoded(bed.cluster.get(GENERATED));
    expect([logsIn(before.username, after.password), logsIn(before.username, before.password)]).toEqual([
      true,
      false,
    ]);
  });

  it('come from a Secret of that name that was there first', async () => {
    const { bed, logsIn } = setUp();
    await bed.apply(secret(GENERATED.metadata.name, ALICE), generating);
    expect(logsIn('alice', 'first-password')).toBe(true);
    await bed.delete(generating);
    expect([bed.cluster.find(GENERATED), logsIn('alice', 'first-password')]).toEqual([undefined, false]);
  });

  it('outlive a retained User, as do its permissions', async () => {
    const { bed, logsIn, read, converge, state } = setUp();
    await converge(generating, permission());
    await bed.apply(annotated(generating, 'deletion-policy', 'retain'));
    expect(bed.cluster.get(GENERATED).metadata.ownerReferences).toBeUndefined();
    await bed.delete(generating);
    const { username, password } = decoded(bed.cluster.get(GENERATED));
    expect([state(permission()), logsIn(username, password)]).toEqual(['Gone', true]);
    expect(read(`permissions/%2F/${username}`)).toBeDefined();
  });
});

describe('imported credentials', () => {
  it('may come after the User, and take effect as soon as they change', async () => {
    const { bed, state, statusOf, logsIn } = setUp();
    await bed.apply(importing);
    expect([state(importing), statusOf(importing).username]).toEqual([
      'SecretNotFound: Waiting for Secret default/login',
      '',
    ]);
    await bed.apply(login(ALICE));
    await bed.apply(login({ ...ALICE, password: 'second-password' }));
    expect([logsIn('alice', 'first-password'), logsIn('alice', 'second-password')]).toEqual([false, true]);
    expect(bed.cluster.find(GENERATED)).toBeUndefined();
  });

  it('are checked against a stored hash without a write, and restored when it changes', async () => {
    const { bed, broker, writes, logsIn } = setUp();
    broker.api('PUT', 'users/alice', { tags: 'management', password: ALICE.password });
    await bed.apply(login(ALICE), importing);
    expect(writes()).toEqual([]);
    broker.api('PUT', 'users/alice', { tags: 'management', password: 'by hand' });
    await bed.advance();
    expect(logsIn('alice', ALICE.password)).toBe(true);
  });

  it('under report leave a changed password through an edit, yet still rotate', async () => {
    const { bed, broker, logsIn, statusOf } = setUp();
    const reporting = annotated(importing, 'drift-policy', 'report');
    await bed.apply(login(ALICE), reporting);
    broker.api('PUT', 'users/alice', { tags: 'management', password: 'by hand' });
    await bed.apply(edited(reporting, { tags: ['monitoring'] }));
    expect([statusOf(importing).drift, logsIn('alice', 'by hand')]).toEqual([
      [{ path: 'credentials.password' }],
      true,
    ]);
    expect(conditionOf(bed.cluster.get(importing), 'PasswordSynced').status).toBe('False');
    await bed.apply(login({ ...ALICE, password: 'rotated' }));
    expect(logsIn('alice', 'rotated')).toBe(true);
  });

  it('may be a hash, and an empty one allows no password', async () => {
    const { bed, logsIn, read, writes } = setUp();
    const salt = Buffer.from('salt');
    const hash = Buffer.concat([salt, createHash('sha512').update('salthashed').digest()]).toString('base64');
    await bed.apply(login({ username: 'alice', passwordHash: hash }), importing);
    expect([logsIn('alice', 'hashed'), logsIn('alice', ALICE.password)]).toEqual([true, false]);
    await bed.apply(login({ username: 'alice', passwordHash: '' }));
    expect(read('users/alice').password_hash).toBe('');
    writes();
    await bed.advance();
    expect(writes()).toEqual([]);
  });

  it('may be a username alone, whose generated password outlasts a rename', async () => {
    const { bed, logsIn } = setUp();
    await bed.apply(login({ username: 'alice' }), importing);
    const { password } = decoded(bed.cluster.get(GENERATED));
    expect(logsIn('alice', password)).toBe(true);
    await bed.apply(login({ username: 'bob' }));
    expect(decoded(bed.cluster.get(GENERATED))).toEqual({ username: 'bob', password });
    expect([logsIn('alice', password), logsIn('bob', password)]).toEqual([false, true]);
  });

  it.each([{ password: 'only' }, { ...ALICE, username: '..' }])('%j are refused', async (data) => {
    const { bed, state, writes } = setUp();
    await bed.apply(login(data), importing);
    expect(state(importing)).toMatch(/^InvalidSecret: .*Secret default\/login/);
    expect(writes()).toEqual([]);
  });
});

describe('a User', () => {
  it('sets and removes limits', async () => {
    const { bed, read } = setUp();
    await bed.apply(login(ALICE), edited(importing, { limits: { connections: 0, channels: 7 } }));
    expect(read('users/alice').limits).toEqual({ 'max-connections': 0, 'max-channels': 7 });
    await bed.apply(importing);
    expect(read('users/alice').limits).toEqual({});
  });

  it.each(['correct', 'report', 'block'])(
    'renamed under %s keeps its permissions and leaves no old login',
    async (policy) => {
      const { bed, read, converge, reasons } = setUp();
      const objects = [importing, permission(), topicPermission('amq.topic')];
      await converge(login(ALICE), ...objects.map((one) => annotated(one, 'drift-policy', policy)));
      await converge(login({ ...ALICE, username: 'bob' }));
      expect(read('users?columns=name')).toEqual([{ name: 'guest' }, { name: 'bob' }]);
      expect(read('permissions/%2F/bob').read).toBe('.*');
      expect(read('topic-permissions/%2F/bob')).toHaveLength(1);
      expect(objects.flatMap(reasons)).toEqual(['Renamed']);
      await bed.delete(importing);
      expect(read('users')).toHaveLength(1);
    },
  );

  it('does not delete its new login on a call with the old Secret', async () => {
    const { bed, logsIn, converge } = setUp();
    await bed.apply(login(ALICE), importing);
    const { related } = (await bed.driver.prepare(importing)).body;
    await converge(login({ ...ALICE, username: 'bob' }));
    for (let calls = 0; calls < 4; calls++) {
      const call = await bed.driver.prepare(importing);
      bed.driver.commit(call, await bed.driver.send({ ...call, body: { ...call.body, related } }));
      expect(logsIn('bob', ALICE.password)).toBe(true);
    }
  });

  it("copied with its annotations does not take the original's user for its former one", async () => {
    const { bed, read, converge } = setUp();
    await bed.apply(login(ALICE), importing);
    const { annotations } = bed.cluster.get(importing).metadata;
    await bed.apply(annotated(importing, 'deletion-policy', 'retain'));
    await bed.delete(importing);
    const copy = manifest('User', 'copy', { importCredentialsSecret: { name: 'other' } }, { annotations });
    await converge(secret('other', { username: 'bob', password: 'other-password' }), copy);
    expect(read('users')).toHaveLength(3);
  });

  it("that names another's user neither changes nor deletes it", async () => {
    const { bed, state, logsIn, converge } = setUp();
    const second = manifest('User', 'second', { importCredentialsSecret: { name: 'other' } });
    await converge(login(ALICE), importing);
    await converge(secret('other', { username: 'alice', password: 'other-password' }), second);
    expect(state(second)).toMatch(/^NamedTwice/);
    await converge(secret('other', { username: 'carol', password: 'other-password' }));
    expect(state(second)).toBe('Ready');
    await bed.delete(second);
    expect(logsIn('alice', ALICE.password)).toBe(true);
  });

  it('whose create went unanswered leaves no login behind, though it is deleted during that outage', async () => {
    const { bed, state, logsIn } = setUp();
    let isDown = false;
    bed.intercept = async (request, deliver) => {
      if (request.origin !== ADDRESS) return deliver();
      const reply = isDown ? undefined : await deliver();
      isDown ||= request.method === 'PUT';
      if (isDown) throw new NoAnswer('broke off the connection');
      return reply;
    };
    await bed.apply(login(ALICE), importing);
    await bed.delete(importing);
    expect(state(importing)).toMatch(/^Unreachable/);
    expect(logsIn(ALICE.username, ALICE.password)).toBe(true);

    bed.intercept = (_, deliver) => deliver();
    await bed.advance();
    expect([state(importing), logsIn(ALICE.username, ALICE.password)]).toEqual(['Gone', false]);
  });

  it('is deleted after its Secret', async () => {
    const { bed, read } = setUp();
    await bed.apply(login(ALICE), importing);
    await bed.delete(login(), importing);
    expect(read('users/alice')).toBeUndefined();
  });

  it('never deletes the login that manages the broker', async () => {
    const { bed, state, logsIn } = setUp();
    const administrator = edited(importing, {
      tags: ['administrator'],
      importCredentialsSecret: { name: 'rabbitmq' },
    });
    await bed.apply(administrator);
    await bed.delete(administrator);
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
    if (imported) test.bed.cluster.apply(login(imported));
    const copy = test.bed.cluster.apply(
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
    const { bed, state, statusOf, writes, copy } = takeOver(imported);
    await bed.advance(120_000);
    expect([state(generating), statusOf(generating).credentials.name, ...writes()]).toEqual(['Ready', inUse]);
    expect(bed.cluster.get(GENERATED)).toEqual(copy);
  });

  it('says that it passes over an import that disagrees, until the copy is deleted', async () => {
    const { bed, logsIn } = takeOver({ ...ALICE, password: 'imported' });
    await bed.settle();
    expect(conditionOf(bed.cluster.get(importing), 'Ready').message).toMatch(/^Secret login is not used/);
    await bed.delete(GENERATED);
    expect(logsIn('alice', 'imported')).toBe(true);
  });

  it('that has no status.username and is already being deleted deletes its user', async () => {
    const { bed, read, state } = takeOver(undefined, {});
    await bed.delete(generating);
    expect([state(generating), read('users/alice')]).toEqual(['Gone', undefined]);
  });
});

describe('permissions', () => {
  it('name what they wait for', async () => {
    const { bed, state } = setUp();
    const [byName, byReference] = [permission({ user: 'alice', vhost: 'shop' }, 'by-name'), permission()];
    await bed.apply(byName, byReference);
    expect(state(byName)).toBe('WaitingForDependency: Waiting for vhost "shop" and user "alice"');
    expect(state(byReference)).toBe('WaitingForDependency: Waiting for User default/app');
    await bed.apply(login(ALICE), importing, named('Vhost', 'shop'));
    await bed.advance(2000);
    expect([state(byName), state(byReference)]).toEqual(['Ready', 'Ready']);
  });

  it('send absent patterns as empty, follow edits, and go with the User that they refer to', async () => {
    const { bed, read, converge, state } = setUp();
    await converge(login(ALICE), importing, permission());
    expect(read('permissions/%2F/alice')).toMatchObject({ configure: '', write: '', read: '.*' });
    await bed.apply(edited(permission(), { permissions: { write: 'w' } }));
    expect(read('permissions/%2F/alice')).toMatchObject({ configure: '', write: 'w', read: '' });
    await bed.delete(importing);
    expect(state(permission())).toBe('Gone');
  });

  it('by name and by reference are recognised as one', async () => {
    const { bed, read, converge } = setUp();
    await converge(login(ALICE), importing, permission(), permission({ user: 'alice' }, 'twin'));
    await bed.delete(permission());
    expect(read('permissions/%2F/alice')).toBeDefined();
  });

  it("on one topic exchange leave the user's others alone", async () => {
    const { bed, read, state } = setUp();
    const [a, b, dot, empty] = ['a', 'b', '.', ''].map((exchange) =>
      topicPermission(exchange, { user: 'guest' }),
    );
    dot.metadata.name = 'dot';
    await bed.apply(a, b, dot, empty);
    expect(state(dot)).toMatch(/^InvalidSpec: spec.permissions.exchange/);
    await bed.delete(a, dot, empty);
    expect(read('topic-permissions/%2F/guest')).toMatchObject([{ exchange: 'b', write: '', read: 'a' }]);
    expect([state(dot), state(empty)]).toEqual(['Gone', 'Gone']);
  });
});
