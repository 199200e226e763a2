import { canonicalJson, textIn, type JsonObject } from '../../../data/json.ts';
import { listAll, type Listed } from '../../../resource/import.ts';
import type { AnyKind } from '../../../sdk/kind.ts';
import type { Reads } from '../../../sdk/requests.ts';
import type { ResourceName } from '../../../sdk/tooling/audit.ts';
import { mapInTurns } from '../../../sdk/turns.ts';
import type { Broker } from '../api.ts';
import { table, type Export } from '../broker/definitions.ts';
import { isInScope } from '../broker/scope.ts';
import { BINDINGS, OPERATOR_POLICIES, SCHEMA_REPLICATIONS, USERS, VHOSTS } from '../resources.ts';
import type { ClusterReference } from '../schema.ts';
import { exemptAmong } from './exemptions.ts';
import type { Reading } from './read.ts';

/** What tells a resource on the broker from every other, whether an object names it or an export does. */
export interface Identity {
  key: string;
  shown: ResourceName;
  /** A vhost's is itself. */
  vhost?: string;
  user?: string;
}

export interface Thing extends Listed, Identity {
  isExempt: boolean;
}

/** What an audit looks at, of all that was read. */
export interface View {
  broker: Broker;
  reference: ClusterReference;
  reading: Reading;
  vhosts?: string[];
}

/** @param user of a user or a permission, whose spec may not say it. */
export function identify(kind: string, spec: JsonObject, user?: string): Identity {
  const vhost = spec.vhost === undefined ? undefined : textIn(spec.vhost);
  const { exchange } = table(spec.permissions);
  let [name, parts]: [string, unknown[]] = [user ?? textIn(spec.name), []];
  if (kind === BINDINGS.kind) {
    const [source, destination, key] = [spec.source, spec.destination, spec.routingKey].map(textIn);
    name = `${source} -> ${destination}${key ? ` (${key})` : ''}`;
    parts = [source, destination, spec.destinationType ?? 'exchange', table(spec.arguments)];
  } else if (exchange !== undefined) [name, parts] = [`${name} on ${textIn(exchange)}`, [exchange]];
  else if (kind === SCHEMA_REPLICATIONS.kind) name = 'upstream';
  return {
    key: canonicalJson([kind, vhost, name, ...parts]),
    shown: { kind, vhost, name },
    vhost: kind === VHOSTS.kind ? name : vhost,
    user,
  };
}

export function sees(
  { broker: { scope }, reading: { partial }, vhosts }: View,
  { shown, vhost, user }: Identity,
): boolean {
  if (partial && !(partial.kinds.includes(shown.kind) && partial.vhosts.includes(vhost ?? ''))) return false;
  if (vhosts && (vhost === undefined || !vhosts.includes(vhost))) return false;
  if (!scope) return true;
  const isGlobal = vhost === undefined && user === undefined;
  if (isGlobal || shown.kind === OPERATOR_POLICIES.kind) return false;
  return [vhost, user].every((name) => name === undefined || isInScope(scope, name));
}

/** By key. */
export function* listThings(kinds: readonly AnyKind[], view: View): Reads<Map<string, Thing>> {
  const { broker, reference, reading } = view;
  const source: Export = { ...reading.definitions, reference, manager: broker.username };
  const listed = yield* listAll(kinds, source);
  const things = yield* mapInTurns(listed, (one): Thing => {
    const { kind } = one.kind.resource;
    const user = kind === USERS.kind ? Object.values(one.secrets ?? {})[0]?.username : one.spec.user;
    const identity = identify(kind, one.spec, user === undefined ? undefined : textIn(user));
    return { ...one, ...identity, isExempt: false };
  });
  const isExempt = yield* exemptAmong(things, view);
  for (const thing of things) thing.isExempt = isExempt(thing);
  return new Map(things.filter((thing) => sees(view, thing)).map((thing) => [thing.key, thing]));
}
