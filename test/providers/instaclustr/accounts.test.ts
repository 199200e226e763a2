import { expect, it } from 'vitest';
import { SANDBOX_ACCOUNT } from '../../../src/sandbox/instaclustr/simulator.ts';
import { kafka, scene, secret } from './scene.ts';

it("does not spend an account's requests on a Secret that has only its user name", async () => {
  const { bed, vendor, reason } = scene();
  const other = kafka({ credentialsSecretRef: { name: 'account' } }, { name: 'other' });
  vendor.fail(/./, 429, 1);
  await bed.apply(secret('account', { username: SANDBOX_ACCOUNT.username, apiKey: 'wrong-key' }), other);
  await bed.apply(kafka());
  expect([reason(other), vendor.everCreated().length]).toEqual(['RateLimited', 1]);
});
