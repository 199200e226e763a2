import { objectIn, textIn } from '../../../../data/json.ts';
import { get, list } from '../../../../sdk/kube/client.ts';
import { isA, titleOf, type KubeObject, type Manifest } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import type { Place } from '../../release/history.ts';
import { runsOnce, takenBy, type ReleaseObject } from '../../release/objects.ts';
import { isWorkload, lacking, unready, type Unready } from '../../release/readiness.ts';
import { JOBS, STORAGE_CLASSES } from '../../resources.ts';
import { awaited } from './selection.ts';
import type { Awaited, ChartSpec } from './spec.ts';

export interface Workloads {
  /** Each `why` is a whole sentence. Broken ones come first. */
  unready: Unready[];
  warnings: string[];
  /** Of the objects that run once and are there, by title. */
  outcomes: Map<string, 'failed' | 'running' | 'done'>;
  /** The release's own Jobs that count, and are not there. */
  absentJobs: Manifest[];
}

/** Judges the release's own workloads, and those that `spec.wait` selects. */
export function* judgeWorkloads(
  spec: ChartSpec,
  place: Place,
  own: readonly ReleaseObject[],
): Reads<Workloads> {
  const found: Unready[] = [];
  const absentJobs: Manifest[] = [];
  const selected = new Set<string>();
  const outcomes: Workloads['outcomes'] = new Map();
  const judge = (object: KubeObject, { minReady, condition }: Partial<Awaited> = {}): void => {
    const fault = condition ? lacking(object, condition) : unready(object, minReady);
    if (fault) found.push({ ...fault, why: `${titleOf(object)} ${fault.why}` });
    if (runsOnce(object))
      outcomes.set(titleOf(object), fault?.broken ? 'failed' : fault ? 'running' : 'done');
  };

  const selections = awaited(spec);
  for (const selection of selections) {
    const { resource, labelSelector, ifNone } = selection;
    const { as } = place;
    const namespace = resource.clusterScoped ? undefined : (selection.namespace ?? place.namespace);
    const matching = yield* list(resource, { namespace, labelSelector: labelSelector || undefined, as });
    const objects = matching.filter((object) => !isIncidental(object));
    if (ifNone === 'wait' && objects.length === 0) {
      found.push({ why: `no ${resource.kind} matches ${labelSelector || 'spec.wait.resources'}` });
    }
    for (const object of objects) {
      selected.add(object.metadata.uid);
      judge(object, selection);
    }
  }

  for (const { manifest, live } of spec.wait?.native?.enabled === false ? [] : own) {
    if (takenBy(place, live) || spec.wait?.native?.skip_kinds?.includes(manifest.kind)) continue;
    if (live && (yield* awaitsConsumer(live))) continue;
    if (live && !selected.has(live.metadata.uid)) judge(live);
    if (!live && isA(manifest, JOBS)) absentJobs.push(manifest);
    if (!live && isWorkload(manifest) && !runsOnce(manifest))
      found.push({ why: `${titleOf(manifest)} is missing` });
  }

  // While the release's own workloads are starting, their Pods may simply not exist yet.
  const byDefault = selections.find(({ ifNone }) => ifNone === 'warn');
  const matchesNothing = byDefault && selected.size === 0 && found.length === 0;
  return {
    unready: found.sort((a, b) => Number(b.broken ?? false) - Number(a.broken ?? false)),
    warnings: matchesNothing ? [`spec.wait.labels (${byDefault.labelSelector}) match no Job or Pod`] : [],
    outcomes,
    absentJobs,
  };
}

/** Such a claim is bound only once a Pod uses it, which may be a later chart's, or a CronJob's. */
function* awaitsConsumer({ kind, metadata, spec, status }: KubeObject): Reads<boolean> {
  const isUnbound = kind === 'PersistentVolumeClaim' && objectIn(status).phase === 'Pending';
  if (!isUnbound || metadata.annotations?.['volume.kubernetes.io/selected-node']) return false;
  // With Hawser's own rights, since a deployer has none outside its namespace.
  const storageClass = yield* get(STORAGE_CLASSES, undefined, textIn(objectIn(spec).storageClassName));
  return objectIn(storageClass).volumeBindingMode === 'WaitForFirstConsumer';
}

/** What comes and goes for reasons of its own: tests, a Job's tries, a CronJob's runs, evicted replicas. */
function isIncidental({ kind, metadata, status }: KubeObject): boolean {
  const owners = metadata.ownerReferences?.map((owner) => owner.kind) ?? [];
  const isTest = /\btest\b/.test(metadata.annotations?.['helm.sh/hook'] ?? '');
  if (isTest || metadata.deletionTimestamp !== undefined) return true;
  if (kind === 'Job') return owners.includes('CronJob');
  const wasReplaced = owners.length > 0 && (status as { phase?: string } | undefined)?.phase === 'Failed';
  return kind === 'Pod' && (owners.includes('Job') || wasReplaced);
}
