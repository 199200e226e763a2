import { mapValues } from '../../data/lists.ts';
import type { Login, Reads, TlsOptions } from '../requests.ts';
import { Postponed, Problem, stall, waiting } from '../verdict.ts';
import { get } from './client.ts';
import { nameOf, SECRETS, secretValue, versionOf, type Secret } from './objects.ts';

export function* requireSecret(namespace: string, name: string): Reads<Secret> {
  const secret = yield* get<Secret>(SECRETS, namespace, name);
  if (!secret) throw secretNotFound(namespace, name);
  return secret;
}

export function secretNotFound(namespace: string, name: string): Problem {
  return new Problem(waiting('SecretNotFound', `Waiting for Secret ${namespace}/${name}`));
}

export function requireKey(secret: Secret, key: string, { mayBeEmpty = false } = {}): string {
  const value = secretValue(secret, key);
  if (value || (value === '' && mayBeEmpty)) return value;
  throw invalidSecret(`${nameOf(secret)} has no value for the key ${key}`);
}

export const invalidSecret = (fault: string): Problem => stall('InvalidSecret', fault);

export function requireLogin(secret: Secret, username = requireKey(secret, 'username')): Login {
  return { username, password: requireKey(secret, 'password') };
}

/**
 * Before sending a value that cannot be read back. Related Secrets come from a cache, and an old value
 * sent over its successor would never be noticed.
 * @param version from `versionOf`.
 */
export function* confirmSecretUnmoved(namespace: string, name: string, version: string): Reads<void> {
  const live = yield* get(SECRETS, namespace, name, { live: true });
  if (!live || versionOf(live) !== version) throw new Postponed(`Secret ${name} has moved`);
}

/** As a Secret's `data` holds them. */
export function secretData(values: Record<string, string>): Record<string, string> {
  return mapValues(values, (value) => Buffer.from(value).toString('base64'));
}

export function keyPairIn(secret: Secret): TlsOptions {
  return { cert: requireKey(secret, 'tls.crt'), key: requireKey(secret, 'tls.key') };
}
