import { digest } from '../../../../data/digest.ts';
import { sameJson } from '../../../../data/json.ts';
import type { Snapshot } from '../../../../sdk/kind.ts';
import { versionOf, type KubeObject, type Secret } from '../../../../sdk/kube/objects.ts';
import { memoryOf } from '../../../../sdk/memory.ts';
import type { Options } from '../../settings.ts';
import { credentialsIn } from './secret.ts';
import type { UserApi, UserSpec } from './user-api.ts';

// What is known of a user's accounts: from its memory, or from what the replaced operator left.

export interface UserStatus {
  clustersEvents?: Record<string, string>;
}

export interface UserContext extends Snapshot<UserSpec, UserStatus> {
  options: Options;
  userApi: UserApi;
}

/** A user's account on one cluster. It is stored among the user's facts, under the cluster's id. */
export type Account = {
  /** Remembered before it is sent. */
  username: string;
  /** Which version of the Secret and of the spec the cluster has. Absent until it has any. */
  sent?: string;
  /** Earlier names, which are deleted once the new one exists. */
  retired?: string[];
  /** The replaced operator made it, from all but the last character of each value. */
  clipped?: true;
  /** The version whose password the cluster would not take. */
  refused?: string;
};

/** Stands in for a forgotten account while the status still tells of it, which would pass for the operator's. */
export const FORGOTTEN = false;

const FORMERLY_MADE = new Set(['created', 'Created', 'updated', 'deleting']);

export const accountOn = (user: KubeObject, clusterId: string): Account | undefined =>
  (memoryOf(user).facts[clusterId] || undefined) as Account | undefined;

export const accountsOf = (user: KubeObject): Account[] =>
  Object.values(memoryOf(user).facts).filter(Boolean) as Account[];

/** Whether the replaced operator made an account that Hawser has no record of yet. */
export function wasMadeBefore({ object, memory }: UserContext, clusterId: string): boolean {
  if (memory.inherited || memory.facts[clusterId] !== undefined) return false;
  return FORMERLY_MADE.has(object.status?.clustersEvents?.[clusterId] ?? '');
}

/** The account as the replaced operator left it. Its password is taken on trust, since clients depend on it. */
export function formerAccount({ userApi, object }: UserContext, secret: Secret, names: string[]): Account {
  const { username } = credentialsIn(secret, true);
  const clipped =
    userApi.wasClipped && names.includes(username) && isStillClipped(secret, username) ? true : undefined;
  return {
    username: credentialsIn(secret, clipped).username,
    clipped,
    sent: versionFor(object.spec, secret),
  };
}

/** It ends once the Secret holds the name that the cluster has, or a newline after each value. */
export function isStillClipped(secret: Secret, username: string): boolean {
  const clipped = credentialsIn(secret, true);
  return clipped.username === username && !sameJson(clipped, credentialsIn(secret));
}

export function versionFor({ authMechanism, saslScramMechanism }: UserSpec, secret: Secret): string {
  return `${versionOf(secret)} ${digest([authMechanism, saslScramMechanism])}`;
}
