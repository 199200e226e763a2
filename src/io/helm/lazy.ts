import type { Helm } from '../../sdk/helm/requests.ts';
import type { RealHelm } from './index.ts';

/** The real Helm, loaded when a chart is first asked about. Close it to remove its files. */
export function lazyHelm(
  options: ConstructorParameters<typeof RealHelm>[0],
): Helm & { close(): Promise<void> } {
  let loaded: Promise<RealHelm> | undefined;
  const load = (): Promise<RealHelm> =>
    (loaded ??= import('./index.ts').then(({ RealHelm }) => new RealHelm(options)));
  return {
    read: async (request) => (await load()).read(request),
    readCrds: async (request) => (await load()).readCrds(request),
    render: async (request) => (await load()).render(request),
    run: async (request, signal) => (await load()).run(request, signal),
    close: async () => (await loaded)?.close(),
  };
}
