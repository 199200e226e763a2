import { digest } from '../../../../data/digest.ts';
import type { ChartTree } from '../../../../sdk/helm/chart-source.ts';
import { titleOf, type KubeObject } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { Problem, waiting } from '../../../../sdk/verdict.ts';
import { isAboutCrds, type CrdComparer } from '../../release/crds.ts';
import type { Drifted, DriftFinder } from '../../release/drift.ts';
import { isPending, wasTakenFrom, type Place, type Records, type Revision } from '../../release/history.ts';
import { readObjects, takenBy, type ReleaseObject } from '../../release/objects.ts';
import type { ReleaseRecord } from '../../release/record.ts';
import type { Options } from '../../settings.ts';
import { wasDeployed } from '../../status.ts';
import { actsAsEnabled, holdForRemoval } from '../order/turn.ts';
import { listPeers } from './heirs.ts';
import { chartTree, crdsOf, fetchInputs, type Inputs } from './inputs.ts';
import { findRelease, requirePlace, type Release } from './place.ts';
import { describe } from './runs.ts';
import { withoutValues } from './secrecy.ts';
import { awaited, deletedBeforeUpgrade } from './selection.ts';
import type { ChartSnapshot } from './spec.ts';
import { holdForSource, SOURCE_SEEN, type Turn } from './turn.ts';
import { judgeWorkloads, type Workloads } from './wait.ts';

const MOST_WARNINGS_OF_A_KIND = 20;
const AFTER_UNINSTALL = waiting('Queued', 'Another chart is still uninstalling the release', 2000);

export interface Context {
  options: Options;
  records: Records;
  drift: DriftFinder;
  crds: CrdComparer;
}

/** The one state that a chart is in. */
export type Situation = { state: 'parked' } | ({ release: Release } & ReleaseState);

type ReleaseState =
  | { state: 'locked' }
  | { state: 'foreign' }
  | { state: 'handed-over'; to: KubeObject }
  /** Someone is running Helm by hand, or died doing so. */
  | { state: 'busy'; latest: Revision }
  | { state: 'fetching' }
  | { state: 'held'; turn: Turn }
  | { state: 'outdated'; inputs: Inputs; drifted: Drifted[] }
  | Installed;

export interface Installed {
  state: 'installed';
  latest: Revision;
  record: ReleaseRecord;
  /** Undefined while the source cannot be read. */
  inputs: Inputs | undefined;
  drifted: Drifted[];
  objects: ReleaseObject[];
  workloads: Workloads;
  warnings: string[];
  /** The chart's CRDs are still being listed, so their warnings are the last check's. */
  isIncomplete: boolean;
}

export function* observe(snapshot: ChartSnapshot, context: Context): Reads<Situation> {
  const { object } = snapshot;
  // Each of these throws for a spec that could never be carried out, parked or not.
  requirePlace(object, context.options);
  awaited(object.spec);
  deletedBeforeUpgrade(object.spec);
  const tree = yield* chartTree(snapshot, context.options);
  if (!(yield* actsAsEnabled(snapshot, context.options))) return { state: 'parked' };

  const release = yield* findRelease(snapshot, context.options);
  const state =
    (yield* barrier(snapshot, release, context)) ?? (yield* compare(snapshot, release, tree, context));
  return { release, ...state };
}

/** What keeps this object from touching the release at all. */
function* barrier(
  snapshot: ChartSnapshot,
  release: Release,
  { options }: Context,
): Reads<ReleaseState | undefined> {
  const { place, latest, lock } = release;
  const { uid } = snapshot.object.metadata;
  const isOurs = latest?.owner === uid;
  if (latest && !isOurs && (wasTakenFrom(latest, uid) || latest.status === 'uninstalled')) {
    const charts = yield* listPeers(snapshot.object, options, { metadataOnly: true });
    const owner = charts.find(({ metadata }) => metadata.uid === latest.owner);
    if (owner && wasTakenFrom(latest, uid)) return { state: 'handed-over', to: owner };
    // An install would count on objects that are about to go, such as a claim that a Pod still holds.
    if (owner?.metadata.deletionTimestamp) return { state: 'held', turn: { verdict: AFTER_UNINSTALL } };
  }
  if (lock.held) return { state: 'locked' };
  if (!latest || latest.status === 'uninstalled') return undefined;
  if (!isOurs && snapshot.objectOptions.adopt !== place.release) return { state: 'foreign' };
  // A pending revision of Hawser's own has no live run, or the Lease would be held.
  const isBusy = latest.status === 'uninstalling' || (isPending(latest) && latest.byHand);
  return isBusy ? { state: 'busy', latest } : undefined;
}

function* compare(
  snapshot: ChartSnapshot,
  release: Release,
  tree: ChartTree,
  context: Context,
): Reads<ReleaseState> {
  const { object, objectOptions } = snapshot;
  const { place, history, latest } = release;
  const isOurs = latest?.owner === object.metadata.uid && latest.status !== 'uninstalled';
  const lastOwn = history.find(({ byHand }) => !byHand) ?? latest;
  const standing = isOurs && (latest.status === 'deployed' || latest.byHand) ? latest : undefined;

  const inputs = yield* readInputs(snapshot, tree, release, lastOwn?.digest);
  if (inputs === 'fetching' || inputs instanceof Problem) {
    // A restart or an outage of the source is no reason to doubt what was deployed from this very spec.
    if (standing && wasDeployed(object)) {
      const installed = yield* inspect(snapshot, release, standing, undefined, context);
      return inputs instanceof Problem
        ? { ...installed, warnings: [inputs.message, ...installed.warnings] }
        : installed;
    }
    if (inputs instanceof Problem) throw inputs;
    return { state: 'fetching' };
  }
  if (standing && lastOwn?.digest === inputs.digest)
    return yield* inspect(snapshot, release, standing, inputs, context);

  const verdict =
    !isOurs && snapshot.memory.facts.release && (yield* holdForRemoval(snapshot, context.options));
  const turn = verdict
    ? { verdict }
    : yield* holdForSource(snapshot, inputs, isOurs ? latest : undefined, context.options);
  if (turn) return { state: 'held', turn };
  if (!standing || objectOptions.driftPolicy !== 'block') return { state: 'outdated', inputs, drifted: [] };
  const { objects } = yield* context.records.read(place, standing);
  return {
    state: 'outdated',
    inputs,
    drifted: yield* context.drift.find(place, yield* readObjects(place, objects)),
  };
}

function* readInputs(
  { object, objectOptions }: ChartSnapshot,
  tree: ChartTree,
  { latest }: Release,
  deployed: string | undefined,
): Reads<Inputs | Problem | 'fetching'> {
  const { uid, generation, annotations } = object.metadata;
  const read = (...dedupeKey: unknown[]): Reads<Inputs | Problem | 'fetching'> =>
    fetchInputs(object, {
      chart: tree,
      dedupeKey: digest([
        uid,
        generation,
        objectOptions.reconcileRequestedAt,
        annotations?.[SOURCE_SEEN],
        ...dedupeKey,
      ]),
      maxAge: objectOptions.interval / 2,
    });

  const inputs = yield* read();
  const differs = typeof inputs === 'object' && 'digest' in inputs && inputs.digest !== deployed;
  // Another replica may have deployed something newer than this one has fetched, and must not be undone.
  return latest && differs ? yield* read(latest.number) : inputs;
}

function* inspect(
  snapshot: ChartSnapshot,
  { place }: Release,
  latest: Revision,
  inputs: Inputs | undefined,
  { records, drift, crds }: Context,
): Reads<Installed> {
  const { object } = snapshot;
  const record = yield* records.read(place, latest);
  const objects = yield* readObjects(place, record.objects);
  const aboutCrds = inputs && (yield* crdWarnings(snapshot, place, inputs, crds));
  return {
    state: 'installed',
    latest,
    record,
    inputs,
    objects,
    drifted: latest.status === 'deployed' ? yield* drift.find(place, objects) : [],
    workloads: yield* judgeWorkloads(object.spec, place, objects),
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
  // A plan shows no warnings, and needs no Helm.
  if (dryRun) return [];
  const reply = yield* crdsOf(object, inputs);
  if (reply.state === 'fetching') return undefined;
  if (reply.state === 'ready') return yield* crds.warnings(place, reply.objects, inputs.digest);
  return [
    `CustomResourceDefinitions under crds/ are not checked: ${withoutValues(reply.message, object.spec, [])}`,
  ];
}

function atMostSome(warnings: readonly string[]): string[] {
  return [...new Set(warnings)].slice(0, MOST_WARNINGS_OF_A_KIND);
}
