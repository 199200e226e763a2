import { get } from '../../engine/kube.ts';
import { SECRETS, secretValue, type Secret } from '../../engine/objects.ts';
import type { HttpRequest, Reads, TlsOptions } from '../../engine/requests.ts';
import { failed, Problem } from '../../engine/verdict.ts';

export function* requireSecret(
  namespace: string,
  name: string,
  options: { live?: boolean } = {},
): Reads<Secret> {
  const secret = yield* get<Secret>(SECRETS, namespace, name, options);
  if (!secret) throw new Problem(failed('SecretMissing', `Secret ${name} does not exist`));
  return secret;
}

export function requireKey(secret: Secret, key: string): string {
  const value = secretValue(secret, key);
  if (value !== undefined) return value;
  throw new Problem(failed('SecretMissing', `Secret ${secret.metadata.name} has no key ${key}`));
}

export function credentialsIn(secret: Secret): HttpRequest['basicAuth'] {
  return { username: requireKey(secret, 'username'), password: requireKey(secret, 'password') };
}

export function keyPairIn(secret: Secret): TlsOptions {
  return { cert: requireKey(secret, 'tls.crt'), key: requireKey(secret, 'tls.key') };
}
