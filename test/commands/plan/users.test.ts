import { createHash } from 'node:crypto';
import { expect, it } from 'vitest';
import { annotated, manifest, named, secret } from '../../providers/rabbitmq/manifests.ts';
import { setUp } from '../../providers/rabbitmq/setup.ts';
import { plan } from '../support.ts';

const user = manifest('User', 'app', { importCredentialsSecret: { name: 'login' } });
const planned = async (bed, ...files) => (await plan(bed, files)).objects[0];

it("lists the deletion of a renamed user's old login", async () => {
  const { bed } = setUp();
  await bed.apply(secret('login', { username: 'alice', password: 'a-password' }), user);
  const { steps } = await planned(bed, secret('login', { username: 'bob', password: 'a-password' }), user);
  expect(steps).toEqual(['create user "bob"', 'delete user "alice", now named "bob"']);
});

it('lists no deletion of an old login that another User has too', async () => {
  const { bed } = setUp();
  const alice = { username: 'alice', password: 'a-password' };
  const duplicate = manifest('User', 'duplicate', { importCredentialsSecret: { name: 'duplicate' } });
  await bed.apply(secret('login', alice), secret('duplicate', alice), user, duplicate);
  const { steps } = await planned(bed, secret('login', { ...alice, username: 'bob' }), user);
  expect(steps).toEqual(['create user "bob"', 'let go of user "alice", now named "bob"']);
});

it.each([
  ['stringData', { action: 'unknown', reason: 'InvalidSecret' }],
  ['data', { action: 'update' }],
])('knows what kubectl apply does with a passwordHash that was given in %s', async (field, outcome) => {
  const { bed } = setUp();
  const digest = createHash('sha512').update('saltold').digest();
  const keys = {
    username: 'alice',
    passwordHash: Buffer.concat([Buffer.from('salt'), digest]).toString('base64'),
  };
  const annotations = {
    'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify({ [field]: keys }),
  };
  await bed.apply(secret('login', keys, { annotations }), user);
  const rotated = secret('login', { username: 'alice', password: 'new-password' });
  expect(await planned(bed, rotated, user)).toMatchObject(outcome);
});

it('does not plan a write that would lock Hawser out', async () => {
  const own = manifest('User', 'own', { importCredentialsSecret: { name: 'rabbitmq' } });
  expect(await planned(setUp().bed, own)).toMatchObject({
    action: 'blocked',
    reason: 'WouldLockOut',
    steps: [],
  });
});

it('passes over an ignored path', async () => {
  const { bed, broker } = setUp();
  const policy = named('Policy', 'cap', { pattern: '.*', definition: { 'max-length': 5 } });
  await bed.apply(policy);
  broker.api('PUT', 'policies/%2F/cap', { pattern: '.*', definition: { 'max-length': 5, 'message-ttl': 1 } });
  expect((await planned(bed, policy)).action).toBe('update');
  const ignoring = annotated(policy, 'ignore-drift', 'spec.definition.message-*');
  expect(await planned(bed, ignoring)).toMatchObject({ action: 'none', changes: [] });
});
