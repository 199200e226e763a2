import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import {
  annotated,
  manifest,
  named,
  provisionedCluster,
  secret,
  stateOf,
} from '../../providers/rabbitmq/manifests.ts';
import { BROKER_NEEDS, startBroker } from '../../support/broker.ts';
import { createAuthority } from '../../support/certificates.ts';
import { eventually } from '../../support/eventually.ts';
import { NAMESPACE } from '../../support/install.ts';
import { lacks } from '../../support/needs.ts';
import { temporaryFolder } from '../../support/process.ts';
import { STACK_NEEDS, startStack } from '../../support/stack.ts';
import { CLUSTER_CRD, inNamespace, provision, upstreamExamples, using, watching } from './support.ts';
import { startVault } from './vault.ts';

const PREFIX = { rabbitmq: { additionalConfig: 'management.path_prefix = /rabbit\n' } };
const PORTS = { management: 15672, 'management-tls': 15671 };
const VAULT_PATH = 'secret/data/rabbitmq/cluster-vault-a/creds';

const queueOn = (name, reference, metadata) =>
  named('Queue', name, { rabbitmqClusterReference: reference }, metadata);

describe.skipIf(lacks(...STACK_NEEDS, ...BROKER_NEEDS, 'openssl', 'vault'))(
  'reaching a RabbitMQ broker',
  () => {
    let stack, cluster, broker, vault, authority, args, expectState, expectReady, read, expectOnBroker;
    const connection = (name, more) =>
      secret(name, { uri: broker.url, username: 'guest', password: 'guest', ...more });

    beforeAll(async () => {
      authority = await createAuthority();
      const tls = await authority.server(['localhost', 'secure.default.svc', 'untrusted.default.svc']);
      broker = await startBroker({ tls, pathPrefix: '/rabbit', links: true });
      const tokenFile = join(temporaryFolder('token'), 'token');
      const env = {};
      args = [
        `--connect-to=*.svc:15672:127.0.0.1:${broker.port}`,
        `--connect-to=*.svc:15671:127.0.0.1:${broker.tlsPort}`,
        `--rabbitmq-vault-token-file=${tokenFile}`,
        `--rabbitmq-vault-paths=secret/data/*@default,secret/data/rabbitmq/{namespace}/*,${VAULT_PATH}@vault-support`,
      ];
      async function before(fresh) {
        await fresh.createNamespace(NAMESPACE);
        writeFileSync(tokenFile, await fresh.tokenFor(NAMESPACE, 'hawser'));
        vault = await startVault(fresh);
        await vault.api('PUT', 'sys/policies/acl/rabbitmq', {
          policy: 'path "secret/data/rabbitmq/*" { capabilities = ["read"] }',
        });
        await vault.api('POST', 'auth/kubernetes/role/messaging-topology-operator', {
          bound_service_account_names: 'hawser',
          bound_service_account_namespaces: NAMESPACE,
          token_policies: 'rabbitmq',
        });
        await vault.api('POST', VAULT_PATH, { data: { username: 'guest', password: 'guest' } });
        Object.assign(env, { VAULT_ADDR: vault.address, VAULT_CACERT: vault.caFile });
      }
      // With so long an interval, whatever happens here happens because something changed.
      stack = await startStack({ providers: 'rabbitmq', interval: '30m', args, env, before });
      ({ cluster } = stack);
      ({ expectState, expectReady } = watching(cluster));
      ({ read, expectOnBroker } = using(broker));
    });
    afterAll(() => Promise.all([stack?.stop(), broker?.stop(), vault?.stop()]));

    it('without the RabbitmqCluster CRD fails only the objects that name one, until it comes', async () => {
      const [byName, bySecret] = [queueOn('by-name', { name: 'plain' }), named('Queue', 'by-secret')];
      await cluster.apply([connection('rabbitmq'), byName, bySecret]);
      await expectReady(bySecret);
      await expectState(/^ClusterNotFound: .*CRD is not installed/, byName);
      await cluster.apply(CLUSTER_CRD());
      await provision(cluster, provisionedCluster('plain', 'default', { spec: PREFIX, ports: PORTS }));
      await expectReady(byName);
      expect(await read('queues/%2F/by-name')).toBeDefined();
    });

    it('makes 1,000 queues Ready with at most 4 API requests each beyond their creation', async ({
      annotate,
    }) => {
      const place = inNamespace(await cluster.createNamespace('many'));
      await cluster.apply(place(connection('rabbitmq')));
      await expectReady(await cluster.apply(place(named('Vhost', 'many'))));
      const verb = ['GET', 'LIST', 'POST', 'PUT', 'PATCH', 'APPLY', 'DELETE'];
      const resource = ['queues', 'vhosts', 'secrets', 'events', 'namespaces', 'customresourcedefinitions'];
      const [before, started] = [await cluster.requestCount({ verb, resource }), performance.now()];

      const pending = Array.from({ length: 1000 }, (_, index) =>
        named('Queue', `q-${index}`, { vhost: 'many' }),
      );
      const create = async () => {
        while (pending.length > 0)
          await cluster.request('POST', '/apis/rabbitmq.com/v1beta1/namespaces/many/queues', pending.pop());
      };
      await Promise.all(Array.from({ length: 8 }, create));
      const patient = { timeout: 200_000, every: 500 };
      await eventually(
        async () => expect((await read('queues/many?disable_stats=true&columns=name')).length).toBe(1000),
        patient,
      );
      let polls = 0;
      await eventually(async () => {
        polls++;
        const queues = await cluster.list('rabbitmq.com/v1beta1', 'Queue', 'many');
        expect(queues.filter((queue) => stateOf(queue) === 'Ready').length).toBe(1000);
      }, patient);

      const seconds = (performance.now() - started) / 1000;
      const each = ((await cluster.requestCount({ verb, resource })) - before - polls - 1000) / 1000;
      await annotate(`1,000 queues were Ready in ${seconds.toFixed(1)} s, with ${each} API requests each`);
      // When its cache lags, Metacontroller repeats a status write, for a few objects in a thousand.
      expect(Number(each.toFixed(1))).toBeLessThanOrEqual(4);
    });

    describe.concurrent('by', () => {
      it("a RabbitmqCluster's TLS port and its own CA, with clear errors when the certificate does not do", async () => {
        const trusted = { ...PREFIX, tls: { secretName: 'certificate', caSecretName: 'authority' } };
        await cluster.apply(secret('authority', { 'ca.crt': authority.cert }));
        const specs = {
          secure: trusted,
          misnamed: trusted,
          untrusted: { ...PREFIX, tls: { secretName: 'certificate' } },
        };
        for (const [name, spec] of Object.entries(specs)) {
          await provision(cluster, provisionedCluster(name, 'default', { spec, ports: PORTS }));
          await cluster.apply(queueOn(name, { name }));
        }
        await expectReady(queueOn('secure'));
        await expectState(/^Unreachable: https:\/\/misnamed.*certificate/, queueOn('misnamed'));
        await expectState(/^Unreachable: https:\/\/untrusted.*certificate/, queueOn('untrusted'));
      });

      it('a connection Secret with a CA, which takes effect as soon as its password is right', async () => {
        const over = { uri: `${broker.tlsUrl}/`, 'ca.crt': authority.cert };
        const queue = queueOn('over-tls', { connectionSecret: { name: 'tls' } });
        await cluster.apply([connection('tls', { ...over, password: 'outdated' }), queue]);
        await expectState(/^LoginRefused: .*Secret default\/tls$/, queue);
        await cluster.apply(connection('tls', over));
        await expectReady(queue);
      });

      it('a connection Secret with a wrong path, which is not taken for a queue that is gone', async () => {
        const queue = named('Queue', 'astray', {
          vhost: 'astray',
          rabbitmqClusterReference: { connectionSecret: { name: 'astray' } },
        });
        await broker.api('PUT', 'vhosts/astray', {});
        await cluster.apply([connection('astray'), queue]);
        await expectReady(queue);
        await cluster.apply(connection('astray', { uri: `${broker.url}/api` }));
        await expectState(/^NotTheManagementApi: .*404/, queue);
        await cluster.delete(queue);
        await expectState(/^NotTheManagementApi: .*retain/, queue);
        await cluster.apply(connection('astray'));
        await expectState(/^Gone$/, queue);
        expect(await read('queues/astray/astray')).toBeUndefined();
      });

      it('a RabbitmqCluster in another namespace, while it consents, runs and exists', async () => {
        const parts = provisionedCluster('shared', await cluster.createNamespace('platform'), {
          spec: PREFIX,
        });
        const queue = queueOn('tenant', { name: 'shared', namespace: 'platform' });
        await provision(cluster, parts);
        await cluster.apply(queue);
        await expectState(/^NamespaceNotAllowed/, queue);
        await cluster.patch(parts.cluster, {
          metadata: { annotations: { 'rabbitmq.com/topology-allowed-namespaces': 'default' } },
        });
        await expectReady(queue);
        await cluster.patch(parts.cluster, { spec: { replicas: 0 } });
        await expectState(/^ClusterScaledToZero/, queue);
        await cluster.delete(queue);
        await expectState(/^ClusterScaledToZero: .*retain/, queue);
        await cluster.delete(parts.cluster);
        await expectState(/^Gone$/, queue);
      });

      it('credentials from Vault, logging in again when its token is revoked', async () => {
        const inVault = (name, defaultUserPath) => {
          const parts = provisionedCluster(name, 'default', {
            spec: { ...PREFIX, secretBackend: { vault: { defaultUserPath } } },
          });
          return provision(cluster, { ...parts, login: undefined });
        };
        await Promise.all([inVault('vaulted', VAULT_PATH), inVault('forbidden', 'secret/data/other')]);
        await expectReady(await cluster.apply(queueOn('vaulted', { name: 'vaulted' })));

        await vault.api('POST', 'sys/leases/revoke-prefix/auth/kubernetes', { sync: true });
        await vault.api('POST', 'secret/data/rabbitmq/primary', {
          data: { username: 'copier', password: 'from-vault' },
        });
        const secretBackend = { vault: { secretPath: 'secret/data/rabbitmq/primary' } };
        await cluster.apply(
          manifest('SchemaReplication', 'vaulted', { secretBackend, endpoints: 'primary:5672' }),
        );
        await expectOnBroker('global-parameters/schema_definition_sync_upstream', {
          value: { password: 'from-vault' },
        });
        await expectState(
          /^VaultError: Vault answered 403 .*permission denied/,
          await cluster.apply(queueOn('forbidden', { name: 'forbidden' })),
        );
      });

      it("a Vault path only if it is allowed for the object's namespace", async () => {
        const place = inNamespace(await cluster.createNamespace('tenant'));
        const replication = (secretPath) =>
          place(
            manifest('SchemaReplication', 'r', {
              secretBackend: { vault: { secretPath } },
              endpoints: 'a:1',
            }),
          );
        await cluster.apply([place(connection('rabbitmq')), replication(VAULT_PATH)]);
        await expectState(/^VaultPathNotAllowed: .*namespace tenant/, replication());
        await cluster.delete(replication());
        await expectState(/^Gone$/, replication());

        const ownPath = 'secret/data/rabbitmq/tenant/main';
        await vault.api('POST', ownPath, { data: { username: 'guest', password: 'guest' } });
        for (const [name, defaultUserPath] of Object.entries({ own: ownPath, another: VAULT_PATH })) {
          const spec = { ...PREFIX, secretBackend: { vault: { defaultUserPath } } };
          await provision(cluster, { ...provisionedCluster(name, 'tenant', { spec }), login: undefined });
          await cluster.apply(place(queueOn(name, { name })));
        }
        await expectReady(place(queueOn('own')));
        await expectState(/^VaultPathNotAllowed/, place(queueOn('another')));
      });
    });

    it("makes the topology operator's examples Ready, once what they assume exists", async () => {
      const assumed = [
        ['vhosts/%2Ftest-vhost', {}],
        ['vhosts/%2Fa-vhost', {}],
        ['users/test-user', { tags: '', password: 'assumed' }],
        ['exchanges/%2Ftest-vhost/test', {}],
        ['queues/%2Ftest-vhost/test', {}],
      ];
      for (const [path, body] of assumed) await broker.api('PUT', path, body);
      const blanks = {
        'my-rabbitmq-creds': connection('').stringData,
        'federation-uri': { uri: broker.amqpUri('upstream') },
        'shovel-secret': { srcUri: broker.amqpUri('source'), destUri: broker.amqpUri('destination') },
      };
      const annotations = { 'rabbitmq.com/operator-connection-uri': broker.url };

      const applied = [];
      for (const { folder, objects } of upstreamExamples()) {
        const place = inNamespace(await cluster.createNamespace(folder));
        const of = (kind) => objects.filter((object) => object.kind === kind);
        const topology = objects.filter(({ kind }) => kind !== 'Secret' && kind !== 'RabbitmqCluster');
        for (const name of new Set(
          topology.flatMap(({ spec }) => spec.rabbitmqClusterReference.name ?? []),
        )) {
          const { spec } = of('RabbitmqCluster').find(({ metadata }) => metadata.name === name) ?? {};
          await provision(cluster, provisionedCluster(name, folder, { spec, annotations }));
        }
        const filledIn = (one) =>
          blanks[one.metadata.name] ? secret(one.metadata.name, blanks[one.metadata.name]) : one;
        await cluster.apply(of('Secret').map(filledIn).map(place));
        applied.push(...(await cluster.apply(topology.map(place))));
      }
      expect(new Set(applied.map(({ kind }) => kind)).size).toBe(12);
      await expectReady(applied);
    });

    it('trusts the roots in --ca-file', async () => {
      await stack.hawser.restart({ args: [...args, `--ca-file=${authority.certFile}`] });
      await expectReady(
        await cluster.apply(
          annotated(queueOn('untrusted', { name: 'untrusted' }), 'reconcile-requested-at', 'now'),
        ),
      );
      expect(await read('queues/%2F/untrusted')).toBeDefined();
    });
  },
);
