import { describe, expect, test } from 'vitest';
import { instaclustr } from '../../../src/providers/instaclustr/index.ts';
import { mergePatch } from '../../../src/sandbox/kubernetes/merge-patch.ts';
import { readSettings } from '../../../src/sdk/settings.ts';
import { acl, annotated, control, kafka, kafkaUser, MEMORY, rule, scene, secret, topic } from './scene.ts';

const inA = (name) => ({ namespace: 'a', name });
const inB = (name = 'of-b') => ({ namespace: 'b', name });
const on = (name) => ({ clusterId: null, clusterRef: { name, namespace: 'a', clusterKind: 'Kafka' } });
const byId = ({ id }) => ({ clusterId: id, clusterRef: null });
const user = (metadata) =>
  kafkaUser({ secretRef: { name: 'login', namespace: metadata.namespace } }, metadata);
const login = (namespace) =>
  secret('login', { username: 'clerk', password: 'a-long-password' }, { namespace });

const OPEN = control(kafka({ name: 'open', twoFactorDelete: null }, inA('open')), 'allowed-namespaces', 'b');
const CLOSED = kafka({ name: 'closed', twoFactorDelete: null, userRefs: [inA('clerk')] }, inA('closed'));
const ORDERS = topic(on('closed'), inA('orders'));
const NAME = ORDERS.spec.topic;

/** A has both clusters, with a topic and a user on the closed one. */
async function start(namespaces = 'a') {
  const io = scene({ settings: { 'instaclustr-namespaces': namespaces } });
  const { bed, running, wait, status } = io;
  const open = await running(OPEN);
  const closed = await running(CLOSED, login('a'), user(inA('clerk')));
  await bed.apply(ORDERS);
  await wait();
  expect(io.reason(ORDERS)).toBe('InSync');

  const before = io.vendor.writes.length;
  return {
    ...io,
    open,
    closed,
    writesTo: ({ id }) =>
      io.vendor.writes
        .slice(before)
        .map(({ line }) => line)
        .filter((line) => line.includes(id)),
    said: (ref) => JSON.stringify([status(ref), bed.cluster.events(ref)]),
    /** Rewrites its memory, under its own uid. */
    forge: (ref, changes) => {
      const { uid, annotations = {} } = bed.cluster.get(ref).metadata;
      const record = mergePatch(JSON.parse(annotations[MEMORY] ?? '{}'), { version: 1, uid, ...changes });
      bed.cluster.apply(annotated(ref, { [MEMORY]: JSON.stringify(record) }));
    },
    remove: async (ref) => {
      await bed.delete(ref);
      await wait(2);
    },
  };
}

describe('an edited record', () => {
  test.each(['a', 'a,b'])(
    'deletes no topic on a closed cluster, with the account open to %s',
    async (namespaces) => {
      const { bed, wait, closed, forge, remove, writesTo } = await start(namespaces);
      const theirs = topic(on('open'), inB());
      await bed.apply(theirs);
      await wait();
      // Or the object would be spared as a second name for the topic.
      await bed.apply(control(ORDERS, 'deletion-policy', 'retain'));
      await remove(ORDERS);
      forge(theirs, { id: `${closed.id}_${NAME}` });
      await remove(theirs);
      expect([writesTo(closed), bed.cluster.find(theirs)]).toEqual([[], undefined]);
    },
  );

  test('deletes no user from a cluster that never listed its object', async () => {
    const { bed, closed, forge, remove, writesTo } = await start();
    await bed.apply(control(user(inA('clerk')), 'deletion-policy', 'retain'));
    await bed.apply(mergePatch(CLOSED, { spec: { userRefs: [] } }));
    await remove(user(inA('clerk')));
    const theirs = control(user(inB()), 'allowed-namespaces', 'a');
    await bed.apply(login('b'), theirs);
    forge(theirs, { facts: { [closed.id]: { username: 'clerk', sent: 'once' } } });
    await remove(theirs);
    expect([writesTo(closed), bed.cluster.find(theirs)]).toEqual([[], undefined]);
  });

  test('gives no cluster to a namespace that shares the account', async () => {
    const { bed, wait, running, closed, forge, reason, remove, writesTo } = await start('a,b');
    const theirs = kafka({ name: 'theirs', twoFactorDelete: null }, inB());
    await running(theirs);
    forge(theirs, { id: closed.id });
    const opening = rule({ ...on('of-b'), clusterRef: { ...inB(), clusterKind: 'Kafka' } }, inB());
    await bed.apply(opening);
    await wait(2);
    expect([reason(theirs), reason(opening)]).toEqual(['AlreadyManaged', 'ReferenceNotAllowed']);
    await remove(theirs);
    expect(writesTo(closed)).toEqual([]);
  });

  test("has no say over the owner's deletions, and is not named in its status or events", async () => {
    const { bed, wait, closed, forge, remove, writesTo, said, reason } = await start();
    const cluster = kafka({ name: 'closed', userRefs: [inA('clerk')] }, inB());
    const [twin, account] = [topic(byId(closed), inB()), user(inB())];
    await bed.apply(cluster, twin, login('b'), account);
    forge(cluster, { id: closed.id });
    forge(twin, { id: `${closed.id}_${NAME}` });
    forge(account, { facts: { [closed.id]: { username: 'clerk', sent: 'once' } } });
    await wait(2);
    expect(reason(user(inA('clerk')))).toBe('InSync');
    expect([CLOSED, ORDERS, user(inA('clerk'))].map(said).join()).not.toContain('of-b');

    await remove(ORDERS);
    await bed.apply(mergePatch(CLOSED, { spec: { userRefs: [] } }));
    await wait(2);
    await remove(CLOSED);
    expect(
      writesTo(closed).map((write) => /^DELETE \S+\/(topics|users|clusters)\//.exec(write)?.[1]),
    ).toEqual(['topics', 'users', 'clusters']);
  });
});

describe('with consent', () => {
  test("a namespace's own topic goes with its object, unless another namespace names it too", async () => {
    const { bed, wait, open, remove, writesTo } = await start();
    const [first, second] = [topic(on('open'), inB()), topic(on('open'), inA('twin'))];
    const deletions = () => writesTo(open).filter((write) => write.startsWith('DELETE'));
    await bed.apply(first);
    await wait();
    await bed.apply(control(second, 'deletion-policy', 'delete'));
    await wait();
    await remove(second);
    expect(deletions()).toEqual([]);
    await remove(first);
    expect(deletions()).toHaveLength(1);
  });

  test('a user goes when it is taken out of userRefs', async () => {
    const { bed, wait, open, writesTo } = await start();
    await bed.apply(login('b'), control(user(inB()), 'allowed-namespaces', 'a'));
    for (const userRefs of [[inB()], []]) {
      await bed.apply(mergePatch(OPEN, { spec: { userRefs } }));
      await wait(2);
    }
    expect(writesTo(open).map((write) => write.split(' ')[0])).toEqual(['POST', 'DELETE']);
  });
});

test.each([topic, acl, rule])('an id needs the consent that a reference does (%#)', async (member) => {
  const { bed, wait, closed, reason, said, writesTo } = await start('*');
  const theirs = member(byId(closed), inB());
  await bed.apply(theirs);
  expect([reason(theirs), writesTo(closed)]).toEqual(['ReferenceNotAllowed', []]);
  expect(said(theirs)).not.toMatch(new RegExp(`closed|${closed.id}`));
  await bed.apply(control(CLOSED, 'allowed-namespaces', 'b'));
  await wait(3);
  expect(reason(theirs)).toBe('InSync');
});

test("a namesake does not learn the id of another namespace's cluster", async () => {
  const { bed, closed, reason, said } = await start('*');
  const theirs = kafka({ name: 'closed' }, inB());
  await bed.apply(theirs);
  expect(reason(theirs)).toBe('AdoptionRequired');
  expect(said(theirs)).not.toContain(closed.id);
});

test('a refusal does not tell whether the cluster object exists', async () => {
  const { bed, reason, message, events } = await start();
  const [real, unreal] = ['closed', 'unheard-of'].map((name) => topic(on(name), inB(name)));
  await bed.apply(real, unreal);
  const told = (ref) => [reason(ref), message(ref).replace(ref.metadata.name, ''), events(ref)];
  expect(told(unreal)).toEqual(told(real));
  expect(message(real)).toContain('hawser.dev/allowed-namespaces');
});

test('the default account is for nobody until it is given out', async () => {
  const { bed, vendor, reason } = scene({ settings: { 'instaclustr-namespaces': '' } });
  await bed.apply(OPEN);
  expect([reason(OPEN), vendor.everCreated()]).toEqual(['NamespaceNotAllowed', []]);
});

test('doctor names the objects that would stop, and what keeps them', async () => {
  const { bed, closed } = await start();
  bed.cluster.apply(topic(byId(closed), inB()));
  const examine = (flags) => bed.run(instaclustr.examine(readSettings(instaclustr.settings, flags)));
  const [account, consent] = await examine({});
  expect(account.message).toMatch(/: Kafka a\/\w+, Kafka a\/\w+, Topic b\/of-b$/);
  expect(account.remedy).toContain('--instaclustr-namespaces=a,b ');
  expect(consent.message).toMatch(/^Topic b\/of-b .* Kafka a\/closed/);
  expect(await examine({ 'instaclustr-namespaces': '*', 'instaclustr-allow-cross-namespace': true })).toEqual(
    [],
  );
});
