import type { Action } from '../../../../sdk/kind.ts';
import { get } from '../../../../sdk/kube/client.ts';
import { SECRETS, secretValue, type KubeObject } from '../../../../sdk/kube/objects.ts';
import { remember, type Reads, type Script } from '../../../../sdk/requests.ts';
import { Postponed, type Verdict } from '../../../../sdk/verdict.ts';
import { erase, path, read } from '../../api.ts';
import { label } from '../../label.ts';
import { neighbours } from '../../neighbours.ts';
import type { Context } from '../../parent.ts';
import { USERS } from '../../resources.ts';
import { objection } from '../links/guards.ts';
import { buffersBehind } from '../links/shovel-logins.ts';
import {
  readCredentials,
  readGenerated,
  rememberedNames,
  type Credentials,
  type UserSnapshot,
  type UserSpec,
  type UserStatus,
} from './credentials.ts';
import { reasonToKeep, type BrokerUser } from './guards.ts';

// The names that a User has had on the broker, and how a former one goes.

export type UserObject = KubeObject<UserSpec, Partial<UserStatus>>;

export const USERNAME_FIELD = 'status.username';

export const at = (username: string): string => path`users/${username}`;

/** @param busy for a plan: what it would wait for. */
export function retire(
  context: Context<UserSpec, UserStatus>,
  { username, namedIn }: Credentials,
  former: string[],
  doomed: string[],
  busy?: Verdict,
): Action<UserStatus> {
  const { broker } = context;
  const [verb, names] = doomed.length > 0 ? ['delete', doomed] : ['let go of', former];
  return {
    summary: `${verb} ${names.map((name) => label('user', name)).join(' and ')}, now named ${JSON.stringify(username)}`,
    event: 'Renamed',
    isDestructive: doomed.length > 0,
    risks: busy && [busy.message],
    *run(): Script<void> {
      // With a Secret from before the rename, the new name would be taken for the former one.
      const live = yield* get(SECRETS, namedIn.metadata.namespace, namedIn.metadata.name, { live: true });
      if (!live || secretValue(live, 'username') !== username) throw new Postponed('the Secret has moved');
      for (const name of doomed) yield* erase(broker, at(name));
      yield* remember({ facts: { usernames: [username] } });
    },
  };
}

/** A former login stays until the shovels that still use it have emptied their queues. */
export function* awaitShovels(
  context: Context<UserSpec, UserStatus>,
  doomed: string[],
): Reads<Verdict | undefined> {
  for (const user of context.objectOptions.deletionPolicy === 'delete' ? [] : doomed) {
    const busy = objection(
      `a shovel that logs in as the former ${label('user', user)}`,
      yield* buffersBehind(context, { user }),
    );
    if (busy) return busy;
  }
  return undefined;
}

export function formerNames(context: Context<UserSpec, UserStatus>, username: string | undefined): string[] {
  return rememberedNames(context).filter((name) => name !== username);
}

export function* deletable(context: Context<UserSpec, UserStatus>, names: string[]): Reads<string[]> {
  const { broker } = context;
  const doomed: string[] = [];
  for (const name of yield* unshared(context, names)) {
    const found = yield* read<BrokerUser>(broker, at(name));
    if (!(found && reasonToKeep(broker, name, found))) doomed.push(name);
  }
  return doomed;
}

/** Those of the names that no other User has. */
export function* unshared(context: Context<UserSpec, UserStatus>, names: string[]): Reads<string[]> {
  const own: string[] = [];
  for (const name of names) {
    const holders = yield* neighbours<UserObject>(context, USERS, { [USERNAME_FIELD]: name });
    if (holders.every(({ metadata }) => metadata.uid === context.object.metadata.uid)) own.push(name);
  }
  return own;
}

/** For an object being deleted, the name last used: its Secret may be gone, or name a user it never made. */
export function* currentName(snapshot: UserSnapshot): Reads<string | undefined> {
  const { metadata, status } = snapshot.object;
  if (!metadata.deletionTimestamp) return (yield* readCredentials(snapshot)).credentials?.username;
  const known = rememberedNames(snapshot).at(-1) ?? status?.username;
  if (known || !snapshot.existed) return known || undefined;
  // The oldest operators recorded no username.
  const generated = yield* readGenerated(snapshot);
  return generated && secretValue(generated, 'username');
}
