import { describe, expect, it } from 'vitest';
import { SANDBOX_ACCOUNT } from '../../../src/sandbox/instaclustr/simulator.ts';
import { kafkaBody } from '../../sandbox/instaclustr/vendor.ts';
import { kafka, scene, secret, topic } from './scene.ts';

it("does not spend an account's requests on a Secret that has only its user name", async () => {
  const { bed, vendor, reason } = scene();
  const other = kafka({ credentialsSecretRef: { name: 'account' } }, { name: 'other' });
  vendor.fail(/./, 429, 1);
  await bed.apply(secret('account', { username: SANDBOX_ACCOUNT.username, apiKey: 'wrong-key' }), other);
  await bed.apply(kafka());
  expect([reason(other), vendor.everCreated().length]).toEqual(['RateLimited', 1]);
});

describe('the Secret of credentialsSecretRef', () => {
  const NAMESPACE = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'default' } };
  const account = () => secret('account', SANDBOX_ACCOUNT);

  it.each(['before', 'after'])(
    'leaves the cluster if its namespace takes it %s the object is seen to go',
    async (when) => {
      const { bed, vendor, running, wait } = scene();
      const host = kafka({ name: null, credentialsSecretRef: { name: 'account' } });
      await running(host, account());
      if (when === 'after') bed.cluster.patch(account(), { metadata: { finalizers: ['example.com/hold'] } });
      await bed.delete(NAMESPACE);
      await wait(3);
      expect([vendor.everCreated().map(({ state }) => state), bed.cluster.find(host)]).toEqual([
        ['RUNNING'],
        undefined,
      ]);
      expect(bed.logs.map(({ message }) => message)).toContainEqual(
        expect.stringContaining('The cluster "orders" is left as it is'),
      );
    },
  );

  it("is not waited for by a Topic in another's cluster, once their namespace has taken it", async () => {
    const { bed, vendor, wait } = scene();
    const { id, topics } = vendor.existing(kafkaBody());
    await bed.apply(
      account(),
      topic({ clusterRef: null, clusterId: id, credentialsSecretRef: { name: 'account' } }),
    );
    await bed.delete(NAMESPACE);
    await wait();
    expect([bed.cluster.find(NAMESPACE), topics.size]).toEqual([undefined, 1]);
  });
});
