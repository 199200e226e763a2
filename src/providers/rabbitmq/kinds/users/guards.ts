import type { JsonObject } from '../../../../data/json.ts';
import { annotateCommand } from '../../../../sdk/kube/objects.ts';
import { stall, stalled, type Verdict } from '../../../../sdk/verdict.ts';
import type { Broker } from '../../api.ts';
import { label } from '../../label.ts';
import type { Context } from '../../parent.ts';
import { USERS } from '../../resources.ts';
import { tagSet } from '../../tags.ts';
import {
  adoption,
  rememberedNames,
  type Credentials,
  type Sources,
  type UserSpec,
  type UserStatus,
} from './credentials.ts';
import { OWN_PASSWORD_ADVICE, wouldLockOut } from './lockout.ts';
import { admits, isStoredAs, type StoredPassword } from './password.ts';

// The users that a User may not change or delete: a stranger's, a protected one, and Hawser's own login.

export interface BrokerUser extends StoredPassword {
  tags: string[] | string;
  limits?: JsonObject;
}

export const PASSWORD = 'credentials.password';
export const TAGS = 'spec.tags';

/** Nobody knows a generated password yet, so it would lock out every client of a user that someone else made. */
export function requireNoStranger(
  context: Context<UserSpec, UserStatus>,
  { credentials, generatedFor: name }: Sources,
  found: BrokerUser,
): void {
  const { object, objectOptions } = context;
  if (name === undefined || (credentials && isStoredAs(credentials.password, found))) return;
  if ([...rememberedNames(context), object.status?.username, objectOptions.adopt].includes(name)) return;
  throw stall(
    'UserExists',
    `The ${label('user', name)} exists, and this User did not make it. Put its password into Secret ` +
      `${object.spec.importCredentialsSecret?.name}, or have that replaced by a generated one: ` +
      annotateCommand(USERS, object, adoption(name)),
  );
}

/** RabbitMQ 4.2 refuses to change or delete such a user over HTTP, and hosting vendors mark their own so. */
const isProtected = ({ tags }: BrokerUser): boolean => tagSet(tags).includes('protected');

export function reasonToKeep(broker: Broker, name: string, found: BrokerUser): string | undefined {
  if (name === broker.username) return `${label('user', name)} is the login with which the broker is managed`;
  return isProtected(found) ? `${label('user', name)} is tagged protected` : undefined;
}

/** By path, what must not be written to this user. */
export function forbiddenFor(
  { broker, spec }: Context<UserSpec, UserStatus>,
  { username, password }: Credentials,
  found: BrokerUser | undefined,
): Record<string, Verdict> {
  if (found && isProtected(found)) {
    const message = `The ${label('user', username)} is tagged protected, so only rabbitmqctl may change its password or tags`;
    const verdict = stalled('UserProtected', message);
    return { [TAGS]: verdict, [PASSWORD]: verdict };
  }
  const forbidden: Record<string, Verdict> = {};
  if (username !== broker.username) return forbidden;
  if (!tagSet(spec.tags).includes('administrator')) {
    forbidden[TAGS] = wouldLockOut(broker, 'take the tag administrator from it. Add that to spec.tags');
  }
  if (!admits(password, broker.password)) {
    forbidden[PASSWORD] = wouldLockOut(broker, `give it another password. ${OWN_PASSWORD_ADVICE}`);
  }
  return forbidden;
}
