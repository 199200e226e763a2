import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Helm } from '../../engine/helm.ts';
import type { Settings } from '../../engine/provider.ts';
import type { Dialer } from '../dialer.ts';
import type { RealHelm } from './index.ts';

/** How long a hook waits for a fetch before it answers that one is under way. */
const HOOK_PATIENCE = 500;

/**
 * The real Helm, loaded when a chart is first asked about. Close it to remove its files.
 * @param within a `command` waits for a fetch however long it takes.
 */
export function lazyHelm(
  settings: Settings,
  dialer: Dialer,
  within: 'hook' | 'command',
): Helm & { close(): Promise<void> } {
  let loaded: Promise<RealHelm> | undefined;
  const load = (): Promise<RealHelm> =>
    (loaded ??= import('./index.ts').then(
      ({ RealHelm }) =>
        new RealHelm({
          dialer,
          roots: settings.list('armada-chart-root', existsSync),
          ssh: { keyFile: file('armada-ssh-key'), knownHostsFile: file('armada-ssh-known-hosts') },
          patience: within === 'hook' ? HOOK_PATIENCE : Infinity,
        }),
    ));
  const file = (name: string): string | undefined => {
    const path = settings.text(name);
    return path && resolve(path);
  };
  return {
    read: async (request) => (await load()).read(request),
    readCrds: async (request) => (await load()).readCrds(request),
    run: async (request, signal) => (await load()).run(request, signal),
    close: async () => (await loaded)?.close(),
  };
}
