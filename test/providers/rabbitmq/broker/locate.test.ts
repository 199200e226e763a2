import { describe, expect, it } from 'vitest';
import { CLUSTERS } from '../../../../src/providers/rabbitmq/resources.ts';
import { basicCredentials, jsonReply } from '../../../../src/sandbox/simulator.ts';
import { manifest, named, provisionedCluster, secret } from '../manifests.ts';
import { ADDRESS, CONNECTION, setUp } from '../setup.ts';

const ALLOWED = 'rabbitmq.com/topology-allowed-namespaces';
const queue = (reference = { name: 'main' }, namespace = 'default') =>
  named('Queue', 'q', { rabbitmqClusterReference: reference }, { namespace });
const BOTH_PORTS = { management: 15672, 'management-tls': 15671 };
const TLS = { tls: { secretName: 'certificate' } };

function withCluster(cluster = {}, options = {}) {
  const test = setUp(options);
  const parts = provisionedCluster('main', 'default', { ports: BOTH_PORTS, ...cluster });
  test.rig.upstreams['http://main.default.svc:15672'] = test.broker;
  test.rig.cluster.install(CLUSTERS);
  for (const part of Object.values(parts)) test.rig.cluster.apply(part);
  return { ...test, ...parts };
}

async function firstRequest({ rig }, object) {
  const sent = [];
  rig.intercept = (request, deliver) => (
    request.origin.includes('kubernetes') || sent.push(request),
    deliver()
  );
  await rig.apply(object);
  return { ...sent[0], base: sent[0].origin + sent[0].path.split('/api/')[0] };
}

describe('a connection Secret', () => {
  const bySecret = named('Queue', 'q');
  const connection = (data) => secret('rabbitmq', { ...CONNECTION.stringData, ...data });

  it.each([
    ['broker:15672', ADDRESS],
    ['httpd:15672', 'http://httpd:15672'],
    ['https://broker/rabbit/\n', 'https://broker/rabbit'],
    ['http://ignored:ignored@broker:15672/', ADDRESS],
  ])('with the uri %j leads to %s', async (uri, base) => {
    const test = setUp();
    test.rig.cluster.apply(connection({ uri }));
    expect((await firstRequest(test, bySecret)).base).toBe(base);
  });

  it.each([
    [{ uri: '' }, /^InvalidSecret: Secret default\/rabbitmq has no value for the key uri/],
    [{ uri: 'amqp://broker' }, /^InvalidAddress: The uri in Secret default\/rabbitmq/],
    [{ password: 'wrong' }, /^LoginRefused: .* Secret default\/rabbitmq$/],
    [
      { username: 'viewer', password: 'viewer-password' },
      /^AccessRefused: The user in Secret default\/rabbitmq /,
    ],
  ])('with %j is named in the message, and takes effect once corrected', async (data, expected) => {
    const { rig, broker, state } = setUp();
    broker.api('PUT', 'users/viewer', { tags: 'management', password: 'viewer-password' });
    await rig.apply(connection(data), bySecret);
    expect(state(bySecret)).toMatch(expected);
    await rig.apply(CONNECTION);
    expect(state(bySecret)).toBe('Ready');
  });

  it('is the only Secret that comes with a call, with or without the label of the topology operator', async () => {
    const { rig } = setUp();
    const labels = { 'rabbitmq.com/topology-operator': 'true' };
    await rig.apply(secret('unrelated', {}, { labels }), bySecret);
    expect((await rig.driver.prepare(bySecret)).related).toEqual([rig.cluster.get(CONNECTION)]);
  });

  it("does not take a proxy's 404 for the broker's", async () => {
    const { rig, state } = setUp({
      upstreams: { [ADDRESS]: { handle: () => ({ status: 404, body: '<html>' }) } },
    });
    await rig.apply(bySecret);
    expect(state(bySecret)).toMatch(/^NotTheManagementApi/);
  });
});

describe('a RabbitmqCluster', () => {
  const config =
    '# management.path_prefix = /old\nlog.console = true\n  management.path_prefix = /rabbit/ # new';

  it.each([
    ['plainly', {}, {}, 'http://main.default.svc:15672'],
    [
      'under its prefix',
      { spec: { rabbitmq: { additionalConfig: config } } },
      {},
      'http://main.default.svc:15672/rabbit',
    ],
    ['over TLS', { spec: TLS }, {}, 'https://main.default.svc:15671'],
    [
      "over Vault's TLS",
      { spec: { secretBackend: { vault: { tls: { pkiIssuerPath: 'pki' } } } } },
      {},
      'https://main.default.svc:15671',
    ],
    [
      'plainly on request',
      { spec: TLS },
      { CONNECT_USING_PLAIN_HTTP: 'true' },
      'http://main.default.svc:15672',
    ],
    [
      'over TLS if that is all',
      { spec: { tls: { ...TLS.tls, disableNonTLSListeners: true } } },
      { CONNECT_USING_PLAIN_HTTP: 'true' },
      'https://main.default.svc:15671',
    ],
    [
      'in a domain',
      {},
      { MESSAGING_DOMAIN_NAME: 'cluster.local' },
      'http://main.default.svc.cluster.local:15672',
    ],
    ['without an invalid domain', {}, { MESSAGING_DOMAIN_NAME: '1_x' }, 'http://main.default.svc:15672'],
    ['in the shared domain', {}, { HAWSER_CLUSTER_DOMAIN: 'shared' }, 'http://main.default.svc.shared:15672'],
    [
      'by its annotation',
      { annotations: { 'rabbitmq.com/operator-connection-uri': 'https://mq/x' } },
      {},
      'https://mq/x',
    ],
  ])('is reached %s', async (_name, cluster, env, base) => {
    expect((await firstRequest(withCluster(cluster, { env }), queue())).base).toBe(base);
  });

  it('is trusted by the CA in its own Secrets', async () => {
    const test = withCluster({ spec: { tls: { secretName: 'certificate', caSecretName: 'authority' } } });
    await test.rig.apply(
      secret('authority', { 'ca.crt': 'ONE' }),
      secret('certificate', { 'ca.crt': 'TWO' }),
    );
    expect((await firstRequest(test, queue())).tls).toEqual({ ca: 'ONE\nTWO' });
  });

  it('is logged in to with the Secret that its status names', async () => {
    const test = withCluster();
    test.rig.cluster.patch(test.cluster, { status: { binding: { name: 'external' } } });
    test.rig.cluster.apply(secret('external', { username: 'outside', password: 'external-password' }));
    expect(basicCredentials(await firstRequest(test, queue())).username).toBe('outside');
  });

  it('costs no Kubernetes request at rest', async () => {
    const { rig, state } = withCluster();
    await rig.apply(queue());
    rig.api.requests.length = 0;
    await rig.advance(180_000);
    expect([state(queue()), ...rig.api.requests]).toEqual(['Ready']);
  });

  it('whose CRD is absent fails only the objects that name one', async () => {
    const { rig, state } = setUp();
    await rig.apply(queue(), named('Queue', 'other'));
    expect(state(queue())).toMatch(/^ClusterNotFound: .*CRD is not installed/);
    expect(state(named('Queue', 'other'))).toBe('Ready');
  });

  it.each([
    ['is gone', ({ rig, cluster }) => rig.cluster.delete(cluster), /^ClusterNotFound/, /^Gone/],
    [
      'is scaled to zero',
      ({ rig, cluster }) => rig.cluster.patch(cluster, { spec: { replicas: 0 } }),
      /^ClusterScaledToZero/,
      /^ClusterScaledToZero: .*retain/,
    ],
    [
      'has lost its Secret',
      ({ rig, login }) => rig.cluster.delete(login),
      /^SecretNotFound/,
      /^SecretNotFound/,
    ],
    [
      'has lost its Service',
      ({ rig, service }) => rig.cluster.delete(service),
      /^ServiceNotFound/,
      /^ServiceNotFound/,
    ],
    [
      'has no such port',
      ({ rig, service }) => rig.cluster.patch(service, { spec: { ports: [] } }),
      /^InvalidService: .*management$/,
      /^InvalidService/,
    ],
    [
      'has no status',
      ({ rig, cluster }) => rig.cluster.setStatus(cluster, {}),
      /^ClusterNotReady/,
      /^ClusterNotReady/,
    ],
  ])(
    'that %s is reported, and lets an object go only if that is proof',
    async (_name, change, live, deleted) => {
      const test = withCluster();
      await test.rig.apply(queue());
      test.writes();
      change(test);
      await test.rig.settle();
      expect(test.state(queue())).toMatch(live);
      await test.rig.delete(queue());
      expect(test.state(queue())).toMatch(deleted);
      expect(test.writes()).toEqual([]);
    },
  );

  it('that cannot be read is not taken for gone', async () => {
    const { rig, state } = withCluster();
    await rig.apply(queue());
    rig.intercept = async (request, deliver) =>
      request.path.includes('rabbitmqclusters') ? { status: 503, headers: {}, body: '{}' } : deliver();
    await rig.delete(queue());
    expect(state(queue())).toMatch(/^KubernetesError/);
  });
});

describe.each([
  ['RabbitmqCluster', { name: 'main' }, ({ cluster }) => cluster],
  ['Secret', { connectionSecret: { name: 'rabbitmq' } }, () => CONNECTION],
])('a %s in another namespace', (_kind, reference, targetOf) => {
  it.each([
    [undefined, /^NamespaceNotAllowed: .*topology-allowed-namespaces/],
    ['shop*,shopping', /^NamespaceNotAllowed/],
    ['other,shop', /^Ready/],
    ['*', /^Ready/],
  ])('that allows %s', async (allowed, expected) => {
    const test = withCluster();
    const tenant = queue({ ...reference, namespace: 'default' }, 'shop');
    await test.rig.apply(tenant);
    test.rig.cluster.patch(targetOf(test), { metadata: { annotations: { [ALLOWED]: allowed } } });
    await test.rig.settle();
    expect(test.state(tenant)).toMatch(expected);
  });
});

describe("the topology operator's variables", () => {
  it('OPERATOR_SCOPE_NAMESPACE leaves other namespaces alone', async () => {
    const { rig, state, writes } = setUp({ env: { OPERATOR_SCOPE_NAMESPACE: 'shop, billing' } });
    await rig.apply(named('Queue', 'q'));
    expect([rig.cluster.get(queue()).status?.conditions, ...writes()]).toEqual([undefined]);
    await rig.delete(queue());
    expect(state(queue())).toBe('Gone');
  });

  it('SYNC_PERIOD sets the interval, unless that is given', async () => {
    const env = { SYNC_PERIOD: '5s' };
    const { rig, broker, read } = setUp({ env });
    await rig.apply(named('Queue', 'q'));
    broker.api('DELETE', 'queues/%2F/q');
    await rig.advance(5000);
    expect(read('queues/%2F/q')).toBeDefined();
    expect(setUp({ env, settings: { interval: '9s' } }).rig.kinds[0].interval).toBeUndefined();
    expect(() => setUp({ env: { SYNC_PERIOD: '5' } })).toThrow(/SYNC_PERIOD must be a duration/);
  });
});

describe('Vault', () => {
  const inVault = { spec: { secretBackend: { vault: { defaultUserPath: 'secret/data/main' } } } };

  function withVault(env = {}) {
    const vault = {
      tokens: [],
      logins: [],
      isSealed: false,
      secret: { data: { data: { username: 'guest', password: 'guest' }, metadata: { version: 1 } } },
      handle({ path, headers, body }) {
        if (vault.isSealed) return jsonReply(503, { errors: ['Vault is sealed'] });
        if (path.endsWith('/login')) {
          vault.logins.push({ path, namespace: headers['x-vault-namespace'], ...JSON.parse(body) });
          vault.tokens.push(`token-${vault.logins.length}`);
          return jsonReply(200, { auth: { client_token: vault.tokens.at(-1) } });
        }
        if (!vault.tokens.includes(headers['x-vault-token']))
          return jsonReply(403, { errors: ['permission denied'] });
        return path === '/v1/secret/data/main'
          ? jsonReply(200, vault.secret)
          : jsonReply(404, { errors: [] });
      },
    };
    const wrapWorld = (world) => ({
      ...world,
      perform: async (request, terms) =>
        request.type === 'file-read' ? 'the-jwt\n' : world.perform(request, terms),
    });
    const test = withCluster(inVault, {
      env: { VAULT_ADDR: 'http://vault:8200/', ...env },
      settings: { 'rabbitmq-vault-paths': 'secret/*' },
      wrapWorld,
    });
    test.rig.upstreams['http://vault:8200'] = vault;
    test.rig.cluster.delete(test.login);
    return { ...test, vault };
  }

  it('is logged in to once, and again when the token lapses', async () => {
    const { rig, state, vault } = withVault({
      OPERATOR_VAULT_ROLE: 'hawser',
      OPERATOR_VAULT_AUTH_PATH: 'auth/other',
      OPERATOR_VAULT_NAMESPACE: 'team',
    });
    await rig.apply(queue());
    await rig.advance(180_000);
    expect(vault.logins).toEqual([
      { path: '/v1/auth/other/login', namespace: 'team', role: 'hawser', jwt: 'the-jwt' },
    ]);
    vault.tokens.length = 0;
    await rig.advance();
    expect([state(queue()), ...rig.cluster.events(queue())]).toEqual(['Ready']);
  });

  it('is tried again after a failed first login', async () => {
    const { rig, state, vault } = withVault();
    vault.isSealed = true;
    await rig.apply(queue());
    expect(state(queue())).toMatch(/^VaultError: .*log in as messaging-topology-operator: Vault is sealed/);
    vault.isSealed = false;
    await rig.advance(5000);
    expect(state(queue())).toBe('Ready');
  });

  it.each([
    [{ warnings: ['Invalid path for a versioned K/V secrets engine'] }, /^VaultError: .*Invalid path/],
    [{ data: { username: 'a', password: 'b' } }, /^InvalidSecret: .*not a KV version 2 secret/],
  ])('answering %j is reported', async (answer, expected) => {
    const { rig, state, vault } = withVault();
    vault.secret = answer;
    await rig.apply(queue());
    expect(state(queue())).toMatch(expected);
  });

  it("holds a SchemaReplication's credentials", async () => {
    const { rig, read } = withVault();
    const secretBackend = { vault: { secretPath: 'secret/data/main' } };
    await rig.apply(manifest('SchemaReplication', 'r', { secretBackend, endpoints: 'a:5672' }));
    expect(read('global-parameters/schema_definition_sync_upstream').value).toEqual({
      username: 'guest',
      password: 'guest',
      endpoints: ['a:5672'],
    });
  });

  it('is asked for by name when it is not configured, and its certificate is always verified', async () => {
    const { rig, state } = withCluster(inVault);
    await rig.apply(queue());
    expect(state(queue())).toMatch(/^VaultNotConfigured: .*VAULT_ADDR/);
    expect(() => withVault({ VAULT_SKIP_VERIFY: 'true' })).toThrow(/VAULT_CACERT/);
  });
});
