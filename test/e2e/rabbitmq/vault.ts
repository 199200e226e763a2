import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, request } from 'undici';
import { freePort, startProcess, temporaryFolder } from '../../support/process.ts';

/** A real Vault in development mode, over TLS, where the cluster's ServiceAccounts can log in. */
export async function startVault(cluster) {
  const folder = temporaryFolder('vault');
  const listen = `127.0.0.1:${await freePort()}`;
  const [address, caFile] = [`https://${listen}`, join(folder, 'vault-ca.pem')];
  const program = startProcess(
    'vault',
    [
      'server',
      '-dev-tls',
      `-dev-tls-cert-dir=${folder}`,
      `-dev-listen-address=${listen}`,
      '-dev-root-token-id=root',
      '-dev-no-store-token',
    ],
    { env: { HOME: folder } },
  );

  async function api(method, path, body) {
    const { statusCode, body: reply } = await request(`${address}/v1/${path}`, {
      method,
      headers: { 'x-vault-token': 'root' },
      body: body && JSON.stringify(body),
      dispatcher: new Agent({ connect: { ca: readFileSync(caFile) }, pipelining: 0 }),
    });
    const text = await reply.text();
    if (statusCode >= 300) throw new Error(`${method} ${path}: ${statusCode} ${text}`);
    return text && JSON.parse(text);
  }
  await program.until(() => api('GET', 'secret/config'));

  await cluster.kubectl([
    'create',
    'clusterrolebinding',
    'vault',
    '--clusterrole=system:auth-delegator',
    '--serviceaccount=default:vault',
  ]);
  await api('POST', 'sys/auth/kubernetes', { type: 'kubernetes' });
  await api('POST', 'auth/kubernetes/config', {
    kubernetes_host: cluster.url,
    kubernetes_ca_cert: cluster.ca,
    token_reviewer_jwt: await cluster.tokenFor('default', 'vault'),
    disable_local_ca_jwt: true,
  });
  return { address, caFile, api, stop: () => program.kill() };
}
