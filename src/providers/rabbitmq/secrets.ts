import { get } from '../../engine/kube.ts';
import { nameOf, SECRETS, secretValue, type Secret } from '../../engine/objects.ts';
import type { Reads } from '../../engine/requests.ts';
import { Problem, stalled, waiting } from '../../engine/verdict.ts';

export function* requireSecret(namespace: string, name: string): Reads<Secret> {
  const secret = yield* get<Secret>(SECRETS, namespace, name);
  if (!secret) throw new Problem(waiting('SecretNotFound', `Waiting for Secret ${namespace}/${name}`));
  return secret;
}

export function requireKey(secret: Secret, key: string): string {
  const value = secretValue(secret, key);
  if (!value)
    throw new Problem(stalled('InvalidSecret', `${nameOf(secret)} has no value for the key ${key}`));
  return value;
}
