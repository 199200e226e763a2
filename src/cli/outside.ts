import { X509Certificate } from 'node:crypto';
import { SettingError } from '../engine/provider.ts';
import type { Settings } from '../engine/provider.ts';
import type { World } from '../engine/world.ts';
import { parseDetour } from '../io/address.ts';
import type { Detour } from '../io/address.ts';
import { connectToApiServer, noApiServer } from '../io/api-server.ts';
import { Dialer } from '../io/dialer.ts';
import { lazyHelm } from '../io/helm/lazy.ts';
import type { Meter } from '../io/http.ts';
import { findCluster } from '../io/kubeconfig.ts';
import type { ClusterAccess } from '../io/kubeconfig.ts';
import { proxiesIn } from '../io/proxies.ts';
import { undiciTransport } from '../io/transport.ts';
import { createWorld } from '../io/world.ts';
import { readSetting } from '../server/credentials.ts';

interface Outside {
  /** Undefined when neither a kubeconfig nor a Pod names one. */
  cluster: ClusterAccess | undefined;
  world(this: void, meter?: Meter): World;
}

/** The real world, as the settings describe it. Nothing is connected to until it is asked for. */
export async function reachOutside(
  settings: Settings,
  within: 'hook' | 'command' = 'command',
): Promise<Outside> {
  const proxies = proxiesIn(process.env);
  const dialer = new Dialer({
    proxies,
    extraRoots: extraRoots(settings),
    detours: settings.list('connect-to').map(detour),
  });
  const cluster = await findCluster(process.env);
  const apiServer = cluster
    ? await connectToApiServer(cluster, { proxies, attended: within === 'command' })
    : noApiServer;
  const transport = undiciTransport((tls, proxy) => dialer.dispatcher(tls, proxy));
  const helm = lazyHelm(settings, dialer, within);
  // Fetched chart sources are on disk.
  atEnd(() => helm.close());
  return { cluster, world: (meter) => createWorld({ transport, apiServer, helm, meter, atEnd }) };
}

function atEnd(task: () => Promise<void>): void {
  process.once('beforeExit', () => void task());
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

function detour(text: string): Detour {
  const parsed = parseDetour(text);
  if (!parsed) throw new SettingError(`--connect-to must be HOST:PORT:HOST2:PORT2, not "${text}"`);
  return parsed;
}
