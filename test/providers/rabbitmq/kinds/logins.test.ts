import { createHash } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { NoAnswer } from '../../../../src/io/http/transport.ts';
import { annotated, conditionOf, decoded, edited, manifest, named, secret } from '../manifests.ts';
import { ADDRESS, setUp } from '../setup.ts';

const generating = manifest('User', 'app', { tags: ['management'] });
const importing = edited(generating, { importCredentialsSecret: { name: 'login' } });
const GENERATED = secret('app-user-credentials');
const MEMORY = 'state.hawser.dev/memory';
const login = (data) => secret('login', { username: 'alice', ...data });
const synced = (bed, user) => conditionOf(bed.cluster.get(user), 'PasswordSynced').status;

const hashOf = (password, algorithm = 'sha512') =>
  Buffer.concat([Buffer.from('salt'), createHash(algorithm).update(`salt${password}`).digest()]).toString(
    'base64',
  );

describe('a passwordHash', () => {
  it.each([
    ['SHA-256', { passwordHash: hashOf('pw', 'sha256') }],
    ['MD5', { passwordHash: hashOf('pw', 'md5') }],
    ['SHA-512 broken into lines', { passwordHash: hashOf('pw').replace(/.{76}/, '$&\n') + '\n' }],
    ['the password beside it', { passwordHash: hashOf('pw'), password: 'pw' }],
  ])('of %s logs in, and is sent once', async (_name, data) => {
    const { bed, logsIn, writes } = setUp();
    await bed.apply(login(data), importing);
    await bed.advance();
    expect([logsIn('alice', 'pw'), ...writes()]).toEqual([true, 'PUT users/alice']);
  });

  it.each([
    [{ passwordHash: 'plaintext123' }, /is not a salted/],
    [{ passwordHash: hashOf('pw', 'sha1') }, /is not a salted/],
    [{ passwordHash: hashOf('pw').replace('=', '') }, /is not a salted/],
    [{ passwordHash: hashOf('pw', 'sha256'), hashingAlgorithm: 'rabbit_password_hashing_sha512' }, /length/],
    [{ passwordHash: hashOf('old'), password: 'new' }, /password and passwordHash .* disagree/],
    [{ passwordHash: '', password: 'new' }, /password and passwordHash .* disagree/],
  ])('in %j stalls the User, whose login stays', async (data, why) => {
    const { bed, state, logsIn } = setUp();
    await bed.apply(login({ passwordHash: hashOf('old') }), importing);
    await bed.apply(login(data));
    expect(state(importing)).toMatch(/^InvalidSecret: /);
    expect(state(importing)).toMatch(why);
    expect([synced(bed, importing), logsIn('alice', 'old')]).toEqual(['Unknown', true]);
  });
});

describe("Hawser's own login", () => {
  const own = manifest('User', 'own', {
    tags: ['administrator'],
    importCredentialsSecret: { name: 'rabbitmq' },
  });
  const connection = (password) => secret('rabbitmq', { uri: ADDRESS, username: 'guest', password });

  it.each([[undefined], [['management']]])('keeps administrator under the tags %j', async (tags) => {
    const { bed, state, writes } = setUp();
    await bed.apply(edited(own, { tags }));
    expect(state(own)).toMatch(/^WouldLockOut: .*the tag administrator/);
    expect(writes()).toEqual([]);
  });

  it.each([{ password: 'rotated' }, { passwordHash: '' }])('is not given %j', async (data) => {
    const { bed, state, read, logsIn } = setUp();
    const user = edited(importing, { tags: ['administrator', 'mine'] });
    await bed.apply(login({ username: 'guest', ...data }), user);
    expect(state(user)).toMatch(/^WouldLockOut: .*another password/);
    expect([logsIn('guest', 'guest'), read('users/guest').tags]).toEqual([true, ['administrator', 'mine']]);
  });

  it('is rotated on the broker first, as the message says', async () => {
    const { bed, broker, state } = setUp();
    await bed.apply(own);
    await bed.apply(connection('rotated'));
    expect(state(own)).toMatch(/^LoginRefused: .*rabbitmqctl change_password/);
    expect(synced(bed, own)).toBe('Unknown');
    broker.api('PUT', 'users/guest', { tags: 'administrator', password: 'rotated' });
    await bed.advance();
    expect([state(own), synced(bed, own)]).toEqual(['Ready', 'True']);
  });

  const ALL = { configure: '.*', write: '.*', read: '.*' };
  const permission = (patterns) =>
    manifest('Permission', 'p', { vhost: '/', user: 'guest', permissions: { ...ALL, ...patterns } });
  const TOPOLOGY = [
    named('Queue', 'shop-orders'),
    manifest('Binding', 'b', {
      source: 'amq.topic',
      destination: 'shop-orders',
      destinationType: 'queue',
      routingKey: 'k',
    }),
  ];

  it.each([
    [{ configure: '' }, /configure on "shop-orders", which Queue default\/shop-orders needs/],
    [{ read: '^shop-' }, /read on "amq.topic", which Binding/],
    [{ write: '^amq' }, /write on "shop-orders", which Binding/],
  ])('keeps the rights that objects need against %j', async (patterns, why) => {
    const { converge, state, read } = setUp();
    await converge(...TOPOLOGY);
    await converge(permission(patterns));
    expect(state(permission())).toMatch(/^WouldLockOut/);
    expect(state(permission())).toMatch(why);
    expect(read('permissions/%2F/guest')).toMatchObject(ALL);
  });

  it('may give up the rights that no object needs', async () => {
    const { converge, state, read } = setUp();
    await converge(...TOPOLOGY);
    await converge(permission({ configure: '^shop-' }));
    expect([state(permission()), read('permissions/%2F/guest').configure]).toEqual(['Ready', '^shop-']);
  });

  it('judges a pattern that would take a backtracking engine for ever', async () => {
    const { converge, state } = setUp();
    await converge(named('Queue', 'long', { name: `${'a'.repeat(60)}!` }));
    await converge(permission({ configure: '^(a+)+$' }));
    expect(state(permission())).toMatch(/^WouldLockOut/);
    await converge(permission({ configure: '^{username}-' }));
    expect(state(permission())).toBe('Ready');
  });

  it('keeps the routing keys that its Bindings need', async () => {
    const { converge, state, read } = setUp();
    const topic = (keys) =>
      manifest('TopicPermission', 't', {
        vhost: '/',
        user: 'guest',
        permissions: { exchange: 'amq.topic', read: keys },
      });
    await converge(...TOPOLOGY);
    await converge(topic('^other$'));
    expect(state(topic())).toMatch(/^WouldLockOut: .*read on "k"/);
    expect(read('topic-permissions/%2F/guest')).toBeUndefined();
    await converge(topic('^k$'));
    expect(state(topic())).toBe('Ready');
  });
});

describe('a user that someone else made', () => {
  async function handMade(tags = 'monitoring') {
    const test = setUp();
    test.broker.api('PUT', 'users/alice', { tags, password: 'hand-made' });
    test.writes();
    return test;
  }

  it('gets no generated password, and outlives the User that asked for one', async () => {
    const { bed, state, writes } = await handMade();
    await bed.apply(login(), importing);
    expect(state(importing)).toMatch(/^UserExists: .*hawser.dev\/adopt=alice$/);
    expect(bed.cluster.find(GENERATED)).toBeUndefined();
    await bed.delete(importing);
    expect([state(importing), ...writes()]).toEqual(['Gone']);
  });

  it('gets none through a rename either', async () => {
    const { bed, state, logsIn } = await handMade();
    await bed.apply(login({ username: 'bob' }), importing);
    await bed.apply(login());
    expect(state(importing)).toMatch(/^UserExists/);
    await bed.delete(importing);
    expect(logsIn('alice', 'hand-made')).toBe(true);
  });

  it('gets one when that is asked for', async () => {
    const { bed, logsIn } = await handMade();
    await bed.apply(login(), annotated(importing, 'adopt', 'alice'));
    expect(logsIn('alice', decoded(bed.cluster.get(GENERATED)).password)).toBe(true);
  });

  it('and tagged protected is neither changed nor deleted', async () => {
    const { bed, state, writes, reasons } = await handMade('protected,management');
    await bed.apply(
      login({ password: 'hand-made' }),
      edited(importing, { tags: ['management', 'protected'] }),
    );
    expect(state(importing)).toBe('Ready');
    await bed.apply(login({ password: 'rotated' }));
    expect(state(importing)).toMatch(/^UserProtected: /);
    await bed.delete(importing);
    expect([state(importing), ...writes()]).toEqual(['Gone']);
    expect(reasons(importing)).toContain('LeftOnBroker');
  });
});

describe.each([
  { name: 'a generated login', user: generating },
  { name: 'a generated password', user: importing },
])('a User with $name, restored before its Secret', ({ user }) => {
  async function restored() {
    const test = setUp();
    const { bed } = test;
    await bed.apply(login(), annotated(user, 'deletion-policy', 'retain'));
    const saved = decoded(bed.cluster.get(GENERATED));
    const annotations = { [MEMORY]: bed.cluster.get(user).metadata.annotations[MEMORY] };
    await bed.delete(user, GENERATED);
    test.writes();
    await bed.apply({ ...user, metadata: { ...user.metadata, annotations } });
    await bed.advance(120_000);
    return { ...test, saved };
  }

  it('waits for it', async () => {
    const { bed, state, writes, saved } = await restored();
    expect(state(user)).toMatch(/^SecretNotFound: Waiting for Secret default\/app-user-credentials/);
    await bed.apply(secret(GENERATED.metadata.name, saved));
    expect([state(user), ...writes()]).toEqual(['Ready']);
  });

  it('gets a new password under its old name, as the message says', async () => {
    const { bed, state, saved, read, logsIn } = await restored();
    expect(state(user)).toContain(`${MEMORY}- hawser.dev/adopt=${saved.username}`);
    bed.cluster.patch(user, {
      metadata: { annotations: { [MEMORY]: null, 'hawser.dev/adopt': saved.username } },
    });
    await bed.settle();
    const { password } = decoded(bed.cluster.get(GENERATED));
    expect([state(user), read('users').length, logsIn(saved.username, password)]).toEqual(['Ready', 2, true]);
  });
});

it.each([
  { kind: 'Permission', permissions: { read: '.*' }, at: 'permissions/%2F/alice' },
  { kind: 'TopicPermission', permissions: { exchange: 'x', read: '.*' }, at: 'topic-permissions/%2F/alice' },
])('a $kind whose create went unanswered is revoked after the outage', async ({ kind, permissions, at }) => {
  const { bed, broker, state, read } = setUp();
  broker.api('PUT', 'users/alice', { tags: '', password: 'hand-made' });
  let isDown = false;
  bed.intercept = async (request, deliver) => {
    if (request.origin !== ADDRESS) return deliver();
    const reply = isDown ? undefined : await deliver();
    isDown ||= request.method === 'PUT';
    if (isDown) throw new NoAnswer('broke off the connection');
    return reply;
  };
  const grant = manifest(kind, 'p', { vhost: '/', user: 'alice', permissions });
  await bed.apply(grant);
  await bed.delete(grant);
  expect(state(grant)).toMatch(/^Unreachable/);
  expect(read(at)).toBeDefined();

  bed.intercept = (_, deliver) => deliver();
  await bed.advance();
  expect([state(grant), read(at)]).toEqual(['Gone', undefined]);
});

it('a tag that is not ASCII is written once', async () => {
  const { bed, state, writes, reasons } = setUp();
  await bed.apply(login({ password: 'pw' }), edited(importing, { tags: ['é', 'voilà', '日本'] }));
  await bed.advance(180_000);
  expect([state(importing), ...writes(), ...reasons(importing)]).toEqual(['Ready', 'PUT users/alice']);
});

it('an ignored password is left, and is not called synced', async () => {
  const { bed, broker, state, logsIn } = setUp();
  await bed.apply(login({ password: 'pw' }), importing);
  const ignoring = annotated(
    edited(importing, { tags: ['monitoring'] }),
    'ignore-drift',
    'credentials.password',
  );
  broker.api('PUT', 'users/alice', { tags: 'management', password: 'by hand' });
  await bed.apply(ignoring);
  expect([state(importing), synced(bed, importing), logsIn('alice', 'by hand')]).toEqual([
    'Ready',
    'Unknown',
    true,
  ]);
});
