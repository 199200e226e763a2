import { chmodSync, cpSync, existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { NO_CLUSTER } from '../../support/cli.ts';
import { given, imageEnvironment, stages } from '../../support/dockerfile.ts';
import { lacks, programPath, ROOT } from '../../support/needs.ts';
import { freePort, output, OWN_PROXIES, startProcess, temporaryFolder } from '../../support/process.ts';
import { answersOk } from '../../support/service.ts';

const NPM = {
  ...OWN_PROXIES,
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
};
// Beside the other tests' servers, an install gets a small share of the processors.
const PATIENTLY = { timeout: 600_000 };
const npm = (args, cwd) => output('npm', args, { cwd, env: NPM, ...PATIENTLY });

/** The working tree as a clone of it would be. Building in the checkout would take dist/ from other tests. */
async function copyOfCheckout() {
  const folder = temporaryFolder('checkout');
  const files = await output('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: ROOT,
  });
  for (const file of files.split('\0').filter((path) => path && existsSync(join(ROOT, path))))
    cpSync(join(ROOT, file), join(folder, file));
  return folder;
}

const ELSEWHERE = { cwd: '/', env: NO_CLUSTER };

async function expectDemoAndServe(command) {
  expect(await output(command, ['demo'], ELSEWHERE)).toContain('DriftCorrected');
  await expectServe(command, [], ELSEWHERE);
}

async function expectServe(command, args, settings) {
  const address = `127.0.0.1:${await freePort()}`;
  const service = startProcess(command, [...args, 'serve', `--listen=${address}`], settings);
  onTestFinished(() => service.kill());
  await service.until(() => answersOk(`http://${address}/readyz`));
  expect(await service.stop(60_000)).toMatchObject({ code: 0 });
}

describe.skipIf(lacks('git', 'npm'))('the npm package runs outside the checkout', PATIENTLY, () => {
  it('installed globally from `npm pack`', async () => {
    const [checkout, prefix] = [await copyOfCheckout(), temporaryFolder('prefix')];
    symlinkSync(join(ROOT, 'node_modules'), join(checkout, 'node_modules'));
    const archive = (await npm(['pack', '--silent'], checkout)).trim();
    await npm(['install', '--global', `--prefix=${prefix}`, join(checkout, archive)], prefix);
    await expectDemoAndServe(join(prefix, 'bin/hawser'));

    const installed = join(prefix, 'lib/node_modules/hawser');
    expect(existsSync(join(installed, 'node_modules'))).toBe(false);
    const { components } = JSON.parse(readFileSync(join(installed, 'dist/hawser.cdx.json'), 'utf8'));
    const { packages } = JSON.parse(readFileSync(join(ROOT, 'package-lock.json'), 'utf8'));
    const urls = components.map(({ purl }) => purl);
    expect(urls).toContain(`pkg:npm/%40fastify/error@${packages['node_modules/@fastify/error'].version}`);
    expect(urls.join()).not.toContain('vitest');
  });

  it('installed globally from a git URL', async () => {
    const [checkout, prefix] = [await copyOfCheckout(), temporaryFolder('prefix')];
    const git = (...args) =>
      output('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], {
        cwd: checkout,
      });
    await git('init');
    await git('add', '.');
    await git('commit', '--message=All');
    await npm(['install', '--global', `--prefix=${prefix}`, `git+file://${checkout}`], prefix);
    await expectDemoAndServe(join(prefix, 'bin/hawser'));
  });
});

/** What a COPY does. Both stages work in /app, which here is `into`. */
function copy(words, from, into) {
  const [target, ...sources] = words.split(' ').reverse();
  for (const source of sources) {
    const name = target.endsWith('/') ? join(target, basename(source)) : target;
    cpSync(join(from, source.replace('/app/', '')), join(into, name), { recursive: true });
  }
}

// No container engine is needed, so the base images, their packages and the Helm stage are not tried.
describe.skipIf(lacks('node24', 'npm'))("the Dockerfile's steps", PATIENTLY, () => {
  it('leave an application that runs under Node 24, as an unprivileged user', async () => {
    const [build, image] = stages.slice(-2);
    const [builder, root] = [temporaryFolder('build'), temporaryFolder('image')];
    const installation = dirname(dirname(realpathSync(programPath('node24'))));
    const allowed = readFileSync(join(ROOT, '.dockerignore'), 'utf8').split('\n');

    for (const words of given(build, 'COPY')) {
      for (const source of words.split(' ').slice(0, -1)) expect(allowed).toContain(`!${source}`);
      copy(words, ROOT, builder);
    }
    const path = `${join(installation, 'bin')}:${process.env.PATH}`;
    for (const script of given(build, 'RUN'))
      await output('sh', ['-c', script], { cwd: builder, env: { ...NPM, PATH: path }, ...PATIENTLY });
    for (const words of given(image, 'COPY').filter((line) => line.startsWith('--from=build ')))
      copy(words.replace('--from=build ', ''), builder, join(root, 'app'));

    // Only root can act as another user, who could reach neither these folders nor root's own Node.
    const [uid, gid] = process.getuid() === 0 ? given(image, 'USER')[0].split(':').map(Number) : [];
    mkdirSync(join(root, 'usr'));
    await output('cp', ['-R', join(installation, 'bin'), join(installation, 'lib'), join(root, 'usr')]);
    for (const folder of [dirname(root), root]) chmodSync(folder, 0o711);

    const entrypoint = JSON.parse(given(image, 'ENTRYPOINT')[0]);
    const [program, ...args] = entrypoint.slice(entrypoint.indexOf('--') + 1);
    const node = join(root, 'usr/bin', program);
    // This Node would look for its OpenSSL settings where it was installed.
    const settings = {
      cwd: '/',
      user: { uid, gid },
      env: { ...NO_CLUSTER, OPENSSL_CONF: '/dev/null', ...imageEnvironment() },
    };
    expect(await output(node, ['-p', '`${process.version} ${process.getuid()}`'], settings)).toMatch(
      /^v24\S+ [1-9]/,
    );
    await expectServe(
      node,
      args.map((arg) => (arg.startsWith('/') ? join(root, arg) : arg)),
      settings,
    );
  });
});
