import { chmodSync, cpSync, mkdirSync, readdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { given, imageEnvironment, stages } from '../../support/dockerfile.ts';
import { readManifests } from '../../support/kube-api.ts';
import { programPath, ROOT } from '../../support/needs.ts';
import { output, run, temporaryFolder } from '../../support/process.ts';

// No registry is at hand, so each image is a stand-in: the real programs from this machine, with their libraries.

const [chart, { metacontroller }] = ['Chart', 'values'].flatMap((name) =>
  readManifests(join(ROOT, `charts/hawser/${name}.yaml`)),
);
export const IMAGE = `hawser:${chart.appVersion}`;
export const METACONTROLLER = `${metacontroller.image.repository}:${metacontroller.image.tag}`;

export const IMAGE_NEEDS = [
  'node24',
  'helm',
  'ssh',
  'git',
  'libnss_unknown.so.2',
  'metacontroller',
  'rabbitmq-server',
  'erl',
];

/** `tini` comes with the node, so programs are looked for there. */
const locate = async (node, name) => realpathSync((await node.sh(`type -P ${name}`)).trim());

function createRoot() {
  const root = temporaryFolder('image');
  chmodSync(root, 0o755);
  const place = (path) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    return join(root, path);
  };
  const copy = (from, to = from) =>
    cpSync(realpathSync(from), place(to), { recursive: true, verbatimSymlinks: true });
  async function addLibraries(...files) {
    const { stdout } = await run('ldd', files);
    for (const library of new Set(stdout.match(/\/\S+(?= \(0x)/g))) copy(library);
  }
  return {
    root,
    copy,
    addLibraries,
    write: (path, text) => writeFileSync(place(path), text),
    /** It keeps its path, since that is where some look for their libraries. */
    async addProgram(file, link) {
      copy(file);
      if (link !== file) symlinkSync(file, place(link));
      await addLibraries(file);
    },
  };
}

/** With the Dockerfile's user, environment and entry point, around what was built in `checkout`. */
export async function hawserImage(node, checkout = ROOT) {
  const [image, stage] = [createRoot(), stages.at(-1)];
  for (const name of ['node24', 'tini', 'helm', 'ssh', 'git'])
    await image.addProgram(await locate(node, name), `/usr/local/bin/${name.replace('24', '')}`);
  const gitHelper = join((await output('git', ['--exec-path'])).trim(), 'git-remote-http');
  await image.addProgram(gitHelper, gitHelper);
  for (const name of ['package.json', 'dist']) image.copy(join(checkout, name), `/app/${name}`);
  if (given(stage, 'RUN').join().includes(' libnss-unknown ')) {
    image.copy(programPath('libnss_unknown.so.2'), '/usr/lib/libnss_unknown.so.2');
    image.write('/etc/nsswitch.conf', 'passwd: files unknown\n');
  }
  const variables = { ...imageEnvironment(), PATH: '/usr/local/bin' };
  return {
    root: image.root,
    config: {
      Entrypoint: JSON.parse(given(stage, 'ENTRYPOINT')[0]),
      Env: Object.entries(variables).map((pair) => pair.join('=')),
      User: given(stage, 'USER')[0],
      WorkingDir: given(stage, 'WORKDIR')[0],
    },
  };
}

/** Its makers' image names its user, so a Pod that must not be root has to give a number. */
export async function metacontrollerImage(node) {
  const image = createRoot();
  await image.addProgram(await locate(node, 'metacontroller'), '/usr/bin/metacontroller');
  image.write('/etc/passwd', 'nonroot:x:65532:65532::/:/sbin/nologin\n');
  return { root: image.root, config: { User: 'nonroot' } };
}

/** Like the official one with the management plugin, which lets `guest` in from anywhere. */
export async function brokerImage(node) {
  const image = createRoot();
  const [erlang, rabbitmq] = await Promise.all(
    ['erl', 'rabbitmq-server'].map(async (name) => dirname(dirname(await locate(node, name)))),
  );
  for (const folder of [erlang, rabbitmq]) image.copy(folder);
  const compiled = readdirSync(erlang, { recursive: true }).filter((path) =>
    /^erts-[^/]+\/bin\/|\/crypto\.so$/.test(path),
  );
  await image.addLibraries(...compiled.map((path) => join(erlang, path)));
  for (const name of 'sh env basename dirname readlink cat sed grep df mkdir sleep uname'.split(' '))
    await image.addProgram(await locate(node, name), `/bin/${name}`);
  image.write('/etc/rabbitmq/rabbitmq.conf', 'loopback_users.guest = false\n');
  image.write('/etc/rabbitmq/plugins', '[rabbitmq_management].');
  image.write('/tmp/.keep', '');
  const variables = {
    PATH: `/bin:${erlang}/bin:${rabbitmq}/sbin`,
    HOME: '/tmp',
    LANG: 'C.UTF-8',
    RABBITMQ_NODENAME: 'rabbit@localhost',
    RABBITMQ_CONFIG_FILE: '/etc/rabbitmq/rabbitmq.conf',
    RABBITMQ_ENABLED_PLUGINS_FILE: '/etc/rabbitmq/plugins',
    RABBITMQ_MNESIA_BASE: '/tmp/data',
    RABBITMQ_LOGS: '-',
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: '+sbwt none +sbwtdcpu none +sbwtdio none',
  };
  return {
    root: image.root,
    config: {
      Entrypoint: ['/bin/sh', join(rabbitmq, 'sbin/rabbitmq-server')],
      Env: Object.entries(variables).map((pair) => pair.join('=')),
    },
  };
}

/** For a Deployment that only has to start. */
export async function idleImage(node) {
  const image = createRoot();
  for (const name of ['sleep', 'printenv']) await image.addProgram(await locate(node, name), `/bin/${name}`);
  return { root: image.root, config: { Entrypoint: ['/bin/sleep', 'infinity'] } };
}

/** An earlier commit of this repository, built with today's dependencies. */
export async function buildRelease(commit) {
  const folder = temporaryFolder('release');
  await output('bash', ['-o', 'pipefail', '-c', 'git archive "$0" | tar -x -C "$1"', commit, folder], {
    cwd: ROOT,
  });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  await output('npm', ['run', 'build'], { cwd: folder });
  return folder;
}
