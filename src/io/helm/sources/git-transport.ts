import { randomUUID } from 'node:crypto';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import {
  sshLocation,
  type Credentials,
  type GitSource,
  type SshLocation,
} from '../../../sdk/helm/chart-source.ts';
import { destination, refusedAddress } from '../../http/address.ts';
import { Refusal } from '../faults.ts';
import { Allowance } from '../limits.ts';
import { remove } from '../scratch.ts';
import { download, rejection, routeOf } from './download.ts';
import type { Fetching } from './fetching.ts';

const PASSED_HEADERS = ['accept', 'content-type', 'content-encoding', 'git-protocol', 'user-agent'];

/** The only way that git is given to reach a repository. */
interface GitTransport {
  url: string;
  env: NodeJS.ProcessEnv;
  close(): Promise<void>;
}

/** @param fail ends the fetch with a better reason than git would give. */
export function openTransport(
  source: GitSource,
  fetching: Fetching,
  fail: (error: unknown) => void,
): Promise<GitTransport> {
  const ssh = sshLocation(source.location);
  return ssh ? overSsh(ssh, source.credentials ?? {}, fetching) : overRelay(source, fetching, fail);
}

/**
 * Git talks to a port on loopback, and Hawser makes the real requests. So the address check, the roots,
 * the redirect rules and the size limit are those of any other source, and no password reaches git.
 */
async function overRelay(
  source: GitSource,
  { dialer, limits, signal }: Fetching,
  fail: (error: unknown) => void,
): Promise<GitTransport> {
  const prefix = `/${randomUUID()}`;
  const allowance = new Allowance(limits);
  let repository = source.location.replace(/\/+$/, '');

  async function relay(request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    if (!request.url?.startsWith(`${prefix}/`)) return void response.writeHead(404).end();
    const path = request.url.slice(prefix.length);
    const posted = request.method === 'POST';
    const answer = await download(dialer, {
      url: new URL(repository + path),
      ...routeOf(source),
      method: posted ? 'POST' : 'GET',
      headers: passed(request.headers),
      body: posted ? await buffer(request) : undefined,
      signal,
    });
    const { statusCode, headers, body, url } = answer;
    const isGreeting = path.startsWith('/info/refs');
    // A repository served as plain files answers 404 for each object that is in a pack.
    if (statusCode !== 200 && (isGreeting || statusCode !== 404)) throw rejection(answer);
    if (isGreeting && url.href.endsWith(path)) repository = url.href.slice(0, -path.length);
    await pipeline(allowance.counting(body), response.writeHead(statusCode, passed(headers)));
  }

  const server = http.createServer((request, response) => {
    relay(request, response).catch((error: NodeJS.ErrnoException) => {
      // Git hangs up on an answer that it has no use for.
      if (error.code !== 'ERR_STREAM_PREMATURE_CLOSE') fail(error);
      response.destroy();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`,
    env: { GIT_ALLOW_PROTOCOL: 'http' },
    close: async () => server.close().closeAllConnections(),
  };
}

async function overSsh(
  location: SshLocation,
  { identity, knownHosts }: Credentials,
  fetching: Fetching,
): Promise<GitTransport> {
  const { dialer, folder } = fetching;
  const own = { keyFile: `${folder}.key`, knownHostsFile: `${folder}.hosts` };
  // Hawser's own key goes only to the hosts that its administrator has listed.
  const ssh = identity
    ? { ...own, ...(!knownHosts && { knownHostsFile: fetching.ssh.knownHostsFile }) }
    : fetching.ssh;
  if (!ssh.keyFile || !ssh.knownHostsFile) {
    throw new Refusal(
      'an ssh source needs a Secret with identity and known_hosts, or --armada-ssh-key and --armada-ssh-known-hosts',
    );
  }
  const { user = 'git', host, port, path } = location;
  const target = destination(dialer.options.connectTo ?? [], host, String(port));
  // Resolved here, so that the address that is checked is the one that ssh connects to.
  const { address } = await lookup(target.host);
  const refusal = refusedAddress(address);
  if (refusal) throw new Refusal(refusal);
  const options = {
    HostName: address,
    Port: target.port,
    HostKeyAlias: port === 22 ? host : `[${host}]:${port}`,
    IdentityFile: `"${ssh.keyFile}"`,
    IdentitiesOnly: 'yes',
    UserKnownHostsFile: `"${ssh.knownHostsFile}"`,
    StrictHostKeyChecking: 'yes',
    BatchMode: 'yes',
  };
  const command = ['ssh', '-F', '/dev/null', ...Object.entries(options).map((pair) => `-o${pair.join('=')}`)];
  // ssh refuses a key that others can read, that has carriage returns, or that no newline ends.
  const save = (file: string, text: string): Promise<void> =>
    writeFile(file, `${text.replaceAll('\r', '')}\n`, { mode: 0o600 });
  if (identity) await Promise.all([save(own.keyFile, identity), save(own.knownHostsFile, knownHosts ?? '')]);
  return {
    url: `${user}@repository:${path.replace(/^\/~/, '~')}`,
    env: { GIT_ALLOW_PROTOCOL: 'ssh', GIT_SSH_COMMAND: command.map(shellWord).join(' ') },
    async close() {
      await Promise.all(Object.values(own).map(remove));
    },
  };
}

function passed(headers: http.IncomingHttpHeaders): Record<string, string> {
  return Object.fromEntries(
    PASSED_HEADERS.flatMap((name) => (name in headers ? [[name, String(headers[name])]] : [])),
  );
}

function shellWord(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}
