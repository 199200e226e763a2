import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { proxiesIn } from '../../../src/io/http/proxies.ts';
import { connectToApiServer } from '../../../src/io/kube/api-server.ts';
import { findCluster } from '../../../src/io/kube/kubeconfig.ts';
import { folderWith } from '../../support/cli.ts';
import { offLoopback, startForwardProxy } from '../../support/forward-proxy.ts';
import { onLoopback } from '../../support/loopback.ts';

const API_VERSION = 'client.authentication.k8s.io/v1';

/** A client with this kubeconfig, and a server that gives `answer(request, count)`. */
async function connect({
  answer = (_request, _count) => ({}),
  user = {},
  cluster = {},
  plugin = '',
  ...circumstances
}) {
  const seen = [];
  const server = await onLoopback({
    handle: (request) => ({ status: 200, ...answer(request, seen.push(request)) }),
  });
  const url = offLoopback(server.url);
  const folder = folderWith({
    config: JSON.stringify({
      'current-context': 'c',
      contexts: [{ name: 'c', context: { cluster: 'k', user: 'u' } }],
      clusters: [{ name: 'k', cluster: { server: url, ...cluster } }],
      users: [{ name: 'u', user }],
    }),
    'bin/plugin': `#!/bin/sh\ncd "$(dirname "$0")"\necho "$KUBERNETES_EXEC_INFO" >> runs\nrun=$(grep -c . runs)\n${plugin}`,
    'bin/runs': '',
  });
  chmodSync(join(folder, 'bin/plugin'), 0o755);
  const access = await findCluster({ KUBECONFIG: join(folder, 'config') });
  const apiServer = await connectToApiServer(access, circumstances);
  return {
    url,
    seen,
    ask: (request = {}) =>
      apiServer({ method: 'GET', path: '/api', headers: {}, timeout: 30_000, ...request }),
    runs: () =>
      readFileSync(join(folder, 'bin/runs'), 'utf8')
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
  };
}

describe('an API server that asks to wait', () => {
  const busy = (status, seconds) => ({ status, headers: seconds ? { 'retry-after': seconds } : {} });

  it('is sent the same write again, no sooner than it said', async () => {
    const times = [];
    const { ask, seen } = await connect({
      answer: () => (times.push(Date.now()) === 1 ? busy(429, '1') : {}),
    });
    expect((await ask({ method: 'POST', body: '{}' })).status).toBe(200);
    expect(seen.map(({ body }) => body)).toEqual(['{}', '{}']);
    expect(times[1] - times[0]).toBeGreaterThan(990);
  });

  it.each([
    ['GET', 429, '0', 11],
    ['GET', 503, '0', 11],
    ['POST', 504, '0', 1],
    ['GET', 429, '31', 1],
    ['GET', 429, '', 1],
  ])(
    'and answers every %s with %i and Retry-After "%s" is asked %i times',
    async (method, status, seconds, times) => {
      const { ask, seen } = await connect({ answer: () => busy(status, seconds) });
      expect([(await ask({ method })).status, seen.length]).toEqual([status, times]);
    },
  );
});

describe('a credential plugin', () => {
  const exec = (more = {}) => ({ exec: { apiVersion: API_VERSION, command: './bin/plugin', ...more } });
  const issuing = (more = '') => `echo '{"status":{${more}"token":"t'$run'"}}'`;
  const tokens = (seen) => seen.map(({ headers }) => headers.authorization.replace('Bearer ', ''));

  it('is run once, and once more when its token is refused', async () => {
    const { ask, seen, runs } = await connect({
      user: exec(),
      plugin: issuing(),
      answer: ({ headers }, count) =>
        count > 3 && headers.authorization === 'Bearer t1' ? { status: 401 } : {},
    });
    await Promise.all([ask(), ask(), ask()]);
    expect(tokens(seen)).toEqual(['t1', 't1', 't1']);
    const replies = await Promise.all([ask(), ask(), ask()]);
    expect([...replies.map(({ status }) => status), runs().length]).toEqual([200, 200, 200, 2]);
  });

  it.each([
    ['2001-01-01T00:00:00Z', ['t1', 't2']],
    ['2999-01-01T00:00:00Z', ['t1', 't1']],
  ])('whose token expires at %s gives %j', async (time, expected) => {
    const { ask, seen } = await connect({
      user: exec(),
      plugin: issuing(`"expirationTimestamp":"${time}",`),
    });
    await ask();
    await ask();
    expect(tokens(seen)).toEqual(expected);
  });

  it('gets its arguments, its variables and, if it asks, the cluster', async () => {
    const { ask, seen, runs, url } = await connect({
      user: exec({
        args: ['a b'],
        env: [{ name: 'WHO', value: 'me' }],
        provideClusterInfo: true,
        interactiveMode: 'Never',
      }),
      cluster: { extensions: [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'x' } }] },
      plugin: `echo '{"status":{"token":"'"$1 $WHO"'"}}'`,
    });
    await ask();
    const spec = { interactive: false, cluster: { server: url, config: { audience: 'x' } } };
    expect([...tokens(seen), ...runs()]).toEqual([
      'a b me',
      { kind: 'ExecCredential', apiVersion: API_VERSION, spec },
    ]);
  });

  it('is not run for a user who has a token', async () => {
    const { ask, seen, runs } = await connect({ user: { ...exec(), token: 'inline' }, plugin: issuing() });
    await ask();
    expect([...tokens(seen), ...runs()]).toEqual(['inline']);
  });

  it.each([
    [{ command: './absent', installHint: 'Install it.\n' }, '', /absent was not found\. Install it\.$/],
    [{ command: './config' }, '', /could not be started \(EACCES\)$/],
    [{ interactiveMode: 'Always' }, '', /needs a terminal/],
    [{}, 'exit 3', /plugin failed with exit code 3/],
    [{}, 'echo s3cret', /plugin printed no ExecCredential with a token, or a certificate and key$/],
  ])('with %j that does "%s" is named as the cause', async (config, plugin, message) => {
    const { ask, seen } = await connect({ user: exec(config), plugin });
    await expect(ask()).rejects.toMatchObject({ message: expect.stringMatching(message), sent: false });
    expect(seen).toEqual([]);
  });

  it("that is slow does not hold a hook past its deadline, and serves the hook's next call", async () => {
    const { ask, seen } = await connect({ user: exec(), plugin: `sleep 1; ${issuing()}` });
    await expect(ask({ timeout: 50 })).rejects.toThrow('has not finished');
    await ask();
    expect(tokens(seen)).toEqual(['t1']);
  });

  it('may take longer than the request when a person is signing in', async () => {
    const { ask } = await connect({ user: exec(), plugin: `sleep 3; ${issuing()}`, attended: true });
    expect((await ask({ timeout: 2900 })).status).toBe(200);
  });
});

describe("a kubeconfig's impersonation", () => {
  it("lends nothing to a request that acts as a tenant's ServiceAccount", async () => {
    const { ask, seen } = await connect({ user: { as: 'ann', 'as-uid': '7', 'as-groups': ['admins'] } });
    await ask();
    await ask({ headers: { 'impersonate-user': 'deployer' } });
    const actedAs = ({ headers }) => ['user', 'uid', 'group'].map((part) => headers[`impersonate-${part}`]);
    expect(seen.map(actedAs)).toEqual([
      ['ann', '7', 'admins'],
      ['deployer', undefined, undefined],
    ]);
  });

  it.each([
    [{ 'as-groups': ['admins'] }, 'but no as'],
    [{ as: 'ann', 'as-groups': 'admins' }, 'needs lists of strings'],
  ])('of %j is refused', async (user, message) => {
    await expect(connect({ user })).rejects.toThrow(message);
  });
});

it("a cluster's proxy-url wins over the environment's proxy", async () => {
  const [own, common] = [await startForwardProxy(), await startForwardProxy()];
  const proxies = proxiesIn({ HTTP_PROXY: common.url });
  const first = await connect({ proxies, cluster: { 'proxy-url': own.url } });
  const second = await connect({ proxies });
  await Promise.all([first.ask(), second.ask()]);
  expect([own.asked, common.asked]).toEqual([[`GET ${first.url}/api`], [`GET ${second.url}/api`]]);
});
