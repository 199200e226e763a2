import { canonicalJson, isObject, tryParseJson } from '../../data/json.ts';
import type { Reads, Script } from '../requests.ts';
import { Postponed, type Verdict } from '../verdict.ts';
import { create, get, patch, remove } from './client.ts';
import { resourceOf, type KubeObject } from './objects.ts';

export const LEASES = resourceOf('coordination.k8s.io/v1', 'Lease');
const LEASE_SECONDS = 30;

const ATTEMPT_ANNOTATION = 'state.hawser.dev/attempt';
const VERSION = 1;

export type Lease = KubeObject<{
  holderIdentity?: string;
  renewTime?: string;
  leaseDurationSeconds?: number;
}>;

/** What a Lease tells of the run that holds it or last failed under it. A run that succeeds deletes it. */
export interface Attempt {
  /** The uid of the object that it was for. */
  owner: string;
  /** Stands for what was asked. Failures count for as long as it stays the same. */
  key: string;
  /** The reason and message to show while it runs. */
  doing: Pick<Verdict, 'reason' | 'message'>;
  /** Milliseconds since the epoch, as is `failure.at`. */
  startedAt: number;
  failure?: Pick<Verdict, 'reason' | 'message'> & { count: number; at: number };
}

/** A Lease as one call saw it. */
export interface Lock {
  namespace: string;
  name: string;
  lease: Lease | undefined;
  held: boolean;
  attempt: Attempt | undefined;
}

/** Makes an action run past the end of its hook, and nowhere else at the same time. */
export interface Background {
  /** It is taken only if it is still as it was seen. */
  lock: Lock;
  attempt: Attempt;
  /** The verdict once the run has begun, if not the decision's. */
  started?: Verdict;
  /** With this many capped runs under way in the replica, it does not begin, and the verdict is `full`. */
  cap?: { runs: number; full: Verdict };
  /** How long the call waits for the run. Nothing announces the end of a longer one, so that is polled for. */
  patience: number;
}

export function* readLock(namespace: string, name: string, now: number): Reads<Lock> {
  const lease = yield* get<Lease>(LEASES, namespace, name, { live: true });
  const { holderIdentity, renewTime = '', leaseDurationSeconds = LEASE_SECONDS } = lease?.spec ?? {};
  const held = Boolean(holderIdentity) && Date.parse(renewTime) + leaseDurationSeconds * 1000 > now;
  return { namespace, name, lease, held, attempt: lease && attemptOn(lease) };
}

export function* acquire({ lock, attempt }: Background, holder: string, now: number): Script<Lease> {
  const { namespace, name, lease } = lock;
  const spec = { holderIdentity: holder, leaseDurationSeconds: LEASE_SECONDS, renewTime: microTime(now) };
  const annotations = annotationsFor(attempt);
  if (lease) return yield* patch(LEASES, lease, { metadata: { annotations }, spec });

  const { apiVersion, kind } = LEASES;
  const metadata = { namespace, name, annotations, labels: { 'app.kubernetes.io/managed-by': 'hawser' } };
  const created = yield* create<Lease>(LEASES, { apiVersion, kind, metadata, spec });
  if (!created) throw new Postponed(`Lease ${name} was taken first`);
  return created;
}

/** False when the Lease is no longer this holder's. */
export function* renew(held: Lease, now: number): Script<boolean> {
  const lease = yield* stillHeld(held);
  if (lease) yield* patch(LEASES, lease, { spec: { renewTime: microTime(now) } });
  return lease !== undefined;
}

/** Leaves `attempt` on the Lease for the next run, or with none deletes it. */
export function* release(held: Lease, attempt: Attempt | undefined): Script<void> {
  const lease = yield* stillHeld(held);
  if (!lease) return;
  if (!attempt) return yield* remove(LEASES, lease, { unchanged: true });
  yield* patch(LEASES, lease, {
    metadata: { annotations: annotationsFor(attempt) },
    spec: { holderIdentity: null },
  });
}

/** Read afresh, since a renewal whose reply was lost may still have been stored. */
function* stillHeld({ metadata, spec }: Lease): Reads<Lease | undefined> {
  const lease = yield* get<Lease>(LEASES, metadata.namespace, metadata.name, { live: true });
  return lease?.spec.holderIdentity === spec.holderIdentity ? lease : undefined;
}

function annotationsFor(attempt: Attempt): Record<string, string> {
  return { [ATTEMPT_ANNOTATION]: canonicalJson({ version: VERSION, ...attempt }) };
}

/** Forgetting an attempt costs one early retry, so one that cannot be read is no error. */
function attemptOn({ metadata }: Lease): Attempt | undefined {
  const stored = tryParseJson(metadata.annotations?.[ATTEMPT_ANNOTATION]);
  const isSound = isObject(stored) && stored.version === VERSION && isObject(stored.doing);
  return isSound ? (stored as unknown as Attempt) : undefined;
}

function microTime(time: number): string {
  return new Date(time).toISOString().replace('Z', '000Z');
}
