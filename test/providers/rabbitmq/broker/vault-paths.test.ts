import { describe, expect, it } from 'vitest';
import { rabbitmq } from '../../../../src/providers/rabbitmq/index.ts';
import { CLUSTERS } from '../../../../src/providers/rabbitmq/resources.ts';
import { jsonReply } from '../../../../src/sandbox/simulator.ts';
import { readSettings } from '../../../../src/sdk/settings.ts';
import { manifest, named, provisionedCluster, secret } from '../manifests.ts';
import { setUp } from '../setup.ts';

const replication = (secretPath, namespace = 'default') =>
  manifest(
    'SchemaReplication',
    'r',
    { secretBackend: { vault: { secretPath } }, endpoints: 'a:1' },
    { namespace },
  );

function withVault(paths) {
  const wrapWorld = (world) => ({
    ...world,
    perform: async (request, terms) => (request.type === 'file-read' ? 'jwt' : world.perform(request, terms)),
  });
  const settings = { 'rabbitmq-vault-paths': paths };
  const test = setUp({ env: { VAULT_ADDR: 'http://vault:8200' }, settings, wrapWorld });
  const asked = [];
  test.rig.upstreams['http://vault:8200'] = {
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
    const { rig, state, asked, writes } = withVault(paths);
    await rig.apply(replication(path));
    expect([state(replication()).split(':')[0], ...asked, ...writes()]).toEqual([reason]);
  });

  it.each([
    ['kv/data/{namespace}/*', '/kv/data/default/a/b'],
    ['kv/data/b, kv/data/a@default', 'kv/data/a'],
    ['*', 'kv/data/a'],
  ])('under %s, %s is read', async (paths, path) => {
    const { rig, state } = withVault(paths);
    await rig.apply(replication(path));
    expect(state(replication())).toBe('Ready');
  });

  it.each([
    ['platform', /^Ready/],
    ['default', /^VaultPathNotAllowed: .*namespace platform/],
  ])(
    "of a RabbitmqCluster goes by the cluster's namespace, not by its user's: %s",
    async (owner, expected) => {
      const { rig, state, broker } = withVault('kv/data/{namespace}');
      const { cluster, service } = provisionedCluster('main', 'platform', {
        spec: { secretBackend: { vault: { defaultUserPath: `kv/data/${owner}` } } },
        annotations: { 'rabbitmq.com/topology-allowed-namespaces': '*' },
      });
      rig.upstreams['http://main.platform.svc:15672'] = broker;
      rig.cluster.install(CLUSTERS);
      const queue = named('Queue', 'q', {
        rabbitmqClusterReference: { name: 'main', namespace: 'platform' },
      });
      await rig.apply(cluster, service, queue);
      expect(state(queue)).toMatch(expected);
    },
  );
});

describe('doctor', () => {
  const examine = (rig) => rig.run(rabbitmq.predecessor.examine(readSettings([])));

  it('prints the flag that keeps each path for its namespace, until Hawser is installed with it', async () => {
    const { rig } = setUp();
    rig.cluster.install({ apiVersion: 'apps/v1', kind: 'Deployment', plural: 'deployments' });
    rig.cluster.apply(replication('kv/data/a'));
    rig.cluster.apply(replication('/kv/data/b', 'shop'));
    const flag = '--rabbitmq-vault-paths=kv/data/a@default,kv/data/b@shop';
    const [, problem] = await examine(rig);
    expect(problem).toMatchObject({ severity: 'problem', remedy: expect.stringContaining(`${flag} `) });
    expect(problem.message).toContain('SchemaReplication shop/r (/kv/data/b)');

    const spec = { template: { spec: { containers: [{ args: ['serve', flag] }] } } };
    rig.cluster.apply({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'hawser' }, spec });
    rig.clock.advance(60_000);
    expect((await examine(rig)).map(({ code }) => code)).toEqual(['VaultInUse']);
  });

  it.each(['kv/*', 'a,*', 'kv/{namespace}', '$(id)'])(
    "keeps a tenant's %s out of that flag",
    async (path) => {
      const { rig } = setUp();
      rig.cluster.apply(replication(path));
      expect((await examine(rig))[0].remedy).toMatch(/--rabbitmq-vault-paths=$/);
    },
  );

  it('names a User whose passwordHash cannot be used', async () => {
    const { rig } = setUp();
    rig.cluster.apply(secret('login', { username: 'a', password: 'new', passwordHash: '' }));
    rig.cluster.apply(manifest('User', 'app', { importCredentialsSecret: { name: 'login' } }));
    expect(await examine(rig)).toMatchObject([
      { code: 'UnusablePassword', remedy: expect.stringMatching(/disagree/) },
    ]);
  });
});
