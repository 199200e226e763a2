import { field, pathTo } from '../../../engine/fields.ts';
import type { Field } from '../../../engine/fields.ts';
import { isObject, textIn } from '../../../engine/json.ts';
import type { JsonObject } from '../../../engine/json.ts';
import { apply, ifApplied } from '../../../engine/kube.ts';
import { digest } from '../../../engine/memory.ts';
import type { KubeObject, Manifest, Resource } from '../../../engine/objects.ts';
import type { Reads, Script } from '../../../engine/requests.ts';
import type { Place } from './history.ts';
import { runsOnce } from './objects.ts';
import type { ReleaseObject } from './objects.ts';

/** Under Helm's name, so that a later upgrade still owns every field and can remove it. */
const MANAGER = 'helm';

const REMEMBERED_PAIRS = 10_000;
const AUTOSCALERS = ['kube-controller-manager', 'keda'];

export interface Drifted {
  resource: Resource;
  manifest: Manifest;
  fields: Field[];
}

/** Finds the objects of a release that are missing or edited. Fields that others added are theirs. */
export class DriftFinder {
  /** Pairs that only look different. A dry run goes through admission and the audit log, so once is enough. */
  readonly #alike = new Set<string>();

  *find(place: Place, objects: readonly ReleaseObject[]): Reads<Drifted[]> {
    const drifted: Drifted[] = [];
    for (const { manifest: rendered, resource, live } of objects) {
      if (!resource || runsOnce(rendered)) continue;
      const manifest = asHelmApplies(rendered, place, live);
      const fields = live
        ? yield* this.#edits(place, resource, manifest, live)
        : [drift(pathOf(manifest), 'present', 'missing')];
      if (fields.length > 0) drifted.push({ resource, manifest, fields });
    }
    return drifted;
  }

  *#edits({ as }: Place, resource: Resource, manifest: Manifest, live: KubeObject): Reads<Field[]> {
    const apparent = compareObjects(manifest, live);
    if (apparent.length === 0) return [];
    const pair = digest([manifest, comparable({ ...live })]);
    if (this.#alike.has(pair)) return [];

    // Only the API server knows that `0.5` is `500m`, and what its webhooks will change again.
    const repaired = yield* ifApplied(resource, manifest, { manager: MANAGER, as });
    const fields = repaired ? compareObjects({ ...repaired }, live) : apparent;
    if (this.#alike.size >= REMEMBERED_PAIRS) this.#alike.clear();
    if (fields.length === 0) this.#alike.add(pair);
    return fields;
  }
}

export function* repair({ as }: Place, drifted: readonly Drifted[]): Script<void> {
  for (const { resource, manifest } of drifted) yield* apply(resource, manifest, { manager: MANAGER, as });
}

/** Where `live` departs from what `desired` sets. Text may come from the values, so it is never shown. */
export function compareObjects(desired: Manifest, live: KubeObject): Field[] {
  const found = departures(pathOf(desired), comparable(desired), live);
  const isPlain = (value: unknown): boolean => ['number', 'boolean', 'undefined'].includes(typeof value);
  return found.map((one) =>
    desired.kind !== 'Secret' && isPlain(one.desired) && isPlain(one.observed)
      ? one
      : { ...drift(one.path, undefined, undefined), secret: true },
  );
}

export function drift(path: string, desired: unknown, observed: unknown): Field {
  return { ...field(path, desired, observed, false), edited: false };
}

function pathOf({ kind, metadata }: Manifest): string {
  return `${kind}/${metadata.name}`;
}

function comparable({ metadata, status: _, stringData, ...rest }: Manifest): object {
  const object: Record<string, unknown> = {
    ...rest,
    metadata: { labels: metadata.labels, annotations: metadata.annotations },
  };
  if (isObject(stringData)) {
    const encode = (text: unknown): string => Buffer.from(textIn(text)).toString('base64');
    const encoded = Object.entries(stringData).map(([key, text]) => [key, encode(text)]);
    object.data = { ...(rest.data as JsonObject | undefined), ...Object.fromEntries(encoded) };
  }
  return object;
}

function departures(path: string, desired: unknown, observed: unknown): Field[] {
  if (desired === null || desired === undefined) return [];
  if (isObject(desired)) {
    const members = new Map(Object.entries(isObject(observed) ? observed : {}));
    return Object.entries(desired).flatMap(([key, value]) =>
      departures(pathTo(path, key), value, members.get(key)),
    );
  }
  if (Array.isArray(desired)) {
    const items: unknown[] = Array.isArray(observed) ? observed : [];
    if (items.length !== desired.length) return [drift(path, desired, observed)];
    return desired.flatMap((item, index) => departures(`${path}[${index}]`, item, items[index]));
  }
  // A quantity written as a number is stored as text.
  const isSame = desired === observed || (typeof desired === 'number' && observed === String(desired));
  return isSame ? [] : [drift(path, desired, observed)];
}

function asHelmApplies(rendered: Manifest, place: Place, live: KubeObject | undefined): Manifest {
  const { labels, annotations } = rendered.metadata;
  const ownership = {
    'meta.helm.sh/release-name': place.release,
    'meta.helm.sh/release-namespace': place.namespace,
  };
  const metadata = {
    ...rendered.metadata,
    labels: { ...labels, 'app.kubernetes.io/managed-by': 'Helm' },
    annotations: { ...annotations, ...ownership },
  };
  const leavesReplicas = live && isAutoscaled(live) && isObject(rendered.spec);
  return {
    ...rendered,
    metadata,
    ...(leavesReplicas && { spec: { ...(rendered.spec as object), replicas: undefined } }),
  };
}

/** An autoscaler's count is no drift. `kubectl scale` uses the same subresource, and is. */
function isAutoscaled({ metadata }: KubeObject): boolean {
  const { managedFields = [] } = metadata as { managedFields?: { manager?: string; subresource?: string }[] };
  return managedFields.some(
    ({ manager = '', subresource }) => subresource === 'scale' && AUTOSCALERS.includes(manager),
  );
}
