import type { Snapshot } from '../../../../sdk/kind.ts';
import { get } from '../../../../sdk/kube/client.ts';
import type { KubeObject } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { immutable, type Rule } from '../../../../sdk/schema.ts';
import { USERS } from '../../resources.ts';
import type { InVhost } from '../../schema.ts';
import type { Patterns } from './lockout.ts';
import type { UserObject } from './usernames.ts';

// Whom a permission is for: a name on the broker, or a User.

export interface Spec extends InVhost {
  user?: string;
  userReference?: { name: string };
  permissions: Patterns;
}

interface Grantee {
  username: string;
  /** The User that `userReference` names. */
  owner?: UserObject;
}

const GRANTEE_MAX_AGE = 5000;
export const BY_NAME = 'spec.user';
export const BY_REFERENCE = 'spec.userReference.name';

export const GRANTEE_RULES: Rule<Spec>[] = [
  {
    cel: "(self.?user.orValue('') != '') != has(self.userReference)",
    message: 'exactly one of user and userReference must be set',
    field: 'user',
    holds: ({ user, userReference }) => Boolean(user) !== Boolean(userReference),
  },
  immutable('vhost'),
  immutable('user', ''),
  immutable('userReference'),
];

export function* granteeOf(
  { metadata, spec }: KubeObject<Spec>,
  maxAge?: number,
): Reads<Grantee | undefined> {
  if (!spec.userReference) return { username: spec.user ?? '' };
  const owner = yield* get<UserObject>(USERS, metadata.namespace, spec.userReference.name, { maxAge });
  const username = owner?.status?.username;
  return username ? { username, owner } : undefined;
}

export function* waysToNameGrantee({ object }: Snapshot<Spec>): Reads<Record<string, string>[]> {
  const { userReference } = object.spec;
  const grantee = yield* granteeOf(object, GRANTEE_MAX_AGE);
  // Any reference may lead to a user that is given by name.
  const byReference = { [BY_NAME]: '', ...(userReference && { [BY_REFERENCE]: userReference.name }) };
  return grantee?.username ? [{ [BY_NAME]: grantee.username }, byReference] : [byReference];
}

/** Two references are told apart without a request. */
export function* haveSameGrantee({ object }: Snapshot<Spec>, other: KubeObject<Spec>): Reads<boolean> {
  const [mine, theirs] = [object.spec.userReference, other.spec.userReference];
  if (mine && theirs)
    return mine.name === theirs.name && object.metadata.namespace === other.metadata.namespace;
  const username = (yield* granteeOf(object, GRANTEE_MAX_AGE))?.username;
  return username !== undefined && username === (yield* granteeOf(other, GRANTEE_MAX_AGE))?.username;
}
