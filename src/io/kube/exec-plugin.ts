import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { objectIn, tryParseJson } from '../../data/json.ts';
import { NoAnswer } from '../http/transport.ts';
import type { Credentials, CredentialSource } from './cluster-credentials.ts';
import type { ExecConfig } from './kubeconfig.ts';

interface Issued extends Credentials {
  /** NaN if the plugin names no time. */
  expires: number;
}

type Status = Partial<
  Record<'token' | 'clientCertificateData' | 'clientKeyData' | 'expirationTimestamp', string>
>;

/**
 * A credential plugin, run as client-go runs it: once for all requests, and again when its credentials
 * expire or are refused. The library's own keeps the terminal from it, so nobody could sign in.
 * @param cluster what the plugin is told if it has `provideClusterInfo`.
 */
export function execPlugin(config: ExecConfig, cluster: object): CredentialSource {
  let issued: Issued | undefined;
  let running: Promise<Issued> | undefined;
  return async (refused) => {
    if (issued && issued !== refused && !(issued.expires < Date.now())) return issued;
    issued = undefined;
    running ??= run(config, cluster)
      .then((fresh) => (issued = fresh))
      .finally(() => (running = undefined));
    return running;
  };
}

async function run(config: ExecConfig, cluster: object): Promise<Issued> {
  const { apiVersion, command, args, env, installHint, interactiveMode, provideClusterInfo } = config;
  const fault = (what: string): NoAnswer =>
    new NoAnswer(`cannot be asked: the kubeconfig's credential plugin ${command} ${what}`, { sent: false });

  const interactive = interactiveMode !== 'Never' && isatty(0);
  if (interactiveMode === 'Always' && !interactive) throw fault('needs a terminal on standard input');
  const spec = { interactive, ...(provideClusterInfo && { cluster }) };
  const child = spawn(command, args ?? [], {
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    env: {
      ...process.env,
      ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }),
    },
  });
  const [output] = await Promise.all([text(child.stdout), once(child, 'close')]).catch(
    ({ code }: NodeJS.ErrnoException) => {
      if (code !== 'ENOENT') throw fault(`could not be started (${code})`);
      throw fault(installHint ? `was not found. ${installHint.trim()}` : 'was not found');
    },
  );
  if (child.exitCode !== 0) {
    const end = child.signalCode ?? `exit code ${child.exitCode}`;
    throw fault(`failed with ${end}; what it said is on standard error`);
  }

  const status = objectIn(objectIn(tryParseJson(output)).status) as Status;
  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp = '' } = status;
  if (!token && !(cert && key))
    throw fault('printed no ExecCredential with a token, or a certificate and key');
  return { authorization: token && `Bearer ${token}`, cert, key, expires: Date.parse(expirationTimestamp) };
}
