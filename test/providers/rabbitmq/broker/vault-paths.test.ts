import { describe, expect, it } from 'vitest';
import { rabbitmq } from '../../../../src/providers/rabbitmq/index.ts';
import { CLUSTERS } from '../../../../src/providers/rabbitmq/resources.ts';
import { jsonReply } from '../../../../src/sandbox/simulator.ts';
import { readSettings } from '../../../../src/sdk/settings.ts';
import { manifest, named, provisionedCluster, secret } from '../manifests.ts';
import { setUp, withFileText } from '../setup.ts';

const replication = (secretPath, namespace = 'default') =>
  manifest(
    'SchemaReplication',
    'r',
    { secretBackend: { vault: { secretPath } }, endpoints: 'a:1' },
    { namespace },
  );

function withVault(paths) {
  const settings = { 'rabbitmq-vault-paths': paths };
  const test = setUp({ env: { VAULT_ADDR: 'http://vault:8200' }, settings, wrapIo: withFileText('jwt') });
  const asked = [];
  test.bed.upstreams['http://vault:8200'] = {
    handle({ path }) {
      if (path.endsWith('/login')) return jsonReply(200, { auth: { client_token: 'token' } });
      asked.push(path);
      return jsonReply(200, { data: { data: { username: 'guest', password: 'guest' } } });
    },
  };
  return { ...test, asked };
}

describe('a Vault path', () => {
  it.each([
    [undefined, 'kv/data/default/a', 'VaultPathNotAllowed'],
    ['kv/data/{namespace}/*', 'kv/data/bank/a', 'VaultPathNotAllowed'],
    ['kv/data/{namespace}/*', 'kv/data/default/../bank/a', 'InvalidName'],
    ['kv/data/*/{namespace}', 'kv/data/./default', 'InvalidName'],
    ['kv/data/*/{namespace}', 'kv/data//default', 'VaultPathNotAllowed'],
    ['kv/data/a@bank', 'kv/data/a', 'VaultPathNotAllowed'],
  ])('under %s, %s is not read', async (paths, path, reason) => {
    const { bed, state, asked, writes } = withVault(paths);
    await bed.apply(replication(path));
    expect([state(replication()).split(':')[0], ...asked, ...writes()]).toEqual([reason]);
  });

  it.each([
    ['kv/data/{namespace}/*', '/kv/data/default/a/b'],
    ['kv/data/b, kv/data/a@default', 'kv/data/a'],
    ['*', 'kv/data/a'],
  ])('under %s, %s is read', async (paths, path) => {
    const { bed, state } = withVault(paths);
    await bed.apply(replication(path));
    expect(state(replication())).toBe('Ready');
  });

  it.each([
    ['platform', /^Ready/],
    ['default', /^VaultPathNotAllowed: .*namespace platform/],
  ])(
    "of a RabbitmqCluster goes by the cluster's namespace, not by its user's: %s",
    async (owner, expected) => {
      const { bed, state, broker } = withVault('kv/data/{namespace}');
      const { cluster, service } = provisionedCluster('main', 'platform', {
        spec: { secretBackend: { vault: { defaultUserPath: `kv/data/${owner}` } } },
        annotations: { 'rabbitmq.com/topology-allowed-namespaces': '*' },
      });
      bed.upstreams['http://main.platform.svc:15672'] = broker;
      bed.cluster.install(CLUSTERS);
      const queue = named('Queue', 'q', {
        rabbitmqClusterReference: { name: 'main', namespace: 'platform' },
      });
      await bed.apply(cluster, service, queue);
      expect(state(queue)).toMatch(expected);
    },
  );
});

describe('doctor', () => {
  const examine = (bed) => bed.run(rabbitmq.predecessor.examine(readSettings([])));

  it('prints the flag that keeps each path for its namespace, until Hawser is installed with it', async () => {
    const { bed } = setUp();
    bed.cluster.install({ apiVersion: 'apps/v1', kind: 'Deployment', plural: 'deployments' });
    bed.cluster.apply(replication('kv/data/a'));
    bed.cluster.apply(replication('/kv/data/b', 'shop'));
    const flag = '--rabbitmq-vault-paths=kv/data/a@default,kv/data/b@shop';
    const [, problem] = await examine(bed);
    expect(problem).toMatchObject({ severity: 'problem', remedy: expect.stringContaining(`${flag} `) });
    expect(problem.message).toContain('SchemaReplication shop/r (/kv/data/b)');

    const spec = { template: { spec: { containers: [{ args: ['serve', flag] }] } } };
    bed.cluster.apply({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'hawser' }, spec });
    bed.clock.advance(60_000);
    expect((await examine(bed)).map(({ code }) => code)).toEqual(['VaultInUse']);
  });

  it.each(['kv/*', 'a,*', 'kv/{namespace}', '$(id)'])(
    "keeps a tenant's %s out of that flag",
    async (path) => {
      const { bed } = setUp();
      bed.cluster.apply(replication(path));
      expect((await examine(bed))[0].remedy).toMatch(/--rabbitmq-vault-paths=$/);
    },
  );

  it('names a User whose passwordHash cannot be used', async () => {
    const { bed } = setUp();
    bed.cluster.apply(secret('login', { username: 'a', password: 'new', passwordHash: '' }));
    bed.cluster.apply(manifest('User', 'app', { importCredentialsSecret: { name: 'login' } }));
    expect(await examine(bed)).toMatchObject([
      { code: 'UnusablePassword', remedy: expect.stringMatching(/disagree/) },
    ]);
  });
});
