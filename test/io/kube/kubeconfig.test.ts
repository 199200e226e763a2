import { delimiter, join } from 'node:path';
import { expect, it } from 'vitest';
import { connectToApiServer } from '../../../src/io/kube/api-server.ts';
import { findCluster } from '../../../src/io/kube/kubeconfig.ts';
import { jsonReply } from '../../../src/sandbox/simulator.ts';
import { folderWith, hawser } from '../../support/cli.ts';
import { startForwardProxy } from '../../support/forward-proxy.ts';
import { onLoopback, selfSigned } from '../../support/loopback.ts';

const PLUGIN = 'console.log(JSON.stringify({ status: { token: "from-a-plugin" } }))';

it.each([
  [{ token: 'inline' }, 'Bearer inline'],
  [{ tokenFile: 'token' }, 'Bearer from-a-file'],
  [{ exec: { command: process.execPath, args: ['-e', PLUGIN] } }, 'Bearer from-a-plugin'],
])('a user of %o is sent as "%s", with several files merged as kubectl does', async (user, authorization) => {
  const { cert, key } = await selfSigned('127.0.0.1');
  const server = await onLoopback(
    { handle: ({ path, headers }) => jsonReply(200, [path, headers.authorization]) },
    { tls: { cert, key } },
  );
  const folder = folderWith({
    first: JSON.stringify({
      'current-context': 'c',
      contexts: [{ name: 'c', context: { cluster: 'k', user: 'u', namespace: 'shop' } }],
    }),
    'sub/second': JSON.stringify({
      'current-context': 'ignored',
      clusters: [
        { name: 'k', cluster: { server: `${server.url}/prefix/`, 'certificate-authority': 'ca.crt' } },
      ],
      users: [{ name: 'u', user }],
    }),
    'sub/ca.crt': cert,
    'sub/token': 'from-a-file\n',
  });
  const access = await findCluster({
    KUBECONFIG: ['absent', 'first', 'sub/second'].map((name) => join(folder, name)).join(delimiter),
  });
  expect(access.namespace).toBe('shop');
  const reply = await (
    await connectToApiServer(access)
  )({ method: 'GET', path: '/api', headers: {}, timeout: 30_000 });
  expect(JSON.parse(reply.body)).toEqual(['/prefix/api', authorization]);
});

it("a cluster's proxy-url is tunnelled through", async () => {
  const { cert, key } = await selfSigned('127.0.0.1');
  const server = await onLoopback({ handle: () => jsonReply(200, 'through') }, { tls: { cert, key } });
  const { url: proxyUrl, asked } = await startForwardProxy();
  const ask = await connectToApiServer({
    cluster: { server: server.url, caData: btoa(cert), proxyUrl },
    user: {},
  });
  const reply = await ask({ method: 'GET', path: '/api', headers: {}, timeout: 30_000 });
  expect([reply.body, ...asked]).toEqual(['"through"', `CONNECT ${new URL(server.url).host}`]);
});

it('a broken kubeconfig is named, and not quoted', async () => {
  const KUBECONFIG = join(folderWith({ config: 'users:\n- user:\n    token: "s3cret\n  name: [' }), 'config');
  const { message } = await findCluster({ KUBECONFIG }).catch((error) => error);
  expect(message).toContain(KUBECONFIG);
  expect(message).not.toContain('s3cret');
});

it('a kubeconfig in base64 is refused, named, and not quoted', async () => {
  const config = btoa('current-context: c');
  const KUBECONFIG = join(folderWith({ config }), 'config');
  const { message } = await findCluster({ KUBECONFIG }).catch((error) => error);
  expect(message).toMatch(`${KUBECONFIG} has no usable cluster`);
  expect(message).toMatch('base64');
  expect(message).not.toContain(config);
});

it.each(['', 'clusters: []'])(
  'a command says that the named kubeconfig %j has no cluster',
  async (config) => {
    const KUBECONFIG = join(folderWith({ config }), 'config');
    const { stderr } = await hawser(['plan'], { env: { KUBECONFIG } });
    expect(stderr).toContain(`${KUBECONFIG} has no usable cluster`);
  },
);

it('no kubeconfig and no Pod is no cluster', async () => {
  expect(await findCluster({ HOME: folderWith({}) })).toBeUndefined();
});
