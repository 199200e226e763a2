import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { mergePatch } from '../../../src/sandbox/kubernetes/merge-patch.ts';
import { annotated, decoded, manifest, named, secret } from '../../providers/rabbitmq/manifests.ts';
import { BROKER_NEEDS, startBroker } from '../../support/broker.ts';
import { readManifests } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks, ROOT } from '../../support/needs.ts';
import { STACK_NEEDS, startStack } from '../../support/stack.ts';
import { inNamespace, using, watching } from './support.ts';

const example = (name) => readManifests(join(ROOT, `examples/shared-broker/${name}.yaml`));
const ALL = { configure: '.*', write: '.*', read: '.*' };

describe.skipIf(lacks(...STACK_NEEDS, ...BROKER_NEEDS)).concurrent('A shared broker', () => {
  let stack, broker;
  const login = (username, password = username) => ({ uri: broker.url, username, password });

  beforeAll(async () => {
    [broker, stack] = await Promise.all([
      startBroker({ links: true }),
      startStack({ providers: 'rabbitmq' }),
    ]);
  });
  afterAll(() => Promise.all([stack?.stop(), broker?.stop()]));

  it("gives a tenant the example, and nothing of another tenant's", async () => {
    const { cluster } = stack;
    const { expectReady, expectState, expectGone } = watching(cluster);
    const { read, publish, take, logsIn } = using(broker);
    for (const name of ['messaging', 'shop', 'billing']) await cluster.createNamespace(name);
    await cluster.apply(mergePatch(example('platform')[0], { stringData: login('guest') }));
    await expectReady(await cluster.apply(example('tenant')));
    const credentials = decoded(await cluster.get(inNamespace('shop')(secret('checkout-user-credentials'))));
    expect(credentials.username).toMatch(/^shop\./);
    await publish('shop', 'amq.default', 'orders', 'private');

    const billing = inNamespace('billing');
    const borrowing = (object) =>
      billing(mergePatch(object, { spec: { rabbitmqClusterReference: { namespace: 'messaging' } } }));
    const uriSecret = { name: 'uris' };
    const own = [named('Vhost', 'billing'), named('Federation', 'up', { vhost: 'billing', uriSecret })];
    const others = [
      named('Vhost', 'shop'),
      named('Queue', 'orders', { vhost: 'shop', type: 'quorum' }),
      named('Shovel', 'siphon', { vhost: 'billing', uriSecret, srcQueue: 'orders', destQueue: 'loot' }),
      manifest('User', 'theirs', { importCredentialsSecret: { name: 'login' } }),
      manifest('User', 'boss', { tags: ['administrator'] }),
      manifest('Permission', 'peek', { vhost: 'shop', user: 'billing', permissions: ALL }),
    ].map((object) => borrowing(annotated(object, 'deletion-policy', 'delete')));
    await cluster.apply([
      billing(secret('uris', { uri: 'amqp://', srcUri: 'amqp:///shop', destUri: 'amqp:///billing' })),
      billing(secret('login', { username: credentials.username, password: 'taken' })),
    ]);
    await expectReady(await cluster.apply(own.map(borrowing)));
    await expectState(/^OutOfScope/, await cluster.apply(others));

    const planned = JSON.parse((await stack.cli(['plan', '--providers', 'rabbitmq', '-o', 'json'])).stdout);
    expect(planned.objects.filter(({ reason }) => reason === 'OutOfScope')).toHaveLength(others.length);

    await Promise.all(others.map((object) => cluster.delete(object)));
    await expectGone(others);
    expect([await take('shop', 'orders'), await logsIn(credentials)]).toEqual([['private'], true]);
    expect(await read('parameters/shovel/billing/siphon')).toBeUndefined();
  });

  it.each([
    { who: 'stranger', password: 'wrong', isKept: false },
    { who: 'visitor', tags: 'policymaker', isKept: false },
    { who: 'viewer', tags: 'management', isPermitted: true, isKept: false },
    { who: 'colleague', tags: 'policymaker', isPermitted: true, isKept: true },
    { who: 'former', tags: 'policymaker', isPermitted: true, hasWorked: true, isKept: true },
  ])("keeps a policy for another namespace's object only if that has access: %o", async (guise) => {
    const { who, password, tags, isPermitted, hasWorked, isKept } = guise;
    const { cluster } = stack;
    const { expectReady, expectState, expectGone } = watching(cluster);
    const owner = inNamespace(await cluster.createNamespace(`${who}-host`));
    const other = inNamespace(await cluster.createNamespace(who));
    await broker.api('PUT', `vhosts/${who}`, {});
    if (tags) await broker.api('PUT', `users/${who}`, { tags, password: who });
    if (isPermitted) await broker.api('PUT', `permissions/${who}/${who}`, ALL);
    const policy = named('Policy', 'cap', { vhost: who, pattern: '.', definition: { 'max-length': 5 } });
    await cluster.apply([
      owner(secret('rabbitmq', login('guest'))),
      other(secret('rabbitmq', login(who, password))),
    ]);
    await expectReady(await cluster.apply(owner(policy)));

    // Paused, it has no record, and so its login is tried.
    await cluster.apply(other(annotated(policy, 'paused', String(!hasWorked))));
    await expectState(hasWorked ? /^Ready/ : /^Paused/, other(policy));
    if (hasWorked) {
      await broker.api('PUT', `users/${who}`, { tags, password: 'rotated' });
      await expectState(/^LoginRefused/, other(policy));
    }
    await cluster.delete(owner(policy));
    await expectGone(owner(policy));
    await eventually(async () =>
      expect(Boolean(await using(broker).read(`policies/${who}/cap`))).toBe(isKept),
    );
  });
});
