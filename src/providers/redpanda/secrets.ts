import { type Secret } from '../../engine/objects.ts';
import type { HttpRequest, TlsOptions } from '../../engine/requests.ts';
import { requireKey } from '../../engine/secrets.ts';

export function credentialsIn(secret: Secret): HttpRequest['basicAuth'] {
  return { username: requireKey(secret, 'username'), password: requireKey(secret, 'password') };
}

export function keyPairIn(secret: Secret): TlsOptions {
  return { cert: requireKey(secret, 'tls.crt'), key: requireKey(secret, 'tls.key') };
}
