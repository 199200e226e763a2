import type { Secret } from '../../sdk/kube/objects.ts';
import { requireKey } from '../../sdk/kube/secrets.ts';
import type { TlsOptions } from '../../sdk/requests.ts';

export function keyPairIn(secret: Secret): TlsOptions {
  return { cert: requireKey(secret, 'tls.crt'), key: requireKey(secret, 'tls.key') };
}
