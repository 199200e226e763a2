import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CLI } from './install.ts';
import { run, temporaryFolder } from './process.ts';

/** No kubeconfig, so that a test can never reach the developer's own cluster. */
export const NO_CLUSTER = { KUBECONFIG: '/nonexistent', KUBERNETES_SERVICE_HOST: '' };

/** Runs the built command: `{ code, stdout, stderr }`. */
export const hawser = (args, { env = {}, input = '' } = {}) =>
  run(process.execPath, [CLI, ...args], { input, env: { ...NO_CLUSTER, ...env } });

/** A temporary folder that holds these files, by relative path. */
export function folderWith(files) {
  const folder = temporaryFolder('files');
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}
