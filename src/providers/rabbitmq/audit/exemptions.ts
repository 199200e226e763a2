import { textIn } from '../../../data/json.ts';
import { isA } from '../../../sdk/kube/objects.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { table } from '../broker/definitions.ts';
import { readNodes } from '../broker/nodes.ts';
import { TENANT_TAG } from '../broker/reach.ts';
import { vhostIn } from '../kinds/links/settings.ts';
import { isMigrationPart, partsOf } from '../kinds/queue-migration/parts.ts';
import { AMAZON_MONITOR, isClustersOwn } from '../kinds/users/export.ts';
import { isReserved } from '../names.ts';
import {
  BINDINGS,
  EXCHANGES,
  GLOBAL_PARAMETERS,
  OPERATOR_POLICIES,
  POLICIES,
  QUEUES,
  SHOVELS,
  USERS,
} from '../resources.ts';
import { tagSet } from '../tags.ts';
import type { Declarer } from './declarations.ts';
import type { Thing, View } from './things.ts';

// An import leaves out whatever looks like somebody else's. An intruder chooses its own looks, so an audit asks for more.

/** Who runs the broker, by what no request to it can change. */
interface Vendor {
  isAmazon: boolean;
  /** The name of its RabbitmqCluster. */
  cluster?: string;
  /** The user that the cluster operator made. */
  defaultUser?: string;
}

const AMAZON_HOST = /\.mq\.[\w-]+\.(amazonaws\.com(\.cn)?|on\.aws)$/;
const OPERATORS_NODE = /^rabbit@(.+)-server-\d+\.\1-nodes\./;
const NODES_MAX_AGE = 60_000;
/** A URI that leads to the broker that it is used on. */
const LOCAL_URI = /^amqps?:\/\/([^/?#@]*@)?(?<host>(localhost|127\.0\.0\.1)(:\d+)?)?([/?]|$)/;

const isClusterName = ({ shown }: Thing): boolean =>
  shown.kind === GLOBAL_PARAMETERS.kind && shown.name === 'cluster_name';

/** Tells what is nobody's to declare: the built-in, the temporary, a vendor's own, and what goes with those. */
export function* exemptAmong(things: readonly Thing[], view: View): Reads<(thing: Thing) => boolean> {
  const vendor = yield* vendorOf(things, view);
  const exempt = new Set(things.filter((one) => isExempt(one, vendor, view)).map(({ what }) => what));
  // A binding goes with its destination alone. From a temporary exchange to a lasting queue, it keeps the exchange.
  return ({ what, owner, needs }) => [what, owner?.what, needs?.at(-1)].some((one) => one && exempt.has(one));
}

function isExempt(thing: Thing, vendor: Vendor, { broker }: View): boolean {
  const { spec, isBuiltIn, unmanaged, shown } = thing;
  if (isBuiltIn) return true;
  switch (shown.kind) {
    case USERS.kind:
      return (
        [broker.username, vendor.defaultUser, vendor.isAmazon && AMAZON_MONITOR].includes(shown.name) ||
        (broker.scope !== undefined && tagSet(spec.tags).some((tag) => tag !== TENANT_TAG))
      );
    case QUEUES.kind:
    case EXCHANGES.kind:
      return (
        spec.autoDelete === true ||
        isReserved(shown.name) ||
        (table(spec.arguments)['x-internal-purpose'] === 'federation' &&
          /^federation: .* -> /s.test(shown.name))
      );
    case BINDINGS.kind:
      return unmanaged !== undefined;
    case POLICIES.kind:
    case OPERATOR_POLICIES.kind:
      return unmanaged !== undefined && vendor.isAmazon;
    default:
      return isClusterName(thing) && spec.value === vendor.cluster;
  }
}

function* vendorOf(things: readonly Thing[], { broker, reference }: View): Reads<Vendor> {
  const isAmazon = AMAZON_HOST.test(new URL(broker.url).hostname);
  // Its default user is then the login.
  if (reference.name) return { isAmazon, cluster: reference.name };
  const candidates = things.filter(({ shown }) => shown.kind === USERS.kind && isClustersOwn(shown.name));
  const defaultUser = candidates.length === 1 ? candidates[0]?.shown.name : undefined;
  if (defaultUser === undefined && !things.some(isClusterName)) return { isAmazon };
  const [node] = (yield* readNodes(broker, NODES_MAX_AGE)) ?? [];
  const [, cluster] = OPERATORS_NODE.exec(node?.name ?? '') ?? [];
  return cluster === undefined ? { isAmazon } : { isAmazon, cluster, defaultUser };
}

const placeOf = (vhost: unknown, name: unknown): string => JSON.stringify([vhost, name]);

/** Those that an object could be asked for. A shovel declares the queues at its ends itself. */
export function auditable(things: Map<string, Thing>, declared: ReadonlyMap<string, unknown>): Thing[] {
  const all = [...things.values()];
  const shovels = all.filter(({ key, shown }) => shown.kind === SHOVELS.kind && declared.has(key));
  const theirs = new Set(shovels.flatMap(localQueuesOf));
  const isTheirs = ({ key, shown }: Thing): boolean =>
    shown.kind === QUEUES.kind && !declared.has(key) && theirs.has(placeOf(shown.vhost, shown.name));
  return all.filter((thing) => !thing.isExempt && !isTheirs(thing));
}

function localQueuesOf({ spec, secrets = {} }: Thing): string[] {
  return ['src', 'dest'].flatMap((end) => {
    const [uri = ''] = Object.values(secrets)[0]?.[`${end}Uri`]?.split(',') ?? [];
    const [name, vhost, local] = [textIn(spec[`${end}Queue`]), vhostIn(uri), LOCAL_URI.exec(uri)];
    // No scope bounds a URI with a host, so a tenant could name any vhost's queue in one.
    const isItsOwn = local && (!local.groups?.host || vhost === spec.vhost);
    return name && isItsOwn ? placeOf(vhost, name) : [];
  });
}

/** Where the migrations of these objects put their queues, exchanges, shovels and policies. */
export function migrationParts(
  things: Map<string, Thing>,
  objects: readonly Declarer[],
  isMigrating: (queue: Declarer) => boolean,
): string[] {
  if (![...things.values()].some(({ shown }) => isMigrationPart(shown.name))) return [];
  return objects
    .filter((one) => isA(one, QUEUES) && isMigrating(one))
    .flatMap(({ spec }) =>
      Object.values(partsOf(textIn(spec.name))).map((name) => placeOf(spec.vhost, name)),
    );
}

/** A binding to a part stays, though exempt, since its exchange is no dead end. */
export function withoutMigrations(things: Map<string, Thing>, parts: readonly string[]): Map<string, Thing> {
  if (parts.length === 0) return things;
  const places = new Set(parts);
  return new Map(
    [...things].flatMap(([key, thing]): [string, Thing][] => {
      const { vhost, name, source, destination } = thing.spec;
      if (places.has(placeOf(vhost, name ?? source))) return [];
      return [[key, places.has(placeOf(vhost, destination)) ? { ...thing, isExempt: true } : thing]];
    }),
  );
}
