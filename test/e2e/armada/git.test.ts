import { randomBytes } from 'node:crypto';
import { chmodSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { chartYaml, openHelm, serve, tgz, treeOf, under, writeFiles } from '../../io/helm/fixtures.ts';
import { lacks } from '../../support/needs.ts';
import { temporaryFolder } from '../../support/process.ts';
import { createRepository, smartServer } from './git-server.ts';

const MIB = 1024 * 1024;
const chart = (version) => ({
  'Chart.yaml': chartYaml('app'),
  'values.yaml': `version: ${version} # $Format:%H$`,
});

describe.skipIf(lacks('git'))('a git source', () => {
  const projects = temporaryFolder('projects');
  let web, first, second;

  const repository = (name) => createRepository(join(projects, name));
  const source = (more) => ({
    type: 'git',
    location: `${web.url}/charts`,
    subpath: 'app',
    reference: 'master',
    ...more,
  });
  function helmWith(options) {
    const helm = openHelm(options);
    onTestFinished(() => helm.close());
    return helm;
  }

  beforeAll(async () => {
    web = await serve({ '*': smartServer(projects), '/one.tgz': tgz(chart(1)) });
    const { git, commit } = await repository('charts');
    first = await commit(under('app', chart(1)));
    await git('tag', '-a', 'v1', '-m', 'one');
    await git('update-ref', 'refs/changes/1/1', first);
    second = await commit(under('app', chart(2)));
    await git('update-server-info');
  });
  afterAll(() => web?.close());
  afterEach(() => vi.unstubAllEnvs());

  test('is read at a branch, a tag, a commit or any ref, with the files as they were committed', async () => {
    const { read } = helmWith();
    const { digest } = await read({ type: 'tar', location: `${web.url}/one.tgz` });
    for (const reference of ['v1', first, first.slice(0, 8), 'refs/changes/1/1']) {
      expect(await read(source({ reference })), reference).toEqual({ state: 'ready', digest, commit: first });
    }
    expect((await read(source())).commit).toBe(second);
  });

  test('is refused, by path, for an LFS pointer or a submodule that is in the chart', async () => {
    const { read } = helmWith();
    const { git, commit } = await repository('hollow');
    const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 9\n`;
    await commit({
      ...under('lfs', { ...chart(1), 'files/big.bin': pointer }),
      ...under('ignored', { ...chart(1), 'logo.png': pointer, '.helmignore': '*.png' }),
      ...under('modular', chart(1)),
      ...under('lib', { 'Chart.yaml': chartYaml('lib') }),
    });
    for (const path of ['modular/charts/lib', 'vendor'])
      await git('update-index', '--add', '--cacheinfo', `160000,${first},${path}`);
    await git('commit', '-m', 'submodules');

    const at = (subpath) => source({ location: `${web.url}/hollow`, subpath });
    const replaced = treeOf(at('modular'), { subcharts: [treeOf(at('lib'))] });
    const said = [];
    for (const one of [at('lfs'), at('modular'), at('vendor/app'), at('ignored'), replaced]) {
      const { state, message } = await read(one);
      said.push(message ? `${state}: ${message.split(',')[0]}` : state);
    }
    expect(said).toEqual([
      'refused: "files/big.bin" is a Git LFS pointer',
      'refused: "charts/lib" is a git submodule',
      'refused: "vendor" is a git submodule',
      'ready',
      'ready',
    ]);
  });

  test('follows a branch, changes digest only with its own folder, and asks once for a commit', async () => {
    const { read } = helmWith();
    const { commit } = await repository('moving');
    const moving = source({ location: `${web.url}/moving` });
    const pinned = { ...moving, reference: await commit(under('app', chart(1))) };
    const before = await read(moving);
    const unrelated = await commit({ 'other/file': 'x' });
    expect(await read(moving)).toEqual({ ...before, commit: unrelated });
    await commit(under('app', chart(2)));
    expect((await read(moving)).digest).not.toBe(before.digest);

    await read(pinned);
    const asked = web.requests.length;
    expect([await read(pinned), web.requests.length]).toEqual([before, asked]);
  });

  test('is read through a redirect, and from a server of plain files', async () => {
    const { read } = helmWith();
    const other = await serve({
      '*'({ url }, response) {
        if (url.startsWith('/moved'))
          return response.writeHead(301, { location: web.url + url.replace('moved', 'charts') }).end();
        try {
          response.end(readFileSync(join(projects, 'charts/.git', url.replace(/^\/plain|\?.*/g, ''))));
        } catch {
          response.writeHead(404).end();
        }
      },
    });
    onTestFinished(() => other.close());
    for (const path of ['moved', 'plain']) {
      expect(
        await read(source({ location: `${other.url.replace('//', '//ann:secret@')}/${path}` })),
      ).toMatchObject({ commit: second });
    }
    expect(
      other.requests.every(({ headers }) => headers.authorization === `Basic ${btoa('ann:secret')}`),
    ).toBe(true);
    expect(web.requests.some(({ headers }) => headers.authorization)).toBe(false);
  });

  test('says what is missing', async () => {
    const helm = helmWith();
    const unavailable = (message) => ({ state: 'unavailable', message });
    expect(await helm.read(source({ location: `${web.url}/none` }))).toEqual(
      unavailable('the server answered 404'),
    );
    for (const reference of ['none', 'a'.repeat(40)]) {
      expect(await helm.read(source({ reference }))).toEqual({
        state: 'no-such-version',
        message: `the repository has no branch, tag or commit "${reference}"`,
      });
    }
    expect(helm.onDisk()).toEqual([]);
  });

  test.each([
    ['noise', randomBytes(2 * MIB), 'the source is past the limit of 1 MiB fetched'],
    ['zeros', Buffer.alloc(8 * MIB), 'the source is past the limit of 4 MiB unpacked'],
  ])('of %s is refused past its limit, and leaves nothing', async (name, big, message) => {
    const helm = helmWith({ limits: { fetchedBytes: MIB, unpackedBytes: 4 * MIB } });
    await (await repository(name)).commit({ ...under('app', chart(1)), big });
    expect(await helm.read(source({ location: `${web.url}/${name}` }))).toEqual({
      state: 'refused',
      message,
    });
    expect(helm.onDisk()).toEqual([]);
  });

  test('is refused for a link that leaves it, if the chart uses that link', async () => {
    const helm = helmWith();
    const { folder, commit } = await repository('linked');
    writeFiles(folder, { ...under('app', chart(1)), ...under('sound', chart(1)) });
    symlinkSync(join(folder, '.gitattributes'), join(folder, 'app/stolen'));
    await commit({});
    const linked = source({ location: `${web.url}/linked` });
    expect(await helm.read(linked)).toEqual({
      state: 'refused',
      message: 'the link "stolen" leads out of the source',
    });
    expect(helm.onDisk()).toEqual([]);
    expect((await helm.read({ ...linked, subpath: 'sound' })).state).toBe('ready');
  });

  test("is read with a Secret's login, and says when that is refused", async () => {
    const right = `Basic ${btoa('ann:open sesame')}`;
    const guarded = await serve({
      '*': (request, response) =>
        request.headers.authorization === right
          ? smartServer(projects)(request, response)
          : response.writeHead(401).end(),
    });
    onTestFinished(() => guarded.close());
    const { read } = helmWith();
    const as = (password) =>
      read(source({ location: `${guarded.url}/charts`, credentials: { username: 'ann', password } }));
    expect(await as('open sesame')).toMatchObject({ commit: second });
    expect(await as('wrong')).toEqual({ state: 'unauthorized', message: 'the server answered 401' });
  });

  test('over ssh needs the configured key, and insists on a known host', async () => {
    // In place of ssh: it notes its arguments, and runs the remote command here.
    const bin = temporaryFolder('bin');
    const script = `#!/bin/sh\nprintf '%s\\n' "$@" > '${bin}/arguments'\nfor last; do :; done\nunset GIT_DIR\nexec sh -c "git \${last#git-}"`;
    chmodSync(join(writeFiles(bin, { ssh: script }), 'ssh'), 0o755);
    vi.stubEnv('PATH', bin + delimiter + process.env.PATH);
    const overSsh = source({ location: `ssh://ann@127.0.0.1:${web.port}${projects}/charts` });

    expect((await helmWith().read(overSsh)).message).toContain('--armada-ssh-key');
    const { read } = helmWith({ ssh: { keyFile: join(bin, 'my key'), knownHostsFile: join(bin, 'hosts') } });
    expect(await read(overSsh)).toMatchObject({ commit: second });
    expect(readFileSync(join(bin, 'arguments'), 'utf8').split('\n')).toEqual(
      expect.arrayContaining([
        '-oStrictHostKeyChecking=yes',
        `-oIdentityFile="${bin}/my key"`,
        `-oHostKeyAlias=[127.0.0.1]:${web.port}`,
      ]),
    );

    const tenant = helmWith();
    expect(
      await tenant.read({ ...overSsh, credentials: { identity: 'KEY', knownHosts: 'HOSTS' } }),
    ).toMatchObject({ commit: second });
    expect(readFileSync(join(bin, 'arguments'), 'utf8')).toMatch(
      /-oIdentityFile=".*\.key"[^]*-oUserKnownHostsFile=".*\.hosts"/,
    );
    expect(tenant.onDisk()).toHaveLength(1);
  });
});
