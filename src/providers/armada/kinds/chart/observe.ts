import { digest } from '../../../../data/digest.ts';
import type { Decision } from '../../../../sdk/kind.ts';
import { nameOf, titleOf } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { Postponed, Problem, ready, stalled, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { CrdComparer, isAboutCrds } from '../../release/crds.ts';
import { DriftFinder, type Drifted } from '../../release/drift.ts';
import {
  describe,
  isPending,
  Records,
  wasTakenFrom,
  type Place,
  type Revision,
} from '../../release/history.ts';
import { readObjects, takenBy, type ReleaseObject } from '../../release/objects.ts';
import { restore } from '../../release/preserve.ts';
import type { ReleaseRecord } from '../../release/record.ts';
import { findSaved } from '../../release/saved.ts';
import type { Options } from '../../settings.ts';
import { wasDeployed, type Status } from '../../status.ts';
import { actsAsEnabled, holdForRemoval } from '../order/turn.ts';
import { whileRunning, withLostFailure } from '../../runs/attempts.ts';
import { failedByEvents } from './failures.ts';
import { listPeers } from './heirs.ts';
import { crdsOf, fetchInputs, type Inputs } from '../../inputs/inputs.ts';
import { findRelease, ownRevision, requirePlace, type Release } from './place.ts';
import { rollBack, rollbackOf, rolledBack } from '../../runs/rollback.ts';
import { withoutValues } from './secrecy.ts';
import { awaited, deletedBeforeUpgrade } from './selection.ts';
import { chartTree, type DeclaredTree } from '../../inputs/source.ts';
import type { ChartSnapshot } from './spec.ts';
import { holdForSource, SOURCE_SEEN } from './turn.ts';
import { targetPaths } from '../../inputs/values.ts';
import { judgeWorkloads, type Workloads } from './wait.ts';

const MOST_WARNINGS_OF_A_KIND = 20;
export const FETCHING = waiting('FetchingSource', 'Fetching the source', 500);
const AFTER_UNINSTALL = waiting('Queued', 'Another chart is still uninstalling the release', 2000);

export interface Context {
  options: Options;
  records: Records;
  drift: DriftFinder;
  crds: CrdComparer;
}

export function newContext(options: Options): Context {
  return { options, records: new Records(), drift: new DriftFinder(), crds: new CrdComparer() };
}

/** The one state that a chart is in. */
export type Situation = { state: 'parked' } | (Held & { release: Release }) | Outdated | Installed;

/** Something else comes first, so the release is not looked into. */
interface Held {
  state: 'held';
  decision: Decision<Status>;
  /** It waits for its turn, and the status goes on naming the release that it had. */
  isInLine?: boolean;
}

export interface Outdated {
  state: 'outdated';
  release: Release;
  inputs: Inputs;
  drifted: Drifted[];
}

export interface Installed {
  state: 'installed';
  release: Release;
  latest: Revision;
  record: ReleaseRecord;
  /** The verdict, if this is not what the spec asks for but what it was rolled back to. */
  halted?: Verdict;
  /** Undefined then, and while the source cannot be read. */
  inputs: Inputs | undefined;
  drifted: Drifted[];
  objects: ReleaseObject[];
  workloads: Workloads;
  /** The titles of the Jobs that failed and were removed before any check saw that. */
  failedUnseen: string[];
  warnings: string[];
  /** The source is still being fetched, or the chart's CRDs listed, so the next check should come soon. */
  isIncomplete: boolean;
}

export function* observe(snapshot: ChartSnapshot, context: Context): Reads<Situation> {
  const { object } = snapshot;
  // Each of these throws for a spec that could never be carried out, parked or not.
  requirePlace(object, context.options);
  awaited(object.spec);
  targetPaths(object.spec);
  deletedBeforeUpgrade(object.spec);
  const tree = yield* chartTree(snapshot, context.options);
  if (!(yield* actsAsEnabled(snapshot, context.options))) return { state: 'parked' };

  const found = yield* findRelease(snapshot, context.options);
  const release = object.spec.remediation && !found.lock.held ? yield* withLostFailure(found) : found;
  const state =
    (yield* barrier(snapshot, release, context.options)) ??
    (yield* restoration(snapshot, release)) ??
    (yield* compare(snapshot, release, tree, context));
  return { ...state, release };
}

const held = (verdict: Verdict, more?: Partial<Decision<Status>>): Held => ({
  state: 'held',
  decision: { verdict, ...more },
});

/** What keeps this object from touching the release at all. */
function* barrier(snapshot: ChartSnapshot, release: Release, options: Options): Reads<Held | undefined> {
  const { place, latest, lock } = release;
  const { uid } = snapshot.object.metadata;
  const isOurs = latest?.owner === uid;
  if (latest && !isOurs && (wasTakenFrom(latest, uid) || latest.status === 'uninstalled')) {
    const charts = yield* listPeers(snapshot.object, options, { metadataOnly: true });
    const owner = charts.find(({ metadata }) => metadata.uid === latest.owner);
    if (owner && wasTakenFrom(latest, uid))
      return held(ready('HandedOver', `${nameOf(owner)} has taken over release ${place.release}`), {
        fields: [],
      });
    // An install would count on objects that are about to go, such as a claim that a Pod still holds.
    if (owner?.metadata.deletionTimestamp) return { ...held(AFTER_UNINSTALL), isInLine: true };
  }
  if (lock.held && lock.attempt?.doing.reason === 'Repairing')
    throw new Postponed('drift is being corrected', 300);
  if (lock.held) return held(whileRunning(lock, snapshot));
  if (!latest || latest.status === 'uninstalled') return undefined;
  if (!isOurs && snapshot.objectOptions.adopt !== place.release) {
    const advice = `To take it over, annotate this object hawser.dev/adopt=${place.release}`;
    return held(stalled('ReleaseNotOwned', `The ${describe(place)} belongs to someone else. ${advice}`));
  }
  // A pending revision of Hawser's own has no live run, or the Lease would be held.
  const isBusy = latest.status === 'uninstalling' || (isPending(latest) && latest.byHand);
  const message = `Revision ${latest.number} is ${latest.status}, by someone else's Helm. If that has died, finish its work by hand`;
  return isBusy ? held(waiting('ReleaseBusy', message)) : undefined;
}

/** A run that was cut short has left its attempt on the Lease, and may not have put back what Helm overwrote. */
function* restoration({ dryRun }: ChartSnapshot, { place, lock }: Release): Reads<Held | undefined> {
  const secret = lock.attempt && !dryRun ? yield* findSaved(place) : undefined;
  if (!secret) return undefined;
  const what = `the values in Secret ${secret.metadata.name}, which Helm has overwritten`;
  return held(waiting('Repairing', `Putting back ${what}`, 500), {
    actions: [{ summary: `put back ${what}`, run: () => restore(place, secret) }],
  });
}

function* compare(
  snapshot: ChartSnapshot,
  release: Release,
  tree: DeclaredTree,
  context: Context,
): Reads<Held | Outdated | Installed> {
  const { object, objectOptions } = snapshot;
  const { place, history, latest } = release;
  const own = ownRevision(release, object);
  const lastOwn = history.find(({ byHand }) => !byHand) ?? latest;
  const current = own?.status === 'deployed' || own?.byHand ? own : undefined;

  const inputs = yield* readInputs(snapshot, tree, release, lastOwn?.digest, context.options);
  if (inputs === 'fetching' || inputs instanceof Problem) {
    // A restart or an outage of the source is no reason to doubt what was deployed from this very spec.
    if (current && wasDeployed(object)) {
      const installed = yield* inspect(snapshot, release, current, undefined, context);
      return inputs instanceof Problem
        ? { ...installed, warnings: [inputs.message, ...installed.warnings] }
        : { ...installed, isIncomplete: true };
    }
    if (inputs instanceof Problem) throw inputs;
    return held(FETCHING);
  }
  const rollback = own && rollbackOf(snapshot, inputs);
  if (rollback && current && current.number > rollback.from)
    return {
      ...(yield* inspect(snapshot, release, current, undefined, context)),
      halted: rolledBack(rollback),
    };
  if (rollback) return { state: 'held', decision: rollBack(snapshot, release, rollback, context.options) };
  if (current && lastOwn?.digest === inputs.digest)
    return yield* inspect(snapshot, release, current, inputs, context);

  const verdict = !own && snapshot.memory.facts.release && (yield* holdForRemoval(snapshot, context.options));
  const turn = verdict ? { verdict } : yield* holdForSource(snapshot, inputs, own, context.options);
  if (turn) return { state: 'held', decision: turn, isInLine: true };
  if (!current || objectOptions.driftPolicy !== 'block')
    return { state: 'outdated', release, inputs, drifted: [] };
  const objects = yield* readObjects(place, (yield* context.records.read(place, current)).objects);
  return { state: 'outdated', release, inputs, drifted: yield* context.drift.find(place, objects) };
}

function* readInputs(
  { object, objectOptions }: ChartSnapshot,
  tree: DeclaredTree,
  { latest }: Release,
  deployed: string | undefined,
  options: Options,
): Reads<Inputs | Problem | 'fetching'> {
  const { uid, generation, annotations } = object.metadata;
  const asked = [uid, generation, objectOptions.reconcileRequestedAt, annotations?.[SOURCE_SEEN]];
  const read = (...since: unknown[]): Reads<Inputs | Problem | 'fetching'> =>
    fetchInputs(
      object,
      tree,
      {
        dedupeKey: digest([...asked, ...since]),
        maxAge: objectOptions.interval / 2,
      },
      options,
    );

  const inputs = yield* read();
  const differs = typeof inputs === 'object' && 'digest' in inputs && inputs.digest !== deployed;
  // Another replica may have deployed something newer than this one has fetched, and must not be undone.
  return latest && differs ? yield* read(latest.number) : inputs;
}

function* inspect(
  snapshot: ChartSnapshot,
  release: Release,
  latest: Revision,
  inputs: Inputs | undefined,
  { records, drift, crds }: Context,
): Reads<Installed> {
  const { object } = snapshot;
  const { place } = release;
  const record = yield* records.read(place, latest);
  const objects = yield* readObjects(place, record.objects);
  const aboutCrds = inputs && (yield* crdWarnings(snapshot, place, inputs, crds));
  const workloads = yield* judgeWorkloads(object.spec, place, objects);
  const isSettled = wasDeployed(object) || snapshot.memory.facts.failedIn === latest.number;
  return {
    state: 'installed',
    release,
    latest,
    record,
    inputs,
    objects,
    drifted: latest.status === 'deployed' ? yield* drift.find(place, objects) : [],
    workloads,
    failedUnseen: isSettled ? [] : yield* failedByEvents(workloads.absentJobs, record.deployedAt),
    warnings: [
      ...atMostSome(
        record.unread.map((fault) => `${fault}, so its objects are neither waited for nor checked`),
      ),
      ...atMostSome(objects.flatMap((one) => takenWarning(place, one) ?? [])),
      ...(aboutCrds ?? object.status?.warnings?.filter(isAboutCrds) ?? []),
    ],
    isIncomplete: inputs !== undefined && aboutCrds === undefined,
  };
}

function takenWarning(place: Place, { manifest, live }: ReleaseObject): string | undefined {
  const taker = takenBy(place, live);
  const advice = 'so it is neither repaired nor deleted from here: drop it from this chart';
  return taker && `${titleOf(manifest)} now belongs to ${describe(taker)}, ${advice}`;
}

/** Undefined while it is not known. */
function* crdWarnings(
  { object, dryRun }: ChartSnapshot,
  place: Place,
  inputs: Inputs,
  crds: CrdComparer,
): Reads<string[] | undefined> {
  // A plan shows no warnings.
  if (dryRun || object.spec.crd_policy === 'skip') return [];
  const reply = yield* crdsOf(object, inputs);
  if (reply.state === 'fetching') return undefined;
  if (reply.state === 'ready') return yield* crds.warnings(place, reply.objects, inputs.digest);
  return [
    `CustomResourceDefinitions under crds/ are not checked: ${withoutValues(reply.message, inputs, [])}`,
  ];
}

function atMostSome(warnings: readonly string[]): string[] {
  return [...new Set(warnings)].slice(0, MOST_WARNINGS_OF_A_KIND);
}
