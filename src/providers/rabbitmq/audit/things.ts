import { canonicalJson, textIn, type JsonObject } from '../../../data/json.ts';
import { listAll, type Listed } from '../../../resource/import.ts';
import { exemptAmong, type ResourceName } from '../../../sdk/audit.ts';
import type { AnyKind } from '../../../sdk/kind.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { mapInTurns } from '../../../sdk/turns.ts';
import type { Broker } from '../api.ts';
import { table, type Export } from '../broker/definitions.ts';
import { TENANT_TAG } from '../broker/reach.ts';
import { isInScope } from '../broker/scope.ts';
import { vhostIn } from '../kinds/links/settings.ts';
import { AMAZON_MONITOR, isClustersOwn } from '../kinds/users/export.ts';
import {
  BINDINGS,
  OPERATOR_POLICIES,
  QUEUES,
  SCHEMA_REPLICATIONS,
  SHOVELS,
  USERS,
  VHOSTS,
} from '../resources.ts';
import type { ClusterReference } from '../schema.ts';
import { tagSet } from '../tags.ts';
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

/** A URI that leads to the broker that it is used on. */
const LOCAL_URI = /^amqps?:\/\/([^/?#@]*@)?((localhost|127\.0\.0\.1)(:\d+)?)?([/?]|$)/;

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

export const keyOf = ({ kind }: { kind: string }, vhost: string, name: string): string =>
  identify(kind, { vhost, name }).key;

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
  const defaultUsers = source.users.map(({ name }) => textIn(name)).filter(isClustersOwn);
  const judged = yield* mapInTurns(listed, (one): Thing => {
    const { kind } = one.kind.resource;
    const user = kind === USERS.kind ? Object.values(one.secrets ?? {})[0]?.username : one.spec.user;
    const identity = identify(kind, one.spec, user === undefined ? undefined : textIn(user));
    const thing = { ...one, ...identity, isExempt: false };
    if (kind !== USERS.kind)
      return one.spec.autoDelete === true ? { ...thing, unmanaged: 'it is temporary' } : thing;
    // An import spares more users than this. An intruder must not hide behind a tag, or a name of the right shape.
    const isExpected = [
      broker.username,
      'guest',
      AMAZON_MONITOR,
      defaultUsers.length === 1 && defaultUsers[0],
    ].includes(identity.user);
    const isBeyondScope = broker.scope && tagSet(one.spec.tags).some((tag) => tag !== TENANT_TAG);
    return {
      ...thing,
      unfit: one.unmanaged ?? one.unfit,
      unmanaged: isExpected || isBeyondScope ? 'it is not audited' : undefined,
    };
  });
  const isExempt = exemptAmong(judged);
  for (const thing of judged) thing.isExempt = isExempt(thing);
  return new Map(judged.filter((thing) => sees(view, thing)).map((thing) => [thing.key, thing]));
}

/** Those that an object could be asked for. A shovel declares the queues at its ends itself. */
export function auditable(things: Map<string, Thing>, declared: ReadonlyMap<string, unknown>): Thing[] {
  const all = [...things.values()];
  const shovels = all.filter(({ key, shown }) => shown.kind === SHOVELS.kind && declared.has(key));
  const theirs = new Set(shovels.flatMap(localQueuesOf));
  return all.filter(({ key, isExempt }) => !isExempt && (declared.has(key) || !theirs.has(key)));
}

function localQueuesOf({ spec, secrets = {} }: Thing): string[] {
  return ['src', 'dest'].flatMap((end) => {
    const [uri = ''] = Object.values(secrets)[0]?.[`${end}Uri`]?.split(',') ?? [];
    const [name, vhost] = [textIn(spec[`${end}Queue`]), vhostIn(uri)];
    return name && vhost && LOCAL_URI.test(uri) ? keyOf(QUEUES, vhost, name) : [];
  });
}
