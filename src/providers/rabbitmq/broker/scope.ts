import { isAllowedFor } from '../../../data/globs.ts';
import { commaList } from '../../../data/lists.ts';
import { nameOf, type KubeObject } from '../../../sdk/kube/objects.ts';
import { unknownKey } from '../../../sdk/object-options.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { Problem, stall, stalled } from '../../../sdk/verdict.ts';
import { nameFault, path, read, type Broker, type Scope } from '../api.ts';
import { label } from '../label.ts';
import { tagSet } from '../tags.ts';
import { reachOf, TENANT_TAG } from './reach.ts';

// What a namespace may manage through another's connection. `locateBroker` hands out no login without asking here.

const TENANT_SCOPE = 'hawser.dev/tenant-scope';

/** The object names something that its namespace may not manage. */
export class OutOfScope extends Problem {
  constructor({ source, namespace }: Scope, what: string) {
    const message = `The annotation ${TENANT_SCOPE} of ${source} does not let the namespace ${namespace} ${what}`;
    super(stalled('OutOfScope', message));
  }
}

/**
 * Throws unless the object keeps to the scope of the Secret or RabbitmqCluster. It asks no broker.
 * @returns that scope and the users that the object names, if any scope binds it.
 */
export function* requireInScope(
  object: KubeObject,
  connection: KubeObject,
): Reads<{ scope: Scope; users: string[] } | undefined> {
  const scope = scopeFor(object.metadata.namespace, connection);
  if (!scope) return undefined;
  const { vhosts = [], users = [], privilege } = yield* reachOf(object);
  if (privilege) throw new OutOfScope(scope, privilege);
  const choices = scope.globs.join(', ').replaceAll('{namespace}', scope.namespace);
  for (const [type, names] of Object.entries({ vhost: vhosts, user: users })) {
    const stranger = names.find((name) => !isInScope(scope, name));
    if (stranger !== undefined)
      throw new OutOfScope(scope, `name ${label(type, stranger)}. It allows ${choices}`);
  }
  return { scope, users };
}

/** A name that matches is not enough: a password for an administrator is a way out of any scope. */
export function* requireOrdinaryUsers(broker: Broker, scope: Scope, users: string[]): Reads<void> {
  const refusal = (name: string): Problem =>
    new OutOfScope(
      scope,
      `name ${label('user', name)}, which is the connection's login or has a tag other than ${TENANT_TAG} on the broker`,
    );
  if (users.includes(broker.username)) throw refusal(broker.username);
  for (const name of new Set(users.filter((one) => !nameFault(one)))) {
    const found = yield* read<{ tags?: string[] | string }>(broker, path`users/${name}`);
    if (tagSet(found?.tags).some((tag) => tag !== TENANT_TAG)) throw refusal(name);
  }
}

export function isInScope(scope: Scope | undefined, name: string): boolean {
  return !scope || isAllowedFor(scope.namespace, scope.globs, name);
}

/** Read as "not set", a misspelt or empty scope would make every tenant an administrator. */
function scopeFor(namespace: string, connection: KubeObject): Scope | undefined {
  if (connection.metadata.namespace === namespace) return undefined;
  const source = nameOf(connection);
  const refusal = (fault: string): Problem =>
    stall('OutOfScope', `${source} refuses other namespaces, since its annotation ${fault}`);
  const keys = Object.keys(connection.metadata.annotations ?? {});
  const unknown =
    unknownKey(connection, [TENANT_SCOPE]) ??
    keys.find((key) => key !== TENANT_SCOPE && /(^|\/)tenant.?scope$/i.test(key));
  if (unknown) throw refusal(`${unknown} is not known, and may be meant as ${TENANT_SCOPE}`);
  const text = connection.metadata.annotations?.[TENANT_SCOPE];
  if (text === undefined) return undefined;
  const globs = commaList(text);
  if (globs.length === 0) throw refusal(`${TENANT_SCOPE} is empty`);
  if (/[{}]/.test(text.replaceAll('{namespace}', '')))
    throw refusal(`${TENANT_SCOPE} has braces other than {namespace}`);
  return { source, namespace, globs };
}
