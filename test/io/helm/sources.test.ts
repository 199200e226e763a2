import { randomBytes } from 'node:crypto';
import { readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { createAuthority } from '../../support/certificates.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks } from '../../support/needs.ts';
import { temporaryFolder } from '../../support/process.ts';
import { chartYaml, openHelm, serve, tar, tgz, treeOf, under, writeFiles } from './fixtures.ts';

const MIB = 1024 * 1024;
const CHART = { 'Chart.yaml': chartYaml('app'), 'templates/a.yaml': 'a: 1' };
const link = (linkpath, type = 'SymbolicLink') => ({ type, linkpath });
const redirect = (location) => (_, response) => response.writeHead(302, { location }).end();

let open, web;
const opened = (thing) => (open.push(thing), thing);
beforeEach(async () => {
  open = [];
  web = opened(await serve());
});
afterEach(() => Promise.all(open.map((thing) => thing.close())));

function archive(body, more = {}) {
  const path = `/${Object.keys(web.routes).length}.tgz`;
  web.routes[path] = body;
  return { type: 'tar', location: web.url + path, ...more };
}

describe('a tar source', () => {
  test('has a digest of paths and contents, however it was packed', async () => {
    const { read } = opened(openHelm());
    const { state, digest } = await read(archive(tgz(CHART)));
    expect(state).toBe('ready');
    const alike = [
      archive(tgz(Object.entries(CHART).toReversed(), new Date())),
      archive(tar(CHART)),
      archive(gzipSync(tgz(CHART))),
      archive(tgz(under('./app', CHART)), { subpath: 'app' }),
      archive(
        tgz({
          'app/Chart.yaml': CHART['Chart.yaml'],
          'app/templates': link('../shared'),
          'shared/a.yaml': 'a: 1',
        }),
        { subpath: 'app' },
      ),
    ];
    for (const source of alike) expect(await read(source)).toEqual({ state, digest });
    for (const change of [{ 'templates/a.yaml': 'a: 2' }, { 'templates/b.yaml': '' }]) {
      expect((await read(archive(tgz({ ...CHART, ...change })))).digest).not.toBe(digest);
    }
  });

  test.each([
    ['an entry that climbs', { '../../out': 'x' }, 'entry "../../out" leaves its folder'],
    ['an entry that climbs later', { 'a/../../out': 'x' }, 'leaves its folder'],
    ['a link that climbs', { out: link('../..') }, 'link "out" leaves its folder'],
    ['a hard link that climbs', { out: link('../../x', 'Link') }, 'link "out" leaves its folder'],
    ['a loop', { 'a/up': link('..') }, 'link "a/up" makes a loop'],
    ['a write through a link', { here: link('templates'), 'here/x': 'x' }, 'do not form a tree'],
    ['a pipe', { pipe: { type: 'FIFO' } }, '"pipe" is not a file, a folder or a link'],
    [
      'too many files',
      Object.fromEntries(Array.from({ length: 50 }, (_, n) => [n, ''])),
      'limit of 40 files',
    ],
    ['too much once unpacked', { zeros: Buffer.alloc(3 * MIB) }, 'limit of 2 MiB unpacked'],
    ['too much to fetch', { noise: randomBytes(1.5 * MIB) }, 'limit of 1 MiB fetched'],
    ['a name that is a path', { 'Chart.yaml': chartYaml('../x') }, 'Chart.yaml has no usable name'],
  ])('with %s is refused by name, and leaves nothing', async (_, entries, message) => {
    const helm = opened(openHelm({ limits: { entries: 40, fetchedBytes: MIB, unpackedBytes: 2 * MIB } }));
    const reply = await helm.read(archive(tgz({ ...CHART, ...entries })));
    expect(reply).toEqual({ state: 'refused', message: expect.stringContaining(message) });
    expect(helm.onDisk()).toEqual([]);
    expect(readdirSync(helm.folder)).toHaveLength(1);
  });

  test('cannot write or read by an absolute path, or by links that climb only together', async () => {
    const helm = opened(openHelm());
    const outside = temporaryFolder('outside');
    const cases = [
      { [`${outside}/x`]: 'x' },
      { 'app/out': link(outside) },
      { 'a/up': link('..'), 'app/out': link('../a/up/..') },
    ];
    for (const entries of cases) {
      const reply = await helm.read(archive(tgz({ ...under('app', CHART), ...entries }), { subpath: 'app' }));
      expect(reply).toEqual({
        state: 'refused',
        message: expect.stringMatching(/leaves its folder|leads out of the source/),
      });
    }
    expect([readdirSync(outside), helm.onDisk()]).toEqual([[], []]);
  });

  test.each([
    ['a web page', Buffer.from('<html>'.repeat(200))],
    ['half a gzip', tgz({ ...CHART, noise: randomBytes(100_000) }).subarray(0, 50_000)],
    ['a tar cut between two files', tar(CHART).subarray(0, 1024)],
    ['half a tar', tar({ ...CHART, noise: randomBytes(100_000) }).subarray(0, 50_000)],
  ])('that is %s is refused', async (_, body) => {
    const helm = opened(openHelm());
    expect(await helm.read(archive(body))).toEqual({
      state: 'refused',
      message: 'the source is not a sound tar archive',
    });
    expect(helm.onDisk()).toEqual([]);
  });

  test('is unavailable on an error status, or when it takes too long', async () => {
    const helm = opened(openHelm({ limits: { fetchTime: 200 } }));
    const stalling = (_, response) => response.write(tar({ big: randomBytes(9000) }).subarray(0, 2000));
    expect(await helm.read(archive(stalling))).toEqual({
      state: 'unavailable',
      message: 'the fetch is past the limit of 0.2 s',
    });
    expect(helm.onDisk()).toEqual([]);
    const failing = (_, response) => response.writeHead(503).end(tgz(CHART));
    expect(await opened(openHelm()).read(archive(failing))).toEqual({
      state: 'unavailable',
      message: 'the server answered 503',
    });
  });

  test('keeps its credentials from the origin that it redirects to', async () => {
    const other = opened(await serve({ '/app.tgz': tgz(CHART) }));
    web.routes['/first'] = redirect('/second');
    web.routes['/second'] = redirect(`${other.url}/app.tgz`);
    const reply = await opened(openHelm()).read({
      type: 'tar',
      location: `${web.url.replace('//', '//ann:p%40ss@')}/first`,
    });
    expect(reply.state).toBe('ready');
    const sent = [...web.requests, ...other.requests].map(({ headers }) => headers.authorization);
    expect(sent).toEqual([`Basic ${btoa('ann:p@ss')}`, `Basic ${btoa('ann:p@ss')}`, undefined]);
  });

  test('follows no redirect to another scheme, and none for ever', async () => {
    const { read, folder } = opened(openHelm());
    web.routes['/loop'] = redirect('/loop');
    expect((await read(archive(redirect(`file://${folder}`)))).message).toContain(
      'redirects away from http and https',
    );
    expect((await read(archive(redirect('/loop')))).message).toContain('redirects more than 5 times');
  });

  test.skipIf(lacks('openssl'))('needs a trusted certificate, also through a proxy', async () => {
    const authority = await createAuthority();
    const { cert, key } = await authority.server(['127.0.0.1']);
    const secure = opened(await serve({ '/app.tgz': tgz(CHART), '/down': redirect(web.url) }, { cert, key }));
    const tunnels = [];
    web.server.on('connect', (request, socket) => {
      tunnels.push([request.url, request.headers['proxy-authorization']]);
      socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(connect(secure.port, '127.0.0.1').on('error', () => {})).pipe(socket);
    });
    const [wary, trusting] = [
      opened(openHelm()),
      opened(openHelm({ dialing: { extraRoots: authority.cert } })),
    ];
    for (const proxy of [undefined, web.url.replace('//', '//u:p@')]) {
      const source = { type: 'tar', location: `${secure.url}/app.tgz`, proxy };
      expect((await wary.read(source)).message).toContain('an authority that is not trusted');
      expect((await trusting.read(source)).state).toBe('ready');
    }
    expect(tunnels.at(-1)).toEqual([`127.0.0.1:${secure.port}`, `Basic ${btoa('u:p')}`]);
    expect((await trusting.read({ type: 'tar', location: `${secure.url}/down` })).message).toContain(
      'redirects away from https',
    );
  });

  test('asks a proxy for a plain URL', async () => {
    const proxy = opened(await serve({ [`${web.url}/app.tgz`]: tgz(CHART) }));
    const reply = await opened(openHelm()).read({
      type: 'tar',
      location: `${web.url}/app.tgz`,
      proxy: proxy.url,
    });
    expect([reply.state, web.requests]).toEqual(['ready', []]);
  });
});

describe('fetched sources', () => {
  test('serve one dedupe key until they are too old, and never a new one', async () => {
    const helm = opened(openHelm());
    const source = archive(tgz(CHART));
    const first = await helm.read(source, 'one');
    web.routes['/0.tgz'] = tgz({ ...CHART, more: '' });
    expect(await helm.read(source, 'one')).toEqual(first);
    const second = await helm.read(source, 'two');
    expect(second).not.toEqual(first);
    web.routes['/0.tgz'] = tgz(CHART);
    expect(await helm.read(source, 'two', 0)).toEqual(first);
    expect(helm.onDisk()).toHaveLength(1);
    await helm.close();
    expect(readdirSync(helm.folder)).toEqual([]);
  });

  test('are shared by the charts in them, and are not sent again while their ETag stands', async () => {
    const { read } = opened(openHelm());
    const answers = [];
    const source = archive(({ headers }, response) => {
      answers.push(headers['if-none-match'] === '"1"' ? 304 : 200);
      response
        .writeHead(answers.at(-1), { etag: '"1"' })
        .end(tgz({ ...under('a', CHART), ...under('b', CHART) }));
    });
    const both = () => Promise.all(['a', 'b'].map((subpath) => read({ ...source, subpath })));
    expect(await both()).toEqual(await both());
    expect(answers).toEqual([200, 304]);
  });

  test('keep no hook waiting, and no other source', async () => {
    const { read } = opened(openHelm({ patience: 1 }));
    const waiting = [];
    const [slow, quick] = [archive((_, response) => waiting.push(response)), archive(tgz(CHART))];
    expect(await read(slow, 'now')).toEqual({ state: 'fetching' });
    await eventually(async () =>
      expect([(await read(quick, 'now')).state, waiting.length]).toEqual(['ready', 1]),
    );
    expect(await read(slow, 'now')).toEqual({ state: 'fetching' });
    waiting[0].end(tgz(CHART));
    await eventually(async () => expect((await read(slow, 'now')).state).toBe('ready'));
  });
});

describe('a local source', () => {
  let root, outside, read;
  const local = (location, subpath = '.') => ({ type: 'local', location, subpath });
  beforeEach(() => {
    const parent = temporaryFolder('local');
    [root, outside] = ['charts', 'charts-private'].map((name) =>
      writeFiles(join(parent, name), under('app', CHART)),
    );
    ({ read } = opened(openHelm({ roots: [root] })));
  });

  test('is its location joined with its subpath, as it is now', async () => {
    const before = await read(local(root, 'app'));
    expect(await read(local(join(root, 'app')))).toEqual({ state: 'ready', digest: before.digest });
    writeFileSync(join(root, 'app/values.yaml'), 'a: 1');
    expect((await read(local(root, 'app'))).digest).not.toBe(before.digest);
  });

  test('is confined to the roots', async () => {
    symlinkSync(outside, join(root, 'door'));
    symlinkSync(join(outside, 'app/Chart.yaml'), join(root, 'app/templates/stolen'));
    const refusals = [
      [local(outside, 'app'), 'outside every --armada-chart-root'],
      [local(`${root}/../charts-private/app`), 'outside every --armada-chart-root'],
      [local(root, '../charts-private/app'), 'source.subpath leaves the source'],
      [local(root, 'door/app'), 'the path to the chart leads out of the chart root'],
      [local(root, 'app'), 'the link "templates/stolen" leads out of the chart root'],
    ];
    for (const [source, message] of refusals) {
      expect(await read(source)).toEqual({ state: 'refused', message: expect.stringContaining(message) });
    }
  });

  test('may be a ConfigMap volume', async () => {
    const volume = writeFiles(join(root, 'volume'), under('..2026_01_01', CHART));
    symlinkSync('..2026_01_01', join(volume, '..data'));
    for (const name of ['Chart.yaml', 'templates']) symlinkSync(`..data/${name}`, join(volume, name));
    expect(await read(local(volume))).toEqual(await read(local(root, 'app')));
  });

  describe('with dependencies', () => {
    const LIBRARY = { 'Chart.yaml': chartYaml('lib'), 'templates/_new.tpl': '' };
    const chartOf = (name, files) => local(writeFiles(join(root, name), files));

    test('takes each as a subchart, in place of a vendored one of its name and no other', async () => {
      const kept = { ...CHART, 'charts/lib-extra-1.0.0.tgz': 'x', 'charts/other/Chart.yaml': 'x' };
      const vendoring = chartOf('vendoring', { ...kept, 'charts/lib-0.1.0.tgz': 'x', 'charts/lib/old': 'x' });
      const tree = treeOf(vendoring, { subcharts: [treeOf(chartOf('any-name', LIBRARY))] });
      expect(await read(tree)).toEqual(
        await read(chartOf('expected', { ...kept, ...under('charts/lib', LIBRARY) })),
      );
    });

    test('finds an unresolved name in charts/, or else in a chart root', async () => {
      const whole = chartOf('whole', { ...CHART, ...under('charts/lib', LIBRARY) });
      const needing = (source, name = 'lib') => read(treeOf(source, { unresolved: [name] }));
      expect(await needing(whole)).toEqual(await read(whole));
      expect((await needing(local(root, 'app'))).message).toContain('dependency "lib" is not an ArmadaChart');
      chartOf('lib', LIBRARY);
      expect(await needing(local(root, 'app'))).toEqual(await read(whole));
      expect((await needing(local(root, 'app'), '../charts-private/app')).state).toBe('unavailable');
    });

    test('names the one that is at fault', async () => {
      const tree = treeOf(local(root, 'app'), { subcharts: [treeOf(local(root), { name: 'lib' })] });
      expect(await read(tree)).toEqual({
        state: 'refused',
        message: 'dependency "lib": there is no Chart.yaml at source.subpath',
      });
    });
  });
});
