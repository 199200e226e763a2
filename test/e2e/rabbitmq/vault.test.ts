import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { runScript } from '../../../src/engine/run-script.ts';
import { Dialer } from '../../../src/io/http/dialer.ts';
import { undiciTransport } from '../../../src/io/http/transport.ts';
import { createIo } from '../../../src/io/io.ts';
import { readVaultLogin } from '../../../src/providers/rabbitmq/broker/vault.ts';
import { readOptions, SETTINGS } from '../../../src/providers/rabbitmq/settings.ts';
import { ManualClock } from '../../../src/sandbox/clock.ts';
import { SimulatedBroker } from '../../../src/sandbox/rabbitmq/broker.ts';
import { serveSimulator } from '../../../src/sandbox/simulator.ts';
import { readSettings } from '../../../src/sdk/settings.ts';
import { manifest, secret } from '../../providers/rabbitmq/manifests.ts';
import { folderWith, hawser } from '../../support/cli.ts';
import { CLUSTER_NEEDS, startCluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { startForwardProxy } from '../../support/forward-proxy.ts';
import { lacks } from '../../support/needs.ts';
import { freePort, startProcess, temporaryFolder } from '../../support/process.ts';
import { startVault } from './vault.ts';

const ALLOWED = 'secret/data/rabbitmq/main';

describe.skipIf(lacks(...CLUSTER_NEEDS, 'vault'))('with a real Vault', () => {
  let cluster, vault, broker, environment;
  beforeAll(async () => {
    cluster = await startCluster();
    vault = await startVault(cluster);
    broker = await serveSimulator(new SimulatedBroker({ now: Date.now }));
    const tokenFile = join(temporaryFolder('token'), 'token');
    writeFileSync(tokenFile, await cluster.tokenFor('default', 'hawser'));
    await vault.api('PUT', 'sys/policies/acl/rabbitmq', {
      policy: `path "${ALLOWED}" { capabilities = ["read"] }`,
    });
    await vault.api('POST', 'auth/kubernetes/role/messaging-topology-operator', {
      bound_service_account_names: 'hawser',
      bound_service_account_namespaces: 'default',
      token_policies: 'rabbitmq',
    });
    await vault.api('POST', ALLOWED, { data: { username: 'copier', password: 'from-vault' } });
    environment = {
      VAULT_ADDR: vault.address,
      VAULT_CACERT: vault.caFile,
      HAWSER_RABBITMQ_VAULT_PATHS: '*',
      HAWSER_RABBITMQ_VAULT_TOKEN_FILE: tokenFile,
    };
  });
  afterAll(() => Promise.all([cluster?.stop(), vault?.stop(), broker?.close()]));

  const revokeAll = () => vault.api('POST', 'sys/leases/revoke-prefix/auth/kubernetes', { sync: true });
  beforeEach(() => revokeAll());

  /** The accessors of all tokens, the root's among them. */
  const accessors = async () => (await vault.api('GET', 'auth/token/accessors?list=true')).data.keys;

  /** One replica, on a clock of its own. */
  function replica() {
    const [clock, dialer] = [new ManualClock(), new Dialer()];
    onTestFinished(() => dialer.close());
    const io = createIo({ clock, transport: undiciTransport((tls) => dialer.dispatcher(tls)) });
    const options = readOptions(readSettings(SETTINGS, {}, environment)).vault;
    const read = (path) =>
      runScript(readVaultLogin(options, path, 'default'), io).then(
        ({ password }) => password,
        ({ message }) => message,
      );
    const readTwenty = async (path) => [
      ...new Set(await Promise.all(Array.from({ length: 20 }, () => read(path)))),
    ];
    return { clock, readTwenty };
  }

  /** The command, for a manifest whose password is in Vault. */
  async function plan(env) {
    const secretBackend = { vault: { secretPath: ALLOWED } };
    const objects = [
      secret('rabbitmq', { uri: broker.url, username: 'guest', password: 'guest' }),
      manifest('SchemaReplication', 'r', { secretBackend, endpoints: 'a:1' }),
    ];
    const input = objects.map((object) => JSON.stringify(object)).join('\n---\n');
    const { code, stdout, stderr } = await hawser(['plan', '-f', '-'], {
      input,
      env: { ...environment, ...env },
    });
    expect(code, stdout + stderr).toBe(2);
  }

  it('twenty objects on a path that the policy denies share one token, and keep it', async () => {
    const { clock, readTwenty } = replica();
    const seen = new Set();
    for (let round = 0; round < 4; round++) {
      expect(await readTwenty('secret/data/other')).toEqual([expect.stringContaining('permission denied')]);
      for (const accessor of await accessors()) seen.add(accessor);
      await clock.sleep(70_000);
    }
    expect(seen.size).toBe(2);
  });

  it('one token takes the place of one that is old, or was revoked', async () => {
    const { clock, readTwenty } = replica();
    const seen = new Set();
    const steps = [
      async () => {},
      () => clock.sleep(11 * 60_000),
      () => revokeAll().then(() => clock.sleep(11_000)),
    ];
    for (const step of steps) {
      await step();
      expect(await readTwenty(ALLOWED)).toEqual(['from-vault']);
      const live = await accessors();
      expect(live).toHaveLength(2);
      for (const accessor of live) seen.add(accessor);
    }
    expect(seen.size).toBe(4);
  });

  it('a command leaves no token behind', async () => {
    await plan({});
    expect(await accessors()).toHaveLength(1);
  });

  /** The address of a `vault proxy` that requires the request header. */
  async function startVaultProxy(more = {}) {
    const listen = `127.0.0.1:${await freePort()}`;
    const config = {
      vault: { address: vault.address, ca_cert: vault.caFile },
      api_proxy: {},
      listener: [{ tcp: { address: listen, tls_disable: true, require_request_header: true } }],
      ...more,
    };
    const HOME = folderWith({ 'proxy.json': JSON.stringify(config) });
    const proxy = startProcess('vault', ['proxy', `-config=${join(HOME, 'proxy.json')}`], { env: { HOME } });
    onTestFinished(() => proxy.kill());
    await proxy.until(async () => expect((await fetch(`http://${listen}/v1/sys/health`)).status).toBe(412));
    return `http://${listen}`;
  }

  it('VAULT_AGENT_ADDR leads through a Vault Proxy that requires the request header', async () => {
    await plan({
      VAULT_AGENT_ADDR: await startVaultProxy(),
      VAULT_ADDR: `https://127.0.0.1:${await freePort()}`,
    });
    expect(await accessors()).toHaveLength(1);
  });

  it('a Vault Proxy that forces its own token on each request keeps that token', async () => {
    const config = {
      role: 'messaging-topology-operator',
      token_path: environment.HAWSER_RABBITMQ_VAULT_TOKEN_FILE,
    };
    const address = await startVaultProxy({
      api_proxy: { use_auto_auth_token: 'force' },
      auto_auth: { method: [{ type: 'kubernetes', config }] },
    });
    const headers = { 'x-vault-request': 'true' };
    await eventually(async () =>
      expect((await fetch(`${address}/v1/${ALLOWED}`, { headers })).status).toBe(200),
    );
    const before = await accessors();
    await plan({ VAULT_ADDR: address });
    expect(await accessors()).toEqual(expect.arrayContaining(before));
  });

  it('VAULT_PROXY_ADDR is a proxy for Vault alone, whatever NO_PROXY says', async () => {
    const proxy = await startForwardProxy();
    await plan({ VAULT_PROXY_ADDR: proxy.url, NO_PROXY: '*' });
    expect(new Set(proxy.asked)).toEqual(new Set([`CONNECT ${new URL(vault.address).host}`]));
  });

  it("a standby's redirect is followed", async () => {
    const standby = await serveSimulator({
      handle: ({ path }) => ({ status: 307, headers: { location: vault.address + path } }),
    });
    onTestFinished(() => standby.close());
    await plan({ VAULT_ADDR: standby.url });
    expect(await accessors()).toHaveLength(1);
  });
});
