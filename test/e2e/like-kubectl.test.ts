import { once } from 'node:events';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { serveSimulator } from '../../src/sandbox/simulator.ts';
import { createAuthority } from '../support/certificates.ts';
import { folderWith, hawser } from '../support/cli.ts';
import { CLUSTER_NEEDS, startCluster } from '../support/cluster.ts';
import { offLoopback, startForwardProxy } from '../support/forward-proxy.ts';
import { CLI } from '../support/install.ts';
import { lacks } from '../support/needs.ts';
import { run, startProcess } from '../support/process.ts';

const API_VERSION = 'client.authentication.k8s.io/v1';
const PLAN = ['plan', '--providers=rabbitmq'];

describe.skipIf(lacks(...CLUSTER_NEEDS, 'openssl'))(
  'a command reaches the API server as kubectl does',
  () => {
    let cluster, authority;
    beforeAll(async () => {
      authority = await createAuthority();
      cluster = await startCluster({ apiServerArgs: [`--client-ca-file=${authority.certFile}`] });
      await cluster.kubectl([
        'create',
        'clusterrolebinding',
        'a',
        '--clusterrole=cluster-admin',
        '--group=équipe',
        '--user=ann',
      ]);
    });
    afterAll(() => cluster?.stop());

    function kubeconfig({ user = { token: cluster.token }, server = {}, plugin = '' }) {
      const trust = { 'certificate-authority-data': btoa(cluster.ca), 'tls-server-name': 'kubernetes' };
      const folder = folderWith({
        config: JSON.stringify({
          'current-context': 'c',
          contexts: [{ name: 'c', context: { cluster: 'k', user: 'u' } }],
          clusters: [{ name: 'k', cluster: { server: cluster.url, ...trust, ...server } }],
          users: [{ name: 'u', user }],
        }),
        'bin/plugin': `#!/bin/sh\ncd "$(dirname "$0")"\necho "$KUBERNETES_EXEC_INFO" >> runs\n${plugin}`,
      });
      chmodSync(join(folder, 'bin/plugin'), 0o755);
      return { folder, KUBECONFIG: join(folder, 'config') };
    }

    /** How kubectl and then Hawser fared, with what `observe` makes of each. */
    async function both(config, observe = (_result, _folder) => ({}), env = {}) {
      const outcomes = [];
      for (const start of [
        (options) => run('kubectl', ['get', '--raw=/api/v1/namespaces'], options),
        (options) => hawser(PLAN, options),
      ]) {
        const { folder, KUBECONFIG } = kubeconfig(config);
        const result = await start({ env: { KUBECONFIG, ...env } });
        outcomes.push({ succeeded: result.code === 0, ...observe(result, folder) });
      }
      return outcomes;
    }

    const twice = (outcome) => [outcome, outcome];
    const exec = (more = {}) => ({
      exec: { apiVersion: API_VERSION, command: './bin/plugin', interactiveMode: 'Never', ...more },
    });
    const printing = (status) =>
      `cat <<'END'\n${JSON.stringify({ apiVersion: API_VERSION, kind: 'ExecCredential', status })}\nEND`;

    it('with a plugin beside the kubeconfig, which is run once and told the same', async () => {
      const [kubectl, own] = await both(
        { user: exec({ provideClusterInfo: true }), plugin: printing({ token: cluster.token }) },
        (_, folder) => ({
          runs: readFileSync(join(folder, 'bin/runs'), 'utf8')
            .split('\n')
            .filter(Boolean)
            .map((line) => JSON.parse(line)),
        }),
      );
      expect(kubectl).toMatchObject({ succeeded: true, runs: [{ kind: 'ExecCredential' }] });
      expect(own).toEqual(kubectl);
    });

    it('with a plugin that gives a client certificate', async () => {
      const { cert, key } = await authority.client('ann');
      const plugin = printing({ clientCertificateData: cert, clientKeyData: key });
      expect(await both({ user: exec(), plugin })).toEqual(twice({ succeeded: true }));
    });

    it('with a plugin that fails, whose reason is shown', async () => {
      const outcomes = await both(
        { user: exec(), plugin: 'echo your login has expired >&2; exit 1' },
        ({ stderr }) => ({ stderr }),
      );
      expect(outcomes).toEqual(
        twice({ succeeded: false, stderr: expect.stringContaining('your login has expired') }),
      );
    });

    it('with a plugin that shows a code and waits for the sign-in', async () => {
      const { folder, KUBECONFIG } = kubeconfig({
        user: exec(),
        plugin: `echo enter WXYZ >&2; until [ -e signed-in ]; do sleep 0.1; done\n${printing({ token: cluster.token })}`,
      });
      const command = startProcess(process.execPath, [CLI, ...PLAN], { env: { KUBECONFIG } });
      await command.until(() => expect(command.log()).toContain('enter WXYZ'));
      writeFileSync(join(folder, 'bin/signed-in'), '');
      expect((await command.exited).code).toBe(0);
    });

    it.each([
      [['other', 'équipe'], true],
      [['other'], false],
    ])('as a member of %j', async (groups, succeeded) => {
      const user = {
        token: cluster.token,
        as: 'bob',
        'as-uid': '7',
        'as-groups': groups,
        'as-user-extra': { 'a.test/b': ['c'] },
      };
      expect(await both({ user })).toEqual(twice({ succeeded }));
    });

    it.each([
      ['', true],
      ['0.0.0.0/8', false],
    ])('under HTTPS_PROXY and a NO_PROXY of "%s"', async (NO_PROXY, isProxied) => {
      const proxy = await startForwardProxy({ login: 'u:p' });
      const outcomes = await both(
        { server: { server: offLoopback(cluster.url) } },
        () => ({ isProxied: proxy.asked.splice(0).length > 0 }),
        { HTTPS_PROXY: proxy.url.replace('http://', 'u:p@'), NO_PROXY },
      );
      expect(outcomes).toEqual(twice({ succeeded: true, isProxied }));
    });

    it('when the first request and every fifth is answered with 429', async () => {
      let count = 0;
      const relay = await serveSimulator({
        async handle({ path }) {
          if (count++ % 5 === 0) return { status: 429, headers: { 'retry-after': '1' } };
          const headers = { authorization: `Bearer ${cluster.token}` };
          const [reply] = await once(https.get(cluster.url + path, { ca: cluster.ca, headers }), 'response');
          return { status: reply.statusCode, body: await text(reply) };
        },
      });
      onTestFinished(() => relay.close());
      const outcomes = await both({ server: { server: relay.url } }, () => ((count = 0), {}));
      expect(outcomes).toEqual(twice({ succeeded: true }));
    });
  },
);
