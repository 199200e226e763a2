import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryFolder } from '../support/process.ts';
import { startProxy } from '../support/proxy.ts';

/** A proxy with the API server's own certificate that keeps each request, and a kubeconfig that leads to it. */
export async function slowApiServer(cluster, delay) {
  const tls = { cert: cluster.ca, ca: cluster.ca, key: readFileSync(cluster.keyFile) };
  const proxy = await startProxy(() => [new URL(cluster.url).port], { tls, delay });
  const kubeconfig = join(temporaryFolder('kubeconfig'), 'config');
  writeFileSync(kubeconfig, readFileSync(cluster.kubeconfig, 'utf8').replace(cluster.url, proxy.url));
  return { ...proxy, kubeconfig };
}
