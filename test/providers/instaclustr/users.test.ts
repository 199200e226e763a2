import { describe, expect, it } from 'vitest';
import { mergePatch } from '../../../src/sandbox/kubernetes/merge-patch.ts';
import { kafkaBody } from '../../sandbox/instaclustr/vendor.ts';
import {
  BOTH_WAYS,
  control,
  copyOf,
  formerly,
  kafka,
  kafkaUser,
  OLD_FINALIZER,
  openSearch,
  openSearchUser,
  scene,
  secret,
} from './scene.ts';

const refs = (...names) => ({ userRefs: names.map((name) => ({ name, namespace: 'default' })) });
const login = (username, password, metadata) => secret('checkout-login', { username, password }, metadata);
const passwords = (cluster) =>
  Object.fromEntries([...cluster.users].map(([name, { password }]) => [name, password]));
const USER_WRITE = /^(?!GET)\S+ \S+users/;

describe('a KafkaUser', () => {
  it('is created once on each cluster, rotated, renamed and removed', async () => {
    const { rig, vendor, running, wait, status, condition } = scene();
    const second = kafka(refs('checkout'), { name: 'second' });
    await running(kafka(refs('checkout', 'absent')), second, kafkaUser(), login('alice', 'first-password\n'));
    const clusters = vendor.clusters();
    await wait(10);
    expect(clusters.map(passwords)).toEqual([{ alice: 'first-password' }, { alice: 'first-password' }]);
    expect(vendor.sent(USER_WRITE)).toHaveLength(2);
    expect(status(kafkaUser()).clustersEvents).toEqual(
      Object.fromEntries(clusters.map(({ id }) => [id, 'created'])),
    );
    expect(status(kafka()).availableUsers).toEqual(refs('checkout').userRefs);
    expect([condition(kafka()).status, condition(kafka(), 'UsersReady').message]).toEqual([
      'True',
      'KafkaUser default/absent does not exist',
    ]);

    await rig.apply(login('alice', 'second-password'));
    expect(clusters.map(passwords)).toEqual([{ alice: 'second-password' }, { alice: 'second-password' }]);
    await rig.apply(login('bob', 'second-password'), kafka(refs(), { name: 'second' }));
    expect(clusters.map(passwords)).toEqual([{ bob: 'second-password' }, {}]);
    expect(
      JSON.stringify([rig.logs, rig.cluster.list().filter(({ kind }) => kind !== 'Secret')]),
    ).not.toMatch(/(first|second)-password/);
  });

  it("is not held up on one cluster by another's failure, nor does it hide it", async () => {
    const { rig, vendor, running, wait, message } = scene();
    await running(kafka(refs('checkout')), kafka(refs('checkout'), { name: 'second' }));
    const [broken, sound] = vendor.clusters().sort((a, b) => (a.id < b.id ? -1 : 1));
    const heal = vendor.fail(new RegExp(`^POST .*users.*${broken.id}`), 500);
    await rig.apply(kafkaUser(), login('alice', 'password'));
    expect([broken.users.size, sound.users.size, message(kafkaUser())]).toEqual([
      0,
      1,
      expect.stringContaining('500'),
    ]);
    heal();
    await wait();
    expect(broken.users.size).toBe(1);
  });

  it('survives a lost reply, and never sends a password from a stale snapshot', async () => {
    const { rig, vendor, running, reason } = scene();
    vendor.loseReply(USER_WRITE);
    const cluster = await running(kafka(refs('checkout')), kafkaUser(), login('alice', 'one'));
    rig.cluster.apply(login('alice', 'two'));
    const stale = await rig.driver.prepare(kafkaUser());
    rig.cluster.apply(login('alice', 'three'));
    await rig.driver.send(stale);
    expect(passwords(cluster)).toEqual({ alice: 'one' });
    await rig.settle();
    expect([passwords(cluster), reason(kafkaUser())]).toEqual([{ alice: 'three' }, 'InSync']);
  });

  it.each([
    ['correct', 1, 'InSync'],
    ['report', 0, 'Missing'],
  ])('that is deleted in the console is, under %s, there %i times', async (policy, count, expected) => {
    const { running, wait, reason } = scene();
    const cluster = await running(
      kafka(refs('checkout')),
      control(kafkaUser(), 'drift-policy', policy),
      login('alice', 'password'),
    );
    cluster.users.clear();
    await wait(7);
    expect([cluster.users.size, reason(kafkaUser())]).toEqual([count, expected]);
  });

  it('is held while a cluster lists it, and goes even without its Secret', async () => {
    const { rig, running, wait, reason } = scene();
    const cluster = await running(kafka(refs('checkout')), kafkaUser(), login('alice', 'password'));
    await rig.delete(kafkaUser(), login());
    expect([reason(kafkaUser()), cluster.users.size]).toEqual(['StillAttached', 1]);
    await rig.apply(kafka());
    await wait();
    expect([rig.cluster.find(kafkaUser()), cluster.users.size]).toEqual([undefined, 0]);
  });

  it('goes together with its cluster', async () => {
    const { rig, vendor, running, wait } = scene();
    await running(kafka(refs('checkout')), kafkaUser(), login('alice', 'password'));
    await rig.delete(kafka(), kafkaUser());
    await wait(2);
    expect([rig.cluster.find(kafkaUser()), vendor.sent(USER_WRITE).length]).toEqual([undefined, 1]);
  });

  it.each([
    ['adopts it', control(kafkaUser(), 'adopt', 'alice')],
    ['overrides it', kafkaUser({ overrideExistingUser: true })],
  ])("leaves a stranger's account alone until it %s", async (_, willing) => {
    const { rig, running, reason } = scene();
    const cluster = await running(kafka(refs('checkout')));
    cluster.users.set('alice', { password: 'theirs' });
    await rig.apply(kafkaUser(), login('alice', 'ours'));
    await rig.apply(kafka());
    await rig.apply(kafka(refs('checkout')));
    expect([reason(kafkaUser()), passwords(cluster)]).toEqual(['AdoptionRequired', { alice: 'theirs' }]);
    await rig.apply(willing);
    expect(passwords(cluster)).toEqual({ alice: 'ours' });
  });

  it('cannot be changed or deleted through a twin or a copy', async () => {
    const { rig, vendor, running, reason } = scene();
    const cluster = await running(kafka(refs('checkout', 'twin')), kafkaUser(), login('alice', 'password'));
    const twin = kafkaUser({ overrideExistingUser: true }, { name: 'twin' });
    const copy = copyOf(rig.cluster.get(kafkaUser()), { name: 'copy' });
    await rig.apply(twin, copy);
    expect(reason(twin)).toBe('NamedTwice');
    await rig.delete(twin, copy);
    expect([rig.cluster.find(twin), cluster.users.size, vendor.sent(USER_WRITE).length]).toEqual([
      undefined,
      1,
      1,
    ]);
  });

  it('keeps its password when a copy with another Secret is listed beside it', async () => {
    const { rig, running, wait, reason } = scene();
    const cluster = await running(kafka(refs('checkout', 'copy')), kafkaUser(), login('alice', 'password'));
    const copy = copyOf(rig.cluster.get(kafkaUser()), { name: 'copy' });
    copy.spec = kafkaUser({ secretRef: { name: 'other' } }).spec;
    await rig.apply(secret('other', { username: 'alice', password: 'another' }), copy);
    await wait();
    expect([reason(copy), cluster.users.get('alice').password]).toEqual(['NamedTwice', 'password']);
    await rig.apply(login('alice', 'rotated'));
    expect(cluster.users.get('alice').password).toBe('rotated');
  });

  it('crosses namespaces only with consent', async () => {
    const { rig, running, wait, reason } = scene();
    const user = kafkaUser({}, { namespace: 'team' });
    const cluster = await running(
      kafka({ userRefs: [{ name: 'checkout', namespace: 'team' }] }),
      user,
      login('alice', 'password'),
    );
    await rig.apply(control(user, 'allowed-namespaces', 'default'));
    expect([cluster.users.size, reason(user)]).toEqual([0, 'ReferenceNotAllowed']);
    await rig.apply(control(user, 'allowed-namespaces', 'other'));
    await rig.apply(control(login('alice', 'password'), 'allowed-namespaces', 'team'));
    await wait();
    expect(cluster.users.size).toBe(0);
    await rig.apply(control(user, 'allowed-namespaces', 'default'));
    expect(cluster.users.size).toBe(1);
  });
});

describe("the operator's KafkaUser", () => {
  const finalizer = `${OLD_FINALIZER}_default_checkout`;
  async function takeOver(username, password, remote, userRefs = refs('checkout')) {
    const world = scene();
    const cluster = world.vendor.existing(kafkaBody());
    for (const [name, value] of Object.entries(remote)) cluster.users.set(name, { password: value });
    await world.running(
      formerly(kafka(userRefs), { id: cluster.id, state: 'RUNNING' }),
      formerly(kafkaUser(), { clustersEvents: { [cluster.id]: 'updated' } }, finalizer),
      login(username, password, { finalizers: [finalizer] }),
    );
    return { ...world, cluster };
  }

  it('is taken over with no write, and its Secret released', async () => {
    const { rig, vendor, reason } = await takeOver('alice\n', 'password\n', { alice: 'password' });
    expect([vendor.writes, reason(kafkaUser()), rig.cluster.get(login()).metadata.finalizers]).toEqual([
      [],
      'InSync',
      undefined,
    ]);
    expect(rig.cluster.get(kafkaUser()).metadata.finalizers).not.toContain(finalizer);
  });

  it('that lost its last characters keeps working, until the Secret is put right', async () => {
    const { rig, cluster, message } = await takeOver('alice', 'password', {
      alic: 'passwor',
      alice: 'a stranger',
    });
    await rig.apply(mergePatch(login('alice', 'password'), { metadata: { labels: { touched: 'yes' } } }));
    expect([passwords(cluster), message(kafkaUser())]).toEqual([
      { alic: 'passwor', alice: 'a stranger' },
      expect.stringContaining('"alic"'),
    ]);
    await rig.apply(login('alic', 'new-password'));
    expect([passwords(cluster).alic, message(kafkaUser())]).toEqual(['new-password', undefined]);
  });

  it('that was unlisted while no operator ran is deleted, under the name it really has', async () => {
    const { cluster } = await takeOver('alice', 'password', { alic: 'passwor', alice: 'a stranger' }, refs());
    expect(passwords(cluster)).toEqual({ alice: 'a stranger' });
  });
});

describe.each(BOTH_WAYS)('an OpenSearchUser, the %s way', (_, behaviour) => {
  it('is rotated, or says that it cannot be and deletes nothing', async () => {
    const { rig, vendor, running, wait, reason, status } = scene({ behaviour });
    const indexer = (password) => secret('indexer-login', { username: 'indexer', password });
    const cluster = await running(openSearch(refs('indexer')), openSearchUser(), indexer('first-password'));
    expect(status(openSearchUser()).clustersEvents).toEqual({ [cluster.id]: 'Created' });
    await rig.apply(indexer('second-password'));
    await wait(5);
    expect([passwords(cluster).indexer, reason(openSearchUser()), vendor.sent(USER_WRITE).length]).toEqual(
      behaviour.resetsOpenSearchPasswords
        ? ['second-password', 'InSync', 2]
        : ['first-password', 'PasswordNotChanged', 2],
    );
    await rig.apply(openSearch());
    expect([cluster.users.size, reason(openSearchUser())]).toEqual([0, 'Unattached']);
    await rig.apply(openSearch(refs('indexer')));
    expect(passwords(cluster)).toEqual({ indexer: 'second-password' });
  });
});

it("does not take a gateway's 404 for a refusal to change an OpenSearch password", async () => {
  const { rig, vendor, running, wait } = scene();
  const indexer = (password) => secret('indexer-login', { username: 'indexer', password });
  const cluster = await running(openSearch(refs('indexer')), openSearchUser(), indexer('first-password'));
  vendor.intercept(/reset-password/, () => ({ status: 404, body: '<html>Not found</html>' }));
  await rig.apply(indexer('second-password'));
  await wait();
  expect(cluster.users.get('indexer').password).toBe('second-password');
});
