import { digest } from '../../../data/digest.ts';
import type { Json } from '../../../data/json.ts';
import { isA, type KubeObject, type Resource } from '../../../sdk/kube/objects.ts';
import { orProblem, type Reads } from '../../../sdk/requests.ts';
import { optionalText } from '../../../sdk/schema.ts';
import { Problem } from '../../../sdk/verdict.ts';
import { nameFault, read, Refusal, type Broker } from '../api.ts';
import {
  CHANNEL_KINDS,
  FEDERATIONS,
  GLOBAL_PARAMETERS,
  POLICIES,
  SCHEMA_REPLICATIONS,
  SHOVELS,
  SUPER_STREAMS,
  UPSTREAM_SETS,
} from '../resources.ts';
import type { InVhost, Referring } from '../schema.ts';
import type { Options } from '../settings.ts';
import { addressOf, canonicalAddress, locateBroker, target } from './locate.ts';
import { readOwnTags } from './nodes.ts';
import { inVhost, isGone } from './prerequisites.ts';
import { OutOfScope } from './scope.ts';

// Anyone can write a broker's address into a Secret, so that gives an object no say over what others do there.

type Referrer = KubeObject<Referring & Partial<InVhost>>;

/** In the status, since whoever may edit an object may edit its memory, but not that. */
export interface AccessRecord {
  accessedBroker?: string;
  accessedBrokerProof?: string;
}

export const ACCESS_RECORD = {
  accessedBroker: optionalText(
    'A digest of the address at which its login last had access. With it, objects of other namespaces go ' +
      'on sparing what this one names while that login is refused.',
  ),
  accessedBrokerProof: optionalText(
    'Lets an object that reaches the same broker at another address recognise it meanwhile.',
  ),
};

export const ID_MAX_AGE = 10_000;

/** The broker's server may hang up on a longer header, which would pass for an outage. */
const MAX_LOGIN_BYTES = 3000;

const TRY_AGAIN = [408, 429];

/** The tags that will do for a kind, beside `administrator`. */
const LESSER_TAGS: [Resource[], string[]][] = [
  [
    [...CHANNEL_KINDS, SUPER_STREAMS],
    ['management', 'policymaker', 'monitoring'],
  ],
  [[POLICIES, FEDERATIONS, UPSTREAM_SETS, SHOVELS, SCHEMA_REPLICATIONS, GLOBAL_PARAMETERS], ['policymaker']],
];

export function* accessRecord(
  { object, dryRun }: { object: KubeObject; dryRun?: boolean },
  broker: Broker,
  options: Options,
  { withProof = true } = {},
): Reads<AccessRecord> {
  const address = canonicalAddress(broker.url, options);
  // A plan stores no proof.
  const id = dryRun || !withProof ? undefined : yield* orProblem(readId(broker));
  // A broker that withholds its id just now costs neither the check nor the earlier proof.
  const isKnown = id !== undefined && !(id instanceof Problem);
  return {
    accessedBroker: digest(address),
    ...(isKnown && { accessedBrokerProof: proofOf(object, address, id) }),
  };
}

/** Whether the broker with this id is the one that the object last met at its address. */
export function hasMet(object: KubeObject, address: string, id: Json): boolean {
  return (object.status as AccessRecord | undefined)?.accessedBrokerProof === proofOf(object, address, id);
}

/** Random, and shown only to a login, unlike the cluster's name. */
export function* readId(broker: Broker): Reads<Json | undefined> {
  if (!(yield* readOwnTags(broker)).some((tag) => tag === 'administrator' || tag === 'policymaker'))
    return undefined;
  const reuse = { maxAge: ID_MAX_AGE, provesExistence: true };
  return (yield* read<{ value?: Json }>(broker, 'global-parameters/internal_cluster_id', reuse))?.value;
}

/** Only who knows the id can make it, and it tells nothing that a server of a tenant's could repeat. */
function proofOf({ metadata }: KubeObject, address: string, id: Json): string {
  return digest([metadata.uid, address, id]);
}

/**
 * Whether the object may manage its thing on the broker that it leads to now, or once could. One without a
 * record may be new, paused or from an earlier release, so its login is tried.
 * @param asker whose check this is. It is on the same broker, and may be the object itself.
 */
export function* hasAccess(object: Referrer, asker: Referrer, options: Options): Reads<boolean> {
  const address = yield* addressOf(object, options);
  if (address === undefined) return false;
  const broker = yield* orProblem(locateBroker(object, options));
  if (broker instanceof OutOfScope) return false;
  if (broker instanceof Problem && broker.verdict.reason === 'KubernetesError') throw broker;
  if ((object.status as AccessRecord | undefined)?.accessedBroker === digest(address)) return true;

  const sharesLogin = JSON.stringify(target(object)) === JSON.stringify(target(asker));
  if (broker instanceof Problem) {
    // Trouble that a stranger can make at will must not stop the asker.
    if (sharesLogin && broker.verdict.state === 'failed' && !(broker instanceof Refusal)) throw broker;
    return false;
  }
  if (sharesLogin && object !== asker) return true;
  // For the same reason, one address is reached in the asker's way, which is known to work.
  const known =
    address === (yield* addressOf(asker, options)) && (yield* orProblem(locateBroker(asker, options)));
  const { url, ca } = known && !(known instanceof Problem) ? known : broker;
  return yield* isLetIn(object, { ...broker, url, ca });
}

/** Throws if the broker does not say: an outage is no refusal. */
function* isLetIn(object: Referrer, broker: Broker): Reads<boolean> {
  if (Buffer.byteLength(broker.username + broker.password) > MAX_LOGIN_BYTES) return false;
  try {
    const tags = yield* readOwnTags(broker);
    if (tags.includes('administrator')) return true;
    const [, enough = []] = LESSER_TAGS.find(([kinds]) => kinds.some((kind) => isA(object, kind))) ?? [];
    if (!tags.some((tag) => enough.includes(tag))) return false;
    const { vhost } = object.spec;
    return vhost === undefined || !(nameFault(vhost) || (yield* isGone(broker, inVhost(vhost))));
  } catch (error) {
    // A gateway has its own ways to turn a login down, such as a 403 or a redirect.
    if (
      error instanceof Refusal &&
      error.verdict.reason !== 'BrokerError' &&
      !TRY_AGAIN.includes(error.status)
    )
      return false;
    throw error;
  }
}
