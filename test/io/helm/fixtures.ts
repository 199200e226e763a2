import { once } from 'node:events';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Header } from 'tar';
import { RealHelm } from '../../../src/io/helm/index.ts';
import { Dialer } from '../../../src/io/http/dialer.ts';
import { temporaryFolder } from '../../support/process.ts';

export const chartYaml = (name) => `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`;

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** Any archive at all: an entry is a file's text, or header fields such as `type` and `linkpath`. */
export function tar(entries, mtime = new Date(0)) {
  const blocks = (Array.isArray(entries) ? entries : Object.entries(entries)).flatMap(([path, entry]) => {
    const isFile = typeof entry === 'string' || Buffer.isBuffer(entry);
    const body = Buffer.from(isFile ? entry : '');
    const header = new Header({
      path,
      mode: 0o644,
      mtime,
      size: body.length,
      type: 'File',
      ...(!isFile && entry),
    });
    header.encode();
    return [header.block, body, Buffer.alloc((512 - (body.length % 512)) % 512)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

export const tgz = (...args) => gzipSync(tar(...args));

export const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`${folder}/${path}`, content]));

/** A server on loopback. A route is a body or a handler; `requests` has what arrived. */
export async function serve(routes = {}, tls) {
  const requests = [];
  const server = (tls ? https.createServer(tls) : http.createServer()).on('request', (request, response) => {
    requests.push(request);
    const route = routes[request.url] ?? routes['*'];
    if (typeof route === 'function') route(request, response);
    else response.writeHead(route ? 200 : 404).end(route);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${port}`;
  return { server, routes, requests, port, url, close: () => server.close().closeAllConnections() };
}

export const treeOf = (source, more = {}) => ({
  name: 'chart',
  source: { subpath: '.', ...source },
  subcharts: [],
  unresolved: [],
  ...more,
});

/** The real thing, with a temporary folder of its own so that what it leaves can be seen. */
export function openHelm({ dialing = {}, ...options } = {}) {
  const folder = temporaryFolder('helm');
  const dialer = new Dialer(dialing);
  const helm = new RealHelm({
    dialer,
    roots: [],
    ssh: {},
    patience: Infinity,
    temporaryFolder: folder,
    ...options,
  });
  let reads = 0;
  return {
    helm,
    /** Fetches afresh, unless a key is given. */
    read: (chart, dedupeKey = String(++reads), maxAge = 60_000) =>
      helm.read({ type: 'chart', chart: chart.source ? chart : treeOf(chart), dedupeKey, maxAge }),
    /** Whatever is inside its scratch folder. */
    onDisk: () => readdirSync(folder).flatMap((scratch) => readdirSync(join(folder, scratch))),
    folder,
    close: () => Promise.all([helm.close(), dialer.close()]),
  };
}
