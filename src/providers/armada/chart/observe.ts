import type { ChartTree } from '../../../engine/chart-source.ts';
import { readChart } from '../../../engine/helm.ts';
import { digest } from '../../../engine/memory.ts';
import type { KubeObject } from '../../../engine/objects.ts';
import type { Reads } from '../../../engine/requests.ts';
import { failed, Problem } from '../../../engine/verdict.ts';
import type { Verdict } from '../../../engine/verdict.ts';
import { listInScope } from '../lookup.ts';
import type { Options } from '../settings.ts';
import { actsAsEnabled, holdForRemoval, holdForSource } from '../order/turn.ts';
import type { Drifted, DriftFinder } from '../release/drift.ts';
import { isPending, wasTakenFrom } from '../release/history.ts';
import type { Records, Revision } from '../release/history.ts';
import { readObjects } from '../release/objects.ts';
import type { ReleaseRecord } from '../release/record.ts';
import { CHARTS } from '../resources.ts';
import { wasDeployed } from '../status.ts';
import { chartTree, refusal } from './inputs.ts';
import { findRelease, requirePlace } from './place.ts';
import type { Release } from './place.ts';
import type { Inputs } from './runs.ts';
import { awaited, deletedBeforeUpgrade } from './selection.ts';
import type { ChartSnapshot } from './spec.ts';
import { judgeWorkloads } from './wait.ts';
import type { Workloads } from './wait.ts';

export interface Context {
  options: Options;
  records: Records;
  drift: DriftFinder;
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
  | { state: 'held'; verdict: Verdict }
  | { state: 'outdated'; inputs: Inputs; drifted: Drifted[] }
  | Installed;

export interface Installed {
  state: 'installed';
  latest: Revision;
  record: ReleaseRecord;
  /** Undefined while the source cannot be read. */
  inputs: Inputs | undefined;
  drifted: Drifted[];
  workloads: Workloads;
  warnings: string[];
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
  const { uid, namespace } = snapshot.object.metadata;
  const isOurs = latest?.owner === uid;
  if (latest && !isOurs && wasTakenFrom(latest, uid)) {
    const scope = { crossNamespace: options.targetNamespaces };
    const charts = yield* listInScope(CHARTS, namespace, scope, { metadataOnly: true });
    const to = charts.find(({ metadata }) => metadata.uid === latest.owner);
    if (to) return { state: 'handed-over', to };
  }
  if (lock.held) return { state: 'locked' };
  if (!latest || latest.status === 'uninstalled') return undefined;
  if (!isOurs && snapshot.controls.adopt !== place.release) return { state: 'foreign' };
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
  const { object, controls } = snapshot;
  const { place, history, latest } = release;
  const isOurs = latest?.owner === object.metadata.uid && latest.status !== 'uninstalled';
  const lastOwn = history.find(({ byHand }) => !byHand) ?? latest;
  const standing = isOurs && (latest.status === 'deployed' || latest.byHand) ? latest : undefined;

  const inputs = yield* readInputs(snapshot, tree, release, lastOwn?.digest);
  if (inputs === 'fetching' || inputs instanceof Problem) {
    // A restart or an outage of the source is no reason to doubt what was deployed from this very spec.
    if (standing && wasDeployed(object)) {
      const warnings = inputs instanceof Problem ? [inputs.message] : [];
      return { ...(yield* inspect(snapshot, release, standing, context)), warnings };
    }
    if (inputs instanceof Problem) throw inputs;
    return { state: 'fetching' };
  }
  if (standing && lastOwn?.digest === inputs.digest) {
    return { ...(yield* inspect(snapshot, release, standing, context)), inputs };
  }

  let verdict: Verdict | undefined;
  if (standing) verdict = yield* holdForSource(snapshot, context.options);
  else if (!isOurs && snapshot.memory.facts.release)
    verdict = yield* holdForRemoval(snapshot, context.options);
  if (verdict) return { state: 'held', verdict };
  if (!standing || controls.driftPolicy !== 'block') return { state: 'outdated', inputs, drifted: [] };
  const { objects } = yield* context.records.read(place, standing);
  return {
    state: 'outdated',
    inputs,
    drifted: yield* context.drift.find(place, yield* readObjects(place, objects)),
  };
}

function* readInputs(
  { object, controls }: ChartSnapshot,
  tree: ChartTree,
  { latest }: Release,
  deployed: string | undefined,
): Reads<Inputs | Problem | 'fetching'> {
  function* read(...occasion: unknown[]): Reads<Inputs | Problem | 'fetching'> {
    const { uid, generation } = object.metadata;
    const reply = yield* readChart({
      chart: tree,
      occasion: digest([uid, generation, controls.reconcileRequestedAt, ...occasion]),
      maxAge: controls.interval / 2,
    });
    if (reply.state === 'fetching') return 'fetching';
    if (reply.state === 'refused') return refusal(reply.message);
    if (reply.state !== 'ready')
      return new Problem(failed('SourceUnavailable', `The source is unavailable: ${reply.message}`));
    return {
      tree,
      files: reply.digest,
      commit: reply.commit,
      digest: digest([reply.digest, object.spec.values ?? {}]),
    };
  }

  const inputs = yield* read();
  const differs = typeof inputs === 'object' && 'digest' in inputs && inputs.digest !== deployed;
  // Another replica may have deployed something newer than this one has fetched, and must not be undone.
  return latest && differs ? yield* read(latest.number) : inputs;
}

function* inspect(
  { object }: ChartSnapshot,
  { place }: Release,
  latest: Revision,
  { records, drift }: Context,
): Reads<Installed> {
  const record = yield* records.read(place, latest);
  const objects = yield* readObjects(place, record.objects);
  return {
    state: 'installed',
    latest,
    record,
    inputs: undefined,
    drifted: latest.status === 'deployed' ? yield* drift.find(place, objects) : [],
    workloads: yield* judgeWorkloads(object.spec, place, objects),
    warnings: [],
  };
}
