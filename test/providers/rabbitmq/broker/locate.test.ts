import { describe, expect, it } from 'vitest';
import { CLUSTERS } from '../../../../src/providers/rabbitmq/resources.ts';
import { basicCredentials, jsonReply } from '../../../../src/sandbox/simulator.ts';
import { manifest, named, provisionedCluster, secret } from '../manifests.ts';
import { ADDRESS, CONNECTION, setUp, withFileText } from '../setup.ts';

const ALLOWED = 'rabbitmq.com/topology-allowed-namespaces';
const queue = (reference = { name: 'main' }, namespace = 'default') =>
  named('Queue', 'q', { rabbitmqClusterReference: reference }, { namespace });
const BOTH_PORTS = { management: 15672, 'management-tls': 15671 };
const TLS = { tls: { secretName: 'certificate' } };

function withCluster(cluster = {}, options = {}) {
  const test = setUp(options);
  const parts = provisionedCluster('main', 'default', { ports: BOTH_PORTS, ...cluster });
  test.bed.upstreams['http://main.default.svc:15672'] = test.broker;
  test.bed.cluster.install(CLUSTERS);
  for (const part of Object.values(parts)) test.bed.cluster.apply(part);
  return { ...test, ...parts };
}

async function firstRequest({ bed }, object) {
  const sent = [];
  bed.intercept = (request, deliver) => (
    request.origin.includes('kubernetes') || sent.push(request),
    deliver()
  );
  await bed.apply(object);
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
    test.bed.cluster.apply(connection({ uri }));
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
    const { bed, broker, state } = setUp();
    broker.api('PUT', 'users/viewer', { tags: 'management', password: 'viewer-password' });
    await bed.apply(connection(data), bySecret);
    expect(state(bySecret)).toMatch(expected);
    await bed.apply(CONNECTION);
    expect(state(bySecret)).toBe('Ready');
  });

  it('is the only Secret that comes with a call, with or without the label of the topology operator', async () => {
    const { bed } = setUp();
    const labels = { 'rabbitmq.com/topology-operator': 'true' };
    await bed.apply(secret('unrelated', {}, { labels }), bySecret);
    expect((await bed.driver.prepare(bySecret)).related).toEqual([bed.cluster.get(CONNECTION)]);
  });

  it("does not take a proxy's 404 for the broker's", async () => {
    const { bed, state } = setUp({
      upstreams: { [ADDRESS]: { handle: () => ({ status: 404, body: '<html>' }) } },
    });
    await bed.apply(bySecret);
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
    await test.bed.apply(
      secret('authority', { 'ca.crt': 'ONE' }),
      secret('certificate', { 'ca.crt': 'TWO' }),
    );
    expect((await firstRequest(test, queue())).tls).toEqual({ ca: 'ONE\nTWO' });
  });

  it('is logged in to with the Secret that its status names', async () => {
    const test = withCluster();
    test.bed.cluster.patch(test.cluster, { status: { binding: { name: 'external' } } });
    test.bed.cluster.apply(secret('external', { username: 'outside', password: 'external-password' }));
    expect(basicCredentials(await firstRequest(test, queue())).username).toBe('outside');
  });

  it('costs no Kubernetes request at rest', async () => {
    const { bed, state } = withCluster();
    await bed.apply(queue());
    bed.api.requests.length = 0;
    await bed.advance(180_000);
    expect([state(queue()), ...bed.api.requests]).toEqual(['Ready']);
  });

  it('whose CRD is absent fails only the objects that name one', async () => {
    const { bed, state } = setUp();
    await bed.apply(queue(), named('Queue', 'other'));
    expect(state(queue())).toMatch(/^ClusterNotFound: .*CRD is not installed/);
    expect(state(named('Queue', 'other'))).toBe('Ready');
  });

  it.each([
    ['is gone', ({ bed, cluster }) => bed.cluster.delete(cluster), /^ClusterNotFound/, /^Gone/],
    [
      'is scaled to zero',
      ({ bed, cluster }) => bed.cluster.patch(cluster, { spec: { replicas: 0 } }),
      /^ClusterScaledToZero/,
      /^ClusterScaledToZero: .*retain/,
    ],
    [
      'has lost its Secret',
      ({ bed, login }) => bed.cluster.delete(login),
      /^SecretNotFound/,
      /^SecretNotFound/,
    ],
    [
      'has lost its Service',
      ({ bed, service }) => bed.cluster.delete(service),
      /^ServiceNotFound/,
      /^ServiceNotFound/,
    ],
    [
      'has no such port',
      ({ bed, service }) => bed.cluster.patch(service, { spec: { ports: [] } }),
      /^InvalidService: .*management$/,
      /^InvalidService/,
    ],
    [
      'has no status',
      ({ bed, cluster }) => bed.cluster.setStatus(cluster, {}),
      /^ClusterNotReady/,
      /^ClusterNotReady/,
    ],
  ])(
    'that %s is reported, and lets an object go only if that is proof',
    async (_name, change, live, deleted) => {
      const test = withCluster();
      await test.bed.apply(queue());
      test.writes();
      change(test);
      await test.bed.settle();
      expect(test.state(queue())).toMatch(live);
      await test.bed.delete(queue());
      expect(test.state(queue())).toMatch(deleted);
      expect(test.writes()).toEqual([]);
    },
  );

  it('that cannot be read is not taken for gone', async () => {
    const { bed, state } = withCluster();
    await bed.apply(queue());
    bed.intercept = async (request, deliver) =>
      request.path.includes('rabbitmqclusters') ? { status: 503, headers: {}, body: '{}' } : deliver();
    await bed.delete(queue());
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
    await test.bed.apply(tenant);
    test.bed.cluster.patch(targetOf(test), { metadata: { annotations: { [ALLOWED]: allowed } } });
    await test.bed.settle();
    expect(test.state(tenant)).toMatch(expected);
  });
});

describe("the topology operator's variables", () => {
  it('OPERATOR_SCOPE_NAMESPACE leaves other namespaces alone', async () => {
    const { bed, state, writes } = setUp({ env: { OPERATOR_SCOPE_NAMESPACE: 'shop, billing' } });
    await bed.apply(named('Queue', 'q'));
    expect([bed.cluster.get(queue()).status?.conditions, ...writes()]).toEqual([undefined]);
    await bed.delete(queue());
    expect(state(queue())).toBe('Gone');
  });

  it('SYNC_PERIOD sets the interval, unless that is given', async () => {
    const env = { SYNC_PERIOD: '5s' };
    const { bed, broker, read } = setUp({ env });
    await bed.apply(named('Queue', 'q'));
    broker.api('DELETE', 'queues/%2F/q');
    await bed.advance(5000);
    expect(read('queues/%2F/q')).toBeDefined();
    expect(setUp({ env, settings: { interval: '9s' } }).bed.kinds[0].interval).toBeUndefined();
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
    const test = withCluster(inVault, {
      env: { VAULT_ADDR: 'http://vault:8200/', ...env },
      settings: { 'rabbitmq-vault-paths': 'secret/*' },
      wrapIo: withFileText('the-jwt\n'),
    });
    test.bed.upstreams['http://vault:8200'] = vault;
    test.bed.cluster.delete(test.login);
    return { ...test, vault };
  }

  it('is logged in to once, and again when the token lapses', async () => {
    const { bed, state, vault } = withVault({
      OPERATOR_VAULT_ROLE: 'hawser',
      OPERATOR_VAULT_AUTH_PATH: 'auth/other',
      OPERATOR_VAULT_NAMESPACE: 'team',
    });
    await bed.apply(queue());
    await bed.advance(180_000);
    expect(vault.logins).toEqual([
      { path: '/v1/auth/other/login', namespace: 'team', role: 'hawser', jwt: 'the-jwt' },
    ]);
    vault.tokens.length = 0;
    await bed.advance();
    expect([state(queue()), ...bed.cluster.events(queue())]).toEqual(['Ready']);
  });

  it('is tried again after a failed first login', async () => {
    const { bed, state, vault } = withVault();
    vault.isSealed = true;
    await bed.apply(queue());
    expect(state(queue())).toMatch(/^VaultError: .*log in as messaging-topology-operator: Vault is sealed/);
    vault.isSealed = false;
    await bed.advance(5000);
    expect(state(queue())).toBe('Ready');
  });

  it.each([
    [{ warnings: ['Invalid path for a versioned K/V secrets engine'] }, /^VaultError: .*Invalid path/],
    [{ data: { username: 'a', password: 'b' } }, /^InvalidSecret: .*not a KV version 2 secret/],
  ])('answering %j is reported', async (answer, expected) => {
    const { bed, state, vault } = withVault();
    vault.secret = answer;
    await bed.apply(queue());
    expect(state(queue())).toMatch(expected);
  });

  it("holds a SchemaReplication's credentials", async () => {
    const { bed, read } = withVault();
    const secretBackend = { vault: { secretPath: 'secret/data/main' } };
    await bed.apply(manifest('SchemaReplication', 'r', { secretBackend, endpoints: 'a:5672' }));
    expect(read('global-parameters/schema_definition_sync_upstream').value).toEqual({
      username: 'guest',
      password: 'guest',
      endpoints: ['a:5672'],
    });
  });

  it('is asked for by name when it is not configured, and its certificate is always verified', async () => {
    const { bed, state } = withCluster(inVault);
    await bed.apply(queue());
    expect(state(queue())).toMatch(/^VaultNotConfigured: .*VAULT_ADDR/);
    expect(() => withVault({ VAULT_SKIP_VERIFY: 'true' })).toThrow(/VAULT_CACERT/);
  });
});
