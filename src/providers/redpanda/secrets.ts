import { type Secret } from '../../engine/objects.ts';
import type { TlsOptions } from '../../engine/requests.ts';
import { requireKey } from '../../engine/secrets.ts';

export function keyPairIn(secret: Secret): TlsOptions {
  return { cert: requireKey(secret, 'tls.crt'), key: requireKey(secret, 'tls.key') };
}
