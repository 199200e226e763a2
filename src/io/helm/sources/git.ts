import { mkdir, readdir, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { GitSource } from '../../../sdk/helm/chart-source.ts';
import { NoSuchVersion, quoted, Unauthorized } from '../faults.ts';
import { Allowance, tooLarge } from '../limits.ts';
import { outputOf, ProgramFailed, runProgram, type ProgramOptions } from '../program.ts';
import type { Fetched, Fetching } from './fetching.ts';
import { openTransport } from './git-transport.ts';
import { unpack } from './unpack.ts';

const CHECK_SIZE_EVERY = 200;

const CONFIG = [
  'http.followRedirects=false',
  'fetch.unpackLimit=1',
  'fetch.recurseSubmodules=no',
  'maintenance.auto=false',
  'gc.auto=0',
].flatMap((setting) => ['-c', setting]);

/** Git's words quote the server and the relay's port, so only what they mean is passed on. */
const COMPLAINTS: [RegExp, string][] = [
  [/Host key verification failed/, "the server's host key is not among the known hosts"],
  [/ssh: connect to host|Connection (closed|reset)/, 'no ssh connection could be made'],
  [/ssh: (command )?not found/, "ssh is not on Hawser's PATH"],
];

export async function fetchFromGit(source: GitSource, fetching: Fetching): Promise<Fetched> {
  const { folder, known, limits } = fetching;
  const pinned = /^[\da-f]{40}$/i.test(source.reference);
  if (pinned && known) return { ...known, isUnchanged: true };

  const trouble = new AbortController();
  const transport = await openTransport(source, fetching, (error) => trouble.abort(error));
  const repository = `${folder}.git`;
  const options: ProgramOptions = {
    cwd: folder,
    signal: AbortSignal.any([fetching.signal, trouble.signal]),
    env: {
      PATH: process.env.PATH,
      LC_ALL: 'C',
      GIT_DIR: repository,
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_CONFIG_GLOBAL: '/dev/null',
      GIT_TERMINAL_PROMPT: '0',
      ...transport.env,
    },
  };
  const git = (...args: string[]): Promise<string> => outputOf('git', [...CONFIG, ...args], options);
  let counted = 0;
  const checkSize = async (): Promise<void> => {
    const size = await sizeOf(join(repository, 'objects/pack'));
    try {
      if (size > limits.fetchedBytes) throw tooLarge(limits.fetchedBytes, 'fetched');
      fetching.take(Math.max(0, size - counted));
      counted = Math.max(size, counted);
    } catch (error) {
      trouble.abort(error);
    }
  };
  // Over ssh the bytes do not pass through Hawser.
  const sizeWatch = setInterval(() => void checkSize(), CHECK_SIZE_EVERY);

  try {
    await git('init', '--bare', '--quiet', '--template=');
    const version = pinned ? source.reference : await git('ls-remote', '--', transport.url, source.reference);
    if (version === known?.version) return { ...known, isUnchanged: true };
    const commit = await fetchCommit(git, transport.url, source.reference, version !== '');
    await checkSize();

    // An archive of the commit, so that it is unpacked under the same rules as any other.
    await mkdir(join(repository, 'info'));
    await writeFile(join(repository, 'info/attributes'), '* -export-ignore -export-subst\n');
    await runProgram('git', ['archive', '--format=tar', commit], {
      ...options,
      consume: (tar) =>
        unpack(tar, folder, { allowance: new Allowance(limits, fetching.take), allowStrayLinks: true }),
    });
    return { version, commit, submodules: submodulesIn(await git('ls-tree', '-r', '-d', '-z', commit)) };
  } catch (error) {
    if (!(error instanceof ProgramFailed)) throw error;
    if (error.stderr.includes('Permission denied')) throw new Unauthorized('the server refused the key');
    const complaint = COMPLAINTS.find(([pattern]) => pattern.test(error.stderr))?.[1];
    throw new Error(complaint ?? 'git could not read a repository there', { cause: error });
  } finally {
    clearInterval(sizeWatch);
    await transport.close();
    await rm(repository, { recursive: true, force: true });
  }
}

async function fetchCommit(
  git: (...args: string[]) => Promise<string>,
  url: string,
  reference: string,
  fetchable: boolean,
): Promise<string> {
  const unknown = new NoSuchVersion(`the repository has no branch, tag or commit ${quoted(reference)}`);
  const fetch = (...args: string[]): Promise<string> => git('fetch', '--quiet', '--no-tags', ...args);
  const commitOf = (name: string): Promise<string> =>
    git('rev-parse', '--verify', `${name}^{commit}`).catch((error: unknown) => {
      throw error instanceof ProgramFailed ? unknown : error;
    });

  const isHash = /^[\da-f]{7,40}$/i.test(reference);
  if (fetchable) {
    try {
      await fetch('--depth=1', '--', url, reference).catch((error: unknown) => {
        const plainFiles = error instanceof ProgramFailed && error.stderr.includes('dumb http');
        if (!plainFiles) throw error;
        return fetch('--', url, reference);
      });
      return await commitOf('FETCH_HEAD');
    } catch (error) {
      if (!(error instanceof ProgramFailed) || !isHash) throw error;
    }
  }
  if (!isHash) throw unknown;
  // No server gives out a shortened hash, and some give out no commit that is not a tip.
  await fetch('--', url, '+refs/heads/*:refs/remotes/heads/*', '+refs/tags/*:refs/remotes/tags/*');
  return commitOf(reference);
}

/** An archive has an empty folder for each, and nothing else to tell them by. */
function submodulesIn(tree: string): string[] {
  return tree.split('\0').flatMap((entry) => /^160000 [^\t]*\t([^]*)/.exec(entry)?.[1] ?? []);
}

async function sizeOf(folder: string): Promise<number> {
  const names = await readdir(folder).catch(() => []);
  const found = await Promise.all(names.map((name) => stat(join(folder, name)).catch(() => undefined)));
  return found.reduce((sum, stats) => sum + (stats?.size ?? 0), 0);
}
