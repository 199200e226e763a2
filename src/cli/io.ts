import { X509Certificate } from 'node:crypto';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Io } from '../engine/io.ts';
import { lazyHelm } from '../io/helm/lazy.ts';
import { parseConnectTo, portOf, type ConnectTo } from '../io/http/address.ts';
import type { Meter } from '../io/http/client.ts';
import { dialedTransport } from '../io/http/dialed.ts';
import { Dialer } from '../io/http/dialer.ts';
import { proxiesIn } from '../io/http/proxies.ts';
import { NoAnswer, UNRESOLVED, type Transport } from '../io/http/transport.ts';
import { createIo } from '../io/io.ts';
import { connectToApiServer, noApiServer } from '../io/kube/api-server.ts';
import { findCluster, type ClusterAccess } from '../io/kube/kubeconfig.ts';
import { SettingError, type Settings } from '../sdk/provider.ts';
import { readSetting } from '../server/credentials.ts';
import { complain } from './command.ts';

/** How long a hook waits for a chart's fetch before it answers that one is under way. A command waits it out. */
const HOOK_PATIENCE = 500;

interface Outside {
  /** Undefined when neither a kubeconfig nor a Pod names one. */
  cluster: ClusterAccess | undefined;
  io(this: void, meter?: Meter): Io;
}

/** The real `Io`, as the settings describe it. Nothing is connected to until it is asked for. */
export async function openIo(settings: Settings, within: 'hook' | 'command' = 'command'): Promise<Outside> {
  const proxies = proxiesIn(process.env);
  const dialer = new Dialer({
    proxies,
    extraRoots: extraRoots(settings),
    connectTo: settings.list('connect-to').map(connectToRule),
  });
  const cluster = await findCluster(process.env, within === 'command' ? complain : undefined);
  const apiServer = cluster
    ? await connectToApiServer(cluster, { proxies, attended: within === 'command' })
    : noApiServer;
  const plain = dialedTransport(dialer);
  const transport = within === 'command' ? suggestingConnectTo(plain) : plain;
  const helm = lazyHelm({
    dialer,
    roots: settings.list('armada-chart-root', existsSync),
    ssh: {
      keyFile: pathIn(settings, 'armada-ssh-key'),
      knownHostsFile: pathIn(settings, 'armada-ssh-known-hosts'),
    },
    patience: within === 'hook' ? HOOK_PATIENCE : Infinity,
  });
  // Fetched chart sources are on disk.
  atEnd(() => helm.close());
  return { cluster, io: (meter) => createIo({ transport, apiServer, helm, meter, atEnd }) };
}

/** A command usually runs outside the cluster, where the name of a Service means nothing. */
function suggestingConnectTo(transport: Transport): Transport {
  return (request) =>
    transport(request).catch((error: unknown) => {
      if (!(error instanceof NoAnswer) || error.message !== UNRESOLVED) throw error;
      const url = new URL(request.origin);
      const port = portOf(url);
      const advice = `forward its port and add --connect-to ${url.hostname}:${port}:127.0.0.1:${port}`;
      throw new NoAnswer(`${UNRESOLVED}. If it is in the cluster, ${advice}`, { sent: error.sent });
    });
}

function atEnd(task: () => Promise<void>): void {
  process.once('beforeExit', () => void task());
}

function pathIn(settings: Settings, name: string): string | undefined {
  const path = settings.text(name);
  return path && resolve(path);
}

function extraRoots(settings: Settings): string | undefined {
  const path = settings.text('ca-file');
  if (!path) return undefined;
  const pem = readSetting('ca-file', path);
  try {
    new X509Certificate(pem);
  } catch {
    throw new SettingError(`--ca-file ${path} holds no PEM certificate`);
  }
  return pem;
}

function connectToRule(text: string): ConnectTo {
  const parsed = parseConnectTo(text);
  if (!parsed) throw new SettingError(`--connect-to must be HOST:PORT:HOST2:PORT2, not "${text}"`);
  return parsed;
}
