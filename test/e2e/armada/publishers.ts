import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { serve, writeFiles } from '../../io/helm/fixtures.ts';
import { freePort, output, run, startProcess, temporaryFolder } from '../../support/process.ts';

export const LOGIN = { username: 'ann', password: 'open sesame' };
/** That password under bcrypt, the only hash that the registry takes. */
const HTPASSWD = 'ann:$2b$04$abcdefghijklmnopqrstuu/LVz6MZlItEy42I2juLihZ66HnQx/cy\n';

export const isLoggedIn = ({ headers }) =>
  headers.authorization === `Basic ${btoa(`${LOGIN.username}:${LOGIN.password}`)}`;

/** Returns the archive's path. */
export async function packaged(files, name, version, more = {}, into = temporaryFolder('package')) {
  const chartYaml = stringify({ apiVersion: 'v2', name, version, ...more });
  const folder = writeFiles(temporaryFolder('chart'), { ...files, 'Chart.yaml': chartYaml });
  await output('helm', ['package', folder, '-d', into]);
  return join(into, `${name}-${version}.tgz`);
}

/** A folder that Helm indexes, behind `LOGIN`. */
export async function startRepository() {
  const folder = temporaryFolder('repository');
  const web = await serve({
    '*': (request, response) =>
      isLoggedIn(request)
        ? response.end(readFileSync(join(folder, request.url)))
        : response.writeHead(401).end(),
  });
  let queue = Promise.resolve();
  /** One at a time, or an index could leave out an archive. */
  const publish = (files, name, version) =>
    (queue = queue.then(async () => {
      await packaged(files, name, version, {}, folder);
      await output('helm', ['repo', 'index', folder]);
    }));
  return { ...web, publish };
}

/** The path of a file for the Distribution registry. It is behind `LOGIN` unless `auth` says otherwise. */
export function registryConfig(host, { tls, auth } = {}) {
  const folder = temporaryFolder('registry');
  const config = {
    version: 0.1,
    storage: { filesystem: { rootdirectory: join(folder, 'data') } },
    http: { addr: host, ...(tls && { tls: { certificate: tls.certFile, key: tls.keyFile } }) },
    auth: auth ?? { htpasswd: { realm: 'charts', path: join(folder, 'htpasswd') } },
  };
  writeFiles(folder, { 'config.yml': stringify(config), htpasswd: HTPASSWD });
  return join(folder, 'config.yml');
}

export async function startRegistry({ tls, auth } = {}) {
  const folder = temporaryFolder('helm');
  const port = await freePort();
  const host = `127.0.0.1:${port}`;
  const program = startProcess('docker-registry', ['serve', registryConfig(host, { tls, auth })]);
  await program.until(async () => {
    const socket = connect(port, '127.0.0.1');
    await once(socket, 'connect');
    socket.destroy();
  });

  /** Returns the digest that Helm prints. */
  async function publish(...chart) {
    const flags = [
      `--username=${LOGIN.username}`,
      `--password=${LOGIN.password}`,
      tls ? `--ca-file=${tls.caFile}` : '--plain-http',
    ];
    const env = { HELM_CONFIG_HOME: folder, HELM_CACHE_HOME: folder };
    const { stdout, stderr } = await run(
      'helm',
      ['push', await packaged(...chart), `oci://${host}/charts`, ...flags],
      { env },
    );
    const [digest] = /sha256:\w+/.exec(stdout + stderr) ?? [];
    if (!digest) throw new Error(stderr);
    return digest;
  }
  return { url: `oci://${host}/charts`, publish, log: program.log, stop: () => program.stop() };
}
