import type { Action } from '../../../../sdk/kind.ts';
import { patchAction } from '../../../../sdk/kube/actions.ts';
import { get } from '../../../../sdk/kube/client.ts';
import { nameOf, SECRETS, secretValue, type KubeObject, type Secret } from '../../../../sdk/kube/objects.ts';
import { invalidSecret, secretNotFound } from '../../../../sdk/kube/secrets.ts';
import type { Login, Reads } from '../../../../sdk/requests.ts';
import { OLD_FINALIZER } from '../../resources.ts';
import type { Options } from '../../settings.ts';
import { getReferred } from '../consent.ts';
import type { UserSpec } from './user-api.ts';

type User = KubeObject<UserSpec>;

/** The replaced operator put it on the user and on its Secret. */
export const oldUserFinalizer = ({ metadata }: KubeObject): string =>
  `${OLD_FINALIZER}_${metadata.namespace}_${metadata.name}`;

/** For the commands, which take objects as they find them and need no consent. */
export function* secretOf({ spec }: KubeObject<UserSpec | undefined>): Reads<Secret | undefined> {
  return spec && (yield* get<Secret>(SECRETS, spec.secretRef.namespace, spec.secretRef.name));
}

export function* readSecret(options: Options, user: User): Reads<Secret> {
  const { secretRef } = user.spec;
  const secret = yield* getReferred<Secret>(options, user, SECRETS, secretRef);
  if (!secret) throw secretNotFound(secretRef.namespace, secretRef.name);
  const { username, password } = credentialsIn(secret);
  if (!username || !password) throw invalidSecret(`${nameOf(secret)} needs the keys username and password`);
  return secret;
}

/** @param clipped reads it as the replaced operator read a KafkaUser's. */
export function credentialsIn(secret: Secret, clipped = false): Login {
  const value = (key: string): string =>
    (secretValue(secret, key) ?? '').replace(clipped ? /.$/s : /\n+$/, '');
  return { username: value('username'), password: value('password') };
}

/** Hawser remembers the name that it sent, so a user's Secret needs no protection from deletion. */
export function* releaseSecret(user: User): Reads<Action<never>[]> {
  const { namespace, name } = user.spec.secretRef;
  const secret = yield* get(SECRETS, namespace, name);
  const finalizer = oldUserFinalizer(user);
  if (!secret?.metadata.finalizers?.includes(finalizer)) return [];
  const finalizers = secret.metadata.finalizers.filter((each) => each !== finalizer);
  return [
    patchAction(`remove the old finalizer from ${nameOf(secret)}`, SECRETS, secret, {
      metadata: { finalizers },
    }),
  ];
}
