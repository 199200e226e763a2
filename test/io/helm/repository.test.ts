import { createHash } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { temporaryFolder } from '../../support/process.ts';
import { openHelm, serve, tgz, under, writeFiles } from './fixtures.ts';

const files = (name, version, more = {}) => ({
  'Chart.yaml': stringify({ apiVersion: 'v2', name, version, ...more }),
});
const sha = (bytes) => createHash('sha256').update(bytes).digest('hex');
const LOGIN = { username: 'ann', password: 'open sesame' };

async function open(options) {
  const helm = openHelm(options);
  const [web, other] = [await serve(), await serve()];
  onTestFinished(() => {
    web.close();
    other.close();
    return helm.close();
  });
  const entries = {};
  web.routes['/charts/index.yaml'] = (request, response) => {
    const text = stringify({ apiVersion: 'v1', entries, generated: 'now' }, { indentSeq: false });
    const etag = `"${sha(text)}"`;
    if (request.headers['if-none-match'] === etag) response.writeHead(304).end();
    else response.writeHead(200, { etag }).end(text);
  };
  function publish(name, version, { host = web, ...more } = {}) {
    const [archive, file] = [tgz(under(name, files(name, version))), `${name}-${version}.tgz`];
    host.routes[`/charts/${file}`] = archive;
    const urls = [host === web ? file : `${host.url}/charts/${file}`];
    (entries[name] ??= []).push({ name, version, urls, digest: sha(archive), ...more });
    return { version, digest: `sha256:${sha(archive)}` };
  }
  const location = `${web.url}/charts`;
  const pull = (version, more) =>
    helm.read({ type: 'helm', location, subpath: '', chart: 'app', version, ...more });
  return { ...helm, web, other, location, publish, pull };
}

describe('a Helm repository', () => {
  test.each([
    ['1.2.0', '1.2.0'],
    ['*', 'v2.0.0+build.1'],
    ['^1.0', '1.10.0'],
    ['1.2.x', '1.2.0'],
    ['>=1.0, <1.5', '1.2.0'],
    ['^1.0, != 1.10.0', '1.2.0'],
    ['1.2.x || >1.2 !=2.x', '1.10.0'],
    ['>=1.0.0-0', '3.0.0-rc.1'],
  ])('gives for %s the version %s', async (wanted, version) => {
    const { publish, pull } = await open();
    const all = ['1.10.0', '3.0.0-rc.1', '1.2.0', 'v2.0.0+build.1'].map((one) => publish('app', one));
    expect((await pull(wanted)).artifact).toEqual(all.find((one) => one.version === version));
  });

  test('follows a range, and fetches no archive twice', async () => {
    const { publish, pull, web } = await open();
    publish('app', '1.0.0');
    const first = await pull('1.x');
    publish('unrelated', '1.0.0');
    expect([await pull('1.x'), await pull('1.x')]).toEqual([first, first]);
    const next = publish('app', '1.1.0');
    expect((await pull('1.x')).artifact).toEqual(next);
    expect(web.requests.filter(({ url }) => url.endsWith('.tgz'))).toHaveLength(2);
  });

  test('tells a missing version, a refused login, a damaged archive and an outage apart', async () => {
    const { publish, pull, web, onDisk } = await open();
    publish('app', '1.0.0', { digest: '0'.repeat(64) });
    expect(await pull('2.x')).toEqual({
      state: 'no-such-version',
      message: 'the repository has no version "2.x" of chart "app"',
    });
    expect((await pull('*', { chart: 'constructor' })).message).toBe(
      'the repository has no chart "constructor"',
    );
    expect((await pull('1.0.0')).message).toBe('the archive does not have the digest that is listed for it');
    web.routes['/charts/index.yaml'] = '<html>Welcome</html>';
    expect((await pull('*')).message).toBe('index.yaml is not the index of a Helm repository');
    web.routes['/charts/index.yaml'] = (_, response) => response.writeHead(401).end();
    expect((await pull('*')).state).toBe('unauthorized');
    web.close();
    expect([(await pull('*')).state, onDisk()]).toEqual(['unavailable', []]);
  });

  test('shows its login to its own origin alone', async () => {
    const { publish, pull, web, other } = await open();
    publish('app', '1.0.0');
    publish('app', '2.0.0', { host: other });
    for (const version of ['1.0.0', '2.0.0'])
      expect((await pull(version, { credentials: LOGIN })).state).toBe('ready');
    const logins = ({ requests }) => [...new Set(requests.map(({ headers }) => headers.authorization))];
    expect([logins(web), logins(other)]).toEqual([[`Basic ${btoa('ann:open sesame')}`], [undefined]]);
  });

  test('does not serve one tenant what another has fetched with a login', async () => {
    const { publish, pull, web } = await open();
    publish('app', '1.0.0');
    const index = web.routes['/charts/index.yaml'];
    web.routes['/charts/index.yaml'] = (request, response) =>
      request.headers.authorization ? index(request, response) : response.writeHead(401).end();
    expect([(await pull('*', { credentials: LOGIN })).state, (await pull('*')).state]).toEqual([
      'ready',
      'unauthorized',
    ]);
  });

  test('is read from an index that is too large to parse whole, and holds an archive to the limits', async () => {
    const { publish, pull } = await open({ limits: { unpackedBytes: 1024 } });
    const description = `app:\n${'x'.repeat(5 * 1024 * 1024)}`;
    publish('before', '1.0.0', { description });
    publish('app', '1.0.0');
    publish('app-after', '9.0.0', { description });
    expect((await pull('*')).message).toMatch(/past the limit of .* unpacked/);
    expect((await pull('9.0.0')).state).toBe('no-such-version');
  });
});

describe("Chart.yaml's dependencies", () => {
  async function umbrella(dependencies, more = {}) {
    const root = temporaryFolder('root');
    const w = await open({ roots: [root] });
    const entries = (list) => list.map((one) => ({ repository: w.location, ...one }));
    const write = (added) => writeFiles(root, under('app', added));
    write({ ...files('app', '1.0.0', { dependencies: entries(dependencies) }), ...more });
    return {
      ...w,
      root,
      entries,
      write,
      digest: () => w.read({ type: 'local', location: root, subpath: 'app' }),
    };
  }
  const archives = ({ web }) => web.requests.map(({ url }) => url).filter((url) => url.endsWith('.tgz'));

  test('are fetched at the version of the lock, while that fits', async () => {
    const w = await umbrella([{ name: 'db', version: '1.x' }]);
    for (const version of ['0.9.0', '1.0.0', '1.1.0']) w.publish('db', version);
    const lockAt = (version) =>
      w.write({ 'Chart.lock': stringify({ dependencies: w.entries([{ name: 'db', version }]) }) });
    lockAt('1.0.0');
    await w.digest();
    lockAt('0.9.0');
    expect((await w.digest()).state).toBe('ready');
    expect(archives(w)).toEqual(['/charts/db-1.0.0.tgz', '/charts/db-1.1.0.tgz']);
  });

  test.each([
    ['charts/db/Chart.yaml', files('db', '1.0.0')['Chart.yaml']],
    ['charts/database/Chart.yaml', files('db', '1.0.0')['Chart.yaml']],
    ['charts/db-1.0.0.tgz', tgz(under('db', files('db', '1.0.0')))],
    ['charts/database.tgz', tgz(under('db', files('db', '1.0.0')))],
  ])('are not fetched when vendored as %s', async (path, content) => {
    const w = await umbrella([{ name: 'db', version: '1.x' }], { [path]: content });
    expect([(await w.digest()).state, w.web.requests]).toEqual(['ready', []]);
  });

  test('may be folders beside the chart, inside the root', async () => {
    const w = await umbrella([{ name: 'db', repository: 'file://../db' }]);
    writeFiles(w.root, under('db', files('db', '1.0.0')));
    const before = await w.digest();
    writeFiles(w.root, under('db', files('db', '1.0.1')));
    expect((await w.digest()).digest).not.toBe(before.digest);
    const outside = await umbrella([{ name: 'db', repository: 'file://../../db' }]);
    expect((await outside.digest()).message).toBe(
      'dependency "db": source.location is outside every --armada-chart-root',
    );
  });

  test('name the one that is at fault', async () => {
    const w = await umbrella([{ name: 'db', version: '2.x' }]);
    w.publish('db', '1.0.0');
    expect(await w.digest()).toMatchObject({
      state: 'no-such-version',
      message: expect.stringContaining('dependency "db"'),
    });
    const aliased = await umbrella([{ name: 'db', repository: '@stable' }]);
    expect(await aliased.digest()).toMatchObject({
      state: 'refused',
      message: expect.stringContaining('must be an http'),
    });
  });
});
