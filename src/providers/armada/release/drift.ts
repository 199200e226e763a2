import { LRUCache } from 'lru-cache';
import { digest } from '../../../data/digest.ts';
import { isObject, textIn } from '../../../data/json.ts';
import { commaList } from '../../../data/lists.ts';
import { pathsOf, type Field } from '../../../sdk/fields.ts';
import { apply, create, get, ifApplied, KubeRefusal, patch } from '../../../sdk/kube/client.ts';
import type { KubeObject, Manifest, Resource } from '../../../sdk/kube/objects.ts';
import { isIgnored } from '../../../sdk/object-options.ts';
import type { Reads, Script } from '../../../sdk/requests.ts';
import { failed, Postponed, Problem } from '../../../sdk/verdict.ts';
import { holdsData, withBlanksFilled } from './blanks.ts';
import { comparable, compareObjects, drift, keeping, looksDifferent, pathOf } from './compare.ts';
import type { Place } from './history.ts';
import { ownershipOf, runsOnce, takenBy, type ReleaseObject } from './objects.ts';

/** Under Helm's name, so that a later upgrade still owns every field and can remove it. */
const MANAGER = 'helm';

const AUTOSCALERS = ['kube-controller-manager', 'keda'];

export interface Drifted {
  resource: Resource;
  manifest: Manifest;
  live: KubeObject | undefined;
  fields: Field[];
  /** Differences that the object's own `hawser.dev/ignore-drift` covers, as the chart renders that. */
  ignored: Field[];
}

/** Finds the objects of a release that are missing or edited. Fields that others added are theirs. */
export class DriftFinder {
  /** Pairs that only look different. A dry run goes through admission and the audit log, so once is enough. */
  readonly #alike = new LRUCache<string, true>({ max: 10_000 });

  *find(place: Place, objects: readonly ReleaseObject[]): Reads<Drifted[]> {
    const drifted: Drifted[] = [];
    for (const { manifest: rendered, resource, live } of objects) {
      if (!resource || runsOnce(rendered) || takenBy(place, live)) continue;
      const manifest = asHelmApplies(rendered, place, live);
      const found = live
        ? yield* this.#edits(place, resource, manifest, live)
        : [drift(pathOf(manifest), 'present', 'missing')];
      const ignored = found.filter(({ path }) => isIgnored({ ignoreDrift: ownGlobs(manifest) }, path));
      const fields = found.filter((one) => !ignored.includes(one));
      if (found.length > 0) drifted.push({ resource, manifest, live, fields, ignored });
    }
    return drifted;
  }

  *#edits(place: Place, resource: Resource, manifest: Manifest, live: KubeObject): Reads<Field[]> {
    if (!looksDifferent(manifest, live)) return [];
    const pair = digest([manifest, comparable({ ...live })]);
    if (this.#alike.get(pair)) return [];

    // Only the API server knows that `0.5` is `500m`, and what its webhooks will change again.
    const repaired = yield* ifRepaired(place, resource, manifest);
    const fields = compareObjects(manifest, live, repaired);
    if (repaired && fields.length === 0) this.#alike.set(pair, true);
    return fields;
  }
}

/** Not from the live object, or whoever edits that could hide the edit. */
export function ownGlobs(manifest: Manifest): string[] {
  const globs = commaList(textIn(manifest.metadata.annotations?.['hawser.dev/ignore-drift']));
  return globs.map((glob) => (glob === '*' ? glob : `${pathOf(manifest)}.${glob}`));
}

/** The same repair, but for the differences that do not count. Those keep the values that are there. */
export function sparing(drifted: Drifted, counts: (field: Field) => boolean): Drifted {
  const { manifest, live, fields, ignored } = drifted;
  const paths = pathsOf([...ignored, ...fields.filter((one) => !counts(one))]);
  return { ...drifted, manifest: keeping(pathOf(manifest), manifest, live, paths) as Manifest };
}

/** Reads the object back, since the engine does not do so for a run under a Lease. */
export function* repair(place: Place, drifted: Drifted): Script<void> {
  yield* write(place, drifted);
  const { resource, manifest, fields } = drifted;
  const { namespace, name } = manifest.metadata;
  const live = yield* get(resource, namespace, name, { as: place.as, live: true });
  const left =
    live && looksDifferent(manifest, live)
      ? compareObjects(manifest, live, yield* ifRepaired(place, resource, manifest))
      : [];
  if (!live || left.some(({ path }) => fields.some((one) => one.path === path)))
    throw new Problem(failed('RepairFailed', 'Kubernetes accepted the write, and does not show it'));
}

function* write({ as }: Place, { resource, manifest, live }: Drifted): Script<void> {
  // A blank may have been filled since it was read.
  const resourceVersion = holdsData(manifest) ? live?.metadata.resourceVersion : undefined;
  const conditional = { ...manifest, metadata: { ...manifest.metadata, resourceVersion } };
  try {
    yield* apply(resource, conditional, { manager: MANAGER, as });
  } catch (error) {
    const hasMoved = new Postponed(`${pathOf(manifest)} has moved`);
    if (error instanceof KubeRefusal && error.status === 409) throw hasMoved;
    if (!cannotBeApplied(error)) throw error;
    if (live) yield* patch(resource, live, manifest, { as });
    else if (!(yield* create(resource, manifest, { as }))) throw hasMoved;
  }
}

/** Undefined when a repair would be refused, which must not keep the other objects from theirs. */
function* ifRepaired({ as }: Place, resource: Resource, manifest: Manifest): Reads<KubeObject | undefined> {
  for (const merge of [false, true]) {
    try {
      return yield* ifApplied(resource, manifest, { manager: MANAGER, as, merge });
    } catch (error) {
      if (!(error instanceof KubeRefusal) || error.status !== 500) throw error;
      if (!cannotBeApplied(error)) break;
    }
  }
  return undefined;
}

/** The answer to what only a client-side release can hold, such as a variable that is listed twice. */
function cannotBeApplied(error: unknown): boolean {
  return error instanceof KubeRefusal && /failed to create typed|smd typed/.test(error.message);
}

function asHelmApplies(rendered: Manifest, place: Place, live: KubeObject | undefined): Manifest {
  const { labels, annotations } = rendered.metadata;
  const metadata = {
    ...rendered.metadata,
    labels: { ...labels, 'app.kubernetes.io/managed-by': 'Helm' },
    annotations: { ...annotations, ...ownershipOf(place) },
  };
  const leavesReplicas = live && isAutoscaled(live) && isObject(rendered.spec);
  const manifest = {
    ...rendered,
    metadata,
    ...(leavesReplicas && { spec: { ...(rendered.spec as object), replicas: undefined } }),
  };
  return live ? withBlanksFilled(manifest, live) : manifest;
}

/** An autoscaler's count is no drift. `kubectl scale` uses the same subresource, and is. */
function isAutoscaled({ metadata }: KubeObject): boolean {
  const { managedFields = [] } = metadata as { managedFields?: { manager?: string; subresource?: string }[] };
  return managedFields.some(
    ({ manager = '', subresource }) => subresource === 'scale' && AUTOSCALERS.includes(manager),
  );
}
