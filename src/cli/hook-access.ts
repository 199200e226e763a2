import { existsSync } from 'node:fs';
import type { Io } from '../engine/io.ts';
import type { Settings } from '../sdk/provider.ts';
import { together } from '../sdk/settings.ts';
import { bearerTokens, keyPair } from '../server/credentials.ts';
import { bootstrap } from '../server/hook-secret.ts';
import type { ServiceOptions } from '../server/service.ts';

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
