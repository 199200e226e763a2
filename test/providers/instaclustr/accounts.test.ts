import { describe, expect, it } from 'vitest';
import { handBack } from '../../../src/providers/instaclustr/migration/hand-back.ts';
import { SANDBOX_ACCOUNT } from '../../../src/sandbox/instaclustr/simulator.ts';
import { mergePatch } from '../../../src/sandbox/kubernetes/merge-patch.ts';
import { kafkaBody } from '../../sandbox/instaclustr/vendor.ts';
import { control, core, kafka, scene, secret, topic } from './scene.ts';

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
  const account = (name = 'account') => secret(name, SANDBOX_ACCOUNT);
  const using = (name = 'account', spec = {}) => kafka({ credentialsSecretRef: { name }, ...spec });
  const finalizersOf = (bed, name = 'account') => bed.cluster.get(core('Secret', name)).metadata.finalizers;

  it('outlasts the deletion of its namespace until both its clusters are deleted', async () => {
    const { bed, vendor, running, wait } = scene();
    await running(using(), kafka({ ...using().spec, name: 'other' }, { name: 'other' }), account());
    await bed.delete(NAMESPACE);
    await wait(3);
    expect([vendor.everCreated().map(({ state }) => state), bed.cluster.find(NAMESPACE)]).toEqual([
      ['DELETED', 'DELETED'],
      undefined,
    ]);
  });

  it('is not needed by a last call that is repeated', async () => {
    const { bed, running, wait } = scene();
    await running(using(), account());
    const { post } = bed.driver;
    let repeats = 0;
    bed.driver.post = async (path, body) => {
      const response = await post(path, body);
      return response.finalized && repeats++ === 0
        ? { ...response, finalized: false, resyncAfterSeconds: 1 }
        : response;
    };
    await bed.delete(NAMESPACE);
    await wait(3);
    expect([repeats, bed.cluster.find(NAMESPACE)]).toEqual([2, undefined]);
  });

  it('can be deleted by itself, also while Instaclustr refuses its key', async () => {
    const { bed, vendor, running, wait, reason } = scene();
    await running(using(), account());
    vendor.fail(/./, 401);
    await bed.delete(account());
    await wait();
    expect([bed.cluster.find(account()), reason(using())]).toEqual([undefined, 'SecretNotFound']);
  });

  it.each([
    ['names another', (bed) => bed.apply(account('next'), using('next'))],
    [
      'goes and is retained',
      (bed) => bed.apply(control(using(), 'deletion-policy', 'retain')).then(() => bed.delete(using())),
    ],
    [
      'has lost its own finalizer to an uninstall',
      (bed) => {
        const { post } = bed.driver;
        bed.driver.post = (path, body) =>
          post(path, mergePatch(body, { parent: { metadata: { finalizers: null } } }));
        return bed.advance();
      },
    ],
    [
      'is handed back',
      async (bed) => {
        const { actions } = await bed.run(handBack(bed.cluster.get(using())));
        for (const action of actions) await bed.run(action.run([]));
      },
    ],
  ])('is let go when the cluster %s', async (_, change) => {
    const { bed, running } = scene();
    await running(using(), account());
    expect(finalizersOf(bed)).toHaveLength(1);
    await change(bed);
    expect(finalizersOf(bed)).toBeUndefined();
  });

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
