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
    const { bed, vendor, running, wait, status, condition } = scene();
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

    await bed.apply(login('alice', 'second-password'));
    expect(clusters.map(passwords)).toEqual([{ alice: 'second-password' }, { alice: 'second-password' }]);
    await bed.apply(login('bob', 'second-password'), kafka(refs(), { name: 'second' }));
    expect(clusters.map(passwords)).toEqual([{ bob: 'second-password' }, {}]);
    expect(
      JSON.stringify([bed.logs, bed.cluster.list().filter(({ kind }) => kind !== 'Secret')]),
    ).not.toMatch(/(first|second)-password/);
  });

  it("is not held up on one cluster by another's failure, nor does it hide it", async () => {
    const { bed, vendor, running, wait, message } = scene();
    await running(kafka(refs('checkout')), kafka(refs('checkout'), { name: 'second' }));
    const [broken, sound] = vendor.clusters().sort((a, b) => (a.id < b.id ? -1 : 1));
    const heal = vendor.fail(new RegExp(`^POST .*users.*${broken.id}`), 500);
    await bed.apply(kafkaUser(), login('alice', 'password'));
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
    const { bed, vendor, running, reason } = scene();
    vendor.loseReply(USER_WRITE);
    const cluster = await running(kafka(refs('checkout')), kafkaUser(), login('alice', 'one'));
    bed.cluster.apply(login('alice', 'two'));
    const stale = await bed.driver.prepare(kafkaUser());
    bed.cluster.apply(login('alice', 'three'));
    await bed.driver.send(stale);
    expect(passwords(cluster)).toEqual({ alice: 'one' });
    await bed.settle();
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
    const { bed, running, wait, reason } = scene();
    const cluster = await running(kafka(refs('checkout')), kafkaUser(), login('alice', 'password'));
    await bed.delete(kafkaUser(), login());
    expect([reason(kafkaUser()), cluster.users.size]).toEqual(['StillAttached', 1]);
    await bed.apply(kafka());
    await wait();
    expect([bed.cluster.find(kafkaUser()), cluster.users.size]).toEqual([undefined, 0]);
  });

  it('goes together with its cluster', async () => {
    const { bed, vendor, running, wait } = scene();
    await running(kafka(refs('checkout')), kafkaUser(), login('alice', 'password'));
    await bed.delete(kafka(), kafkaUser());
    await wait(2);
    expect([bed.cluster.find(kafkaUser()), vendor.sent(USER_WRITE).length]).toEqual([undefined, 1]);
  });

  it.each([
    ['adopts it', control(kafkaUser(), 'adopt', 'alice')],
    ['overrides it', kafkaUser({ overrideExistingUser: true })],
  ])("leaves a stranger's account alone until it %s", async (_, willing) => {
    const { bed, running, reason } = scene();
    const cluster = await running(kafka(refs('checkout')));
    cluster.users.set('alice', { password: 'theirs' });
    await bed.apply(kafkaUser(), login('alice', 'ours'));
    await bed.apply(kafka());
    await bed.apply(kafka(refs('checkout')));
    expect([reason(kafkaUser()), passwords(cluster)]).toEqual(['AdoptionRequired', { alice: 'theirs' }]);
    await bed.apply(willing);
    expect(passwords(cluster)).toEqual({ alice: 'ours' });
  });

  it('cannot be changed or deleted through a twin or a copy', async () => {
    const { bed, vendor, running, reason } = scene();
    const cluster = await running(kafka(refs('checkout', 'twin')), kafkaUser(), login('alice', 'password'));
    const twin = kafkaUser({ overrideExistingUser: true }, { name: 'twin' });
    const copy = copyOf(bed.cluster.get(kafkaUser()), { name: 'copy' });
    await bed.apply(twin, copy);
    expect(reason(twin)).toBe('NamedTwice');
    await bed.delete(twin, copy);
    expect([bed.cluster.find(twin), cluster.users.size, vendor.sent(USER_WRITE).length]).toEqual([
      undefined,
      1,
      1,
    ]);
  });

  it('keeps its password when a copy with another Secret is listed beside it', async () => {
    const { bed, running, wait, reason } = scene();
    const cluster = await running(kafka(refs('checkout', 'copy')), kafkaUser(), login('alice', 'password'));
    const copy = copyOf(bed.cluster.get(kafkaUser()), { name: 'copy' });
    copy.spec = kafkaUser({ secretRef: { name: 'other' } }).spec;
    await bed.apply(secret('other', { username: 'alice', password: 'another' }), copy);
    await wait();
    expect([reason(copy), cluster.users.get('alice').password]).toEqual(['NamedTwice', 'password']);
    await bed.apply(login('alice', 'rotated'));
    expect(cluster.users.get('alice').password).toBe('rotated');
  });

  it('crosses namespaces only with consent', async () => {
    const { bed, running, wait, reason } = scene();
    const user = kafkaUser({}, { namespace: 'team' });
    const cluster = await running(
      kafka({ userRefs: [{ name: 'checkout', namespace: 'team' }] }),
      user,
      login('alice', 'password'),
    );
    await bed.apply(control(user, 'allowed-namespaces', 'default'));
    expect([cluster.users.size, reason(user)]).toEqual([0, 'ReferenceNotAllowed']);
    await bed.apply(control(user, 'allowed-namespaces', 'other'));
    await bed.apply(control(login('alice', 'password'), 'allowed-namespaces', 'team'));
    await wait();
    expect(cluster.users.size).toBe(0);
    await bed.apply(control(user, 'allowed-namespaces', 'default'));
    expect(cluster.users.size).toBe(1);
  });
});

describe("the operator's KafkaUser", () => {
  const finalizer = `${OLD_FINALIZER}_default_checkout`;
  async function takeOver(username, password, remote, userRefs = refs('checkout')) {
    const io = scene();
    const cluster = io.vendor.existing(kafkaBody());
    for (const [name, value] of Object.entries(remote)) cluster.users.set(name, { password: value });
    await io.running(
      formerly(kafka(userRefs), { id: cluster.id, state: 'RUNNING' }),
      formerly(kafkaUser(), { clustersEvents: { [cluster.id]: 'updated' } }, finalizer),
      login(username, password, { finalizers: [finalizer] }),
    );
    return { ...io, cluster };
  }

  it('is taken over with no write, and its Secret released', async () => {
    const { bed, vendor, reason } = await takeOver('alice\n', 'password\n', { alice: 'password' });
    expect([vendor.writes, reason(kafkaUser()), bed.cluster.get(login()).metadata.finalizers]).toEqual([
      [],
      'InSync',
      undefined,
    ]);
    expect(bed.cluster.get(kafkaUser()).metadata.finalizers).not.toContain(finalizer);
  });

  it('that lost its last characters keeps working, until the Secret is put right', async () => {
    const { bed, cluster, message } = await takeOver('alice', 'password', {
      alic: 'passwor',
      alice: 'a stranger',
    });
    await bed.apply(mergePatch(login('alice', 'password'), { metadata: { labels: { touched: 'yes' } } }));
    expect([passwords(cluster), message(kafkaUser())]).toEqual([
      { alic: 'passwor', alice: 'a stranger' },
      expect.stringContaining('"alic"'),
    ]);
    await bed.apply(login('alic', 'new-password'));
    expect([passwords(cluster).alic, message(kafkaUser())]).toEqual(['new-password', undefined]);
  });

  it('that was unlisted while no operator ran is deleted, under the name it really has', async () => {
    const { cluster } = await takeOver('alice', 'password', { alic: 'passwor', alice: 'a stranger' }, refs());
    expect(passwords(cluster)).toEqual({ alice: 'a stranger' });
  });
});

describe.each(BOTH_WAYS)('an OpenSearchUser, the %s way', (_, behaviour) => {
  it('is rotated, or says that it cannot be and deletes nothing', async () => {
    const { bed, vendor, running, wait, reason, status } = scene({ behaviour });
    const indexer = (password) => secret('indexer-login', { username: 'indexer', password });
    const cluster = await running(openSearch(refs('indexer')), openSearchUser(), indexer('first-password'));
    expect(status(openSearchUser()).clustersEvents).toEqual({ [cluster.id]: 'Created' });
    await bed.apply(indexer('second-password'));
    await wait(5);
    expect([passwords(cluster).indexer, reason(openSearchUser()), vendor.sent(USER_WRITE).length]).toEqual(
      behaviour.resetsBundlePasswords
        ? ['second-password', 'InSync', 2]
        : ['first-password', 'PasswordNotChanged', 2],
    );
    await bed.apply(openSearch());
    expect([cluster.users.size, reason(openSearchUser())]).toEqual([0, 'Unattached']);
    await bed.apply(openSearch(refs('indexer')));
    expect(passwords(cluster)).toEqual({ indexer: 'second-password' });
  });
});

it("does not take a gateway's 404 for a refusal to change an OpenSearch password", async () => {
  const { bed, vendor, running, wait } = scene();
  const indexer = (password) => secret('indexer-login', { username: 'indexer', password });
  const cluster = await running(openSearch(refs('indexer')), openSearchUser(), indexer('first-password'));
  vendor.intercept(/reset-password/, () => ({ status: 404, body: '<html>Not found</html>' }));
  await bed.apply(indexer('second-password'));
  await wait();
  expect(cluster.users.get('indexer').password).toBe('second-password');
});
