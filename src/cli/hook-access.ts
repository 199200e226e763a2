import { existsSync } from 'node:fs';
import type { Io, Log } from '../engine/io.ts';
import { runScript } from '../engine/run-script.ts';
import { LABELS } from '../manifests/labels.ts';
import type { Settings } from '../sdk/provider.ts';
import { together } from '../sdk/settings.ts';
import { bearerTokens, keyPair } from '../server/credentials.ts';
import { bootstrap } from '../server/hook-secret.ts';
import type { ServiceOptions } from '../server/service.ts';
import { CATCH_UP, wakeControllers } from '../server/wake-controllers.ts';

/** The hook's token and TLS: from the files, or from the Secret while the kubelet has yet to write them. */
export async function hookAccess(
  settings: Settings,
  io: Io,
): Promise<Pick<ServiceOptions, 'authorize' | 'tls'>> {
  const tokenFiles = settings.list('token-file', existsSync);
  const [cert, key] = together(settings, 'tls-cert', 'tls-key') ?? [];
  const [name, host] = together(settings, 'bootstrap-secret', 'bootstrap-host') ?? [];
  const namespace = settings.text('namespace') ?? '';

  const isMissing = [tokenFiles[0], cert].some((path) => path && !existsSync(path));
  const stored = name && host && isMissing ? await bootstrap({ namespace, name }, host, io) : undefined;
  return {
    authorize: tokenFiles.length > 0 ? bearerTokens(tokenFiles, stored?.token) : undefined,
    tls:
      cert && key
        ? keyPair(cert, key, stored && { cert: stored['tls.crt'], key: stored['tls.key'] })
        : undefined,
  };
}

/** At every start, since the replica that filled the Secret may not have lived to say so. */
export function announceStart(io: Io, log: Log): NodeJS.Timeout {
  const ours = Object.entries(LABELS).map((label) => label.join('='));
  return setTimeout(() => {
    runScript(wakeControllers(ours.join()), io).catch((error: Error) =>
      log.warn(
        { cause: error.message },
        'Metacontroller could not be told to read the Secret of the hook now',
      ),
    );
  }, CATCH_UP);
}
