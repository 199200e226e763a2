import { discover, get } from '../../../sdk/kube/client.ts';
import type { KubeObject, Manifest, Resource } from '../../../sdk/kube/objects.ts';
import { disclose, type Reads } from '../../../sdk/requests.ts';
import type { Place } from './history.ts';

const RELEASE_NAME = 'meta.helm.sh/release-name';
const RELEASE_NAMESPACE = 'meta.helm.sh/release-namespace';

/** An object that a release holds, and what the cluster has under its name. */
export interface ReleaseObject {
  /** With its namespace filled in, or removed. */
  manifest: Manifest;
  /** Undefined when the cluster no longer serves the kind. */
  resource: Resource | undefined;
  live: KubeObject | undefined;
}

export function* readObjects(place: Place, manifests: readonly Manifest[]): Reads<ReleaseObject[]> {
  yield* discloseNames(place, manifests);
  const objects: ReleaseObject[] = [];
  for (const rendered of manifests) {
    const resource = yield* resourceOf(rendered);
    const namespace = resource?.clusterScoped ? undefined : rendered.metadata.namespace || place.namespace;
    const manifest = { ...rendered, metadata: { ...rendered.metadata, namespace } };
    const live =
      resource && (yield* get(resource, namespace, manifest.metadata.name, { as: place.as, live: true }));
    objects.push({ manifest, resource, live });
  }
  return objects;
}

/** A release's Secrets often hold its name, as that of a user or a database, and every message needs it. */
export function discloseNames({ release, namespace }: Place, manifests: readonly Manifest[]): Reads<void> {
  return disclose([release, namespace, ...manifests.map(({ metadata }) => metadata.name)]);
}

export function nameOnly({ apiVersion, kind, metadata: { name, namespace } }: Manifest): Manifest {
  return { apiVersion, kind, metadata: { name, namespace } };
}

/** What Helm marks each object of a release with. */
export function ownershipOf({ release, namespace }: Place): Record<string, string> {
  return { [RELEASE_NAME]: release, [RELEASE_NAMESPACE]: namespace };
}

export function belongsTo(place: Place, live: KubeObject | undefined): boolean {
  return Object.entries(ownershipOf(place)).every(
    ([key, value]) => live?.metadata.annotations?.[key] === value,
  );
}

/** The other release that has taken the object, as with `--take-ownership`. */
export function takenBy(place: Place, live: KubeObject | undefined): Omit<Place, 'as'> | undefined {
  const { [RELEASE_NAME]: release, [RELEASE_NAMESPACE]: namespace } = live?.metadata.annotations ?? {};
  return release && namespace && !belongsTo(place, live) ? { release, namespace } : undefined;
}

/** Such an object is removed once it has run, so its absence says nothing, and making it would run it again. */
export function runsOnce({ kind, spec }: { kind: string; spec?: unknown }): boolean {
  const restartPolicy = (spec as { restartPolicy?: string } | null | undefined)?.restartPolicy ?? 'Always';
  return kind === 'Job' || kind === 'Workflow' || (kind === 'Pod' && restartPolicy !== 'Always');
}

function* resourceOf({ apiVersion, kind }: Manifest): Reads<Resource | undefined> {
  // It becomes part of a path, and a tenant can write a release's record.
  if (!/^([a-z\d][a-z\d.-]*\/)?[a-z\d][a-z\d-]*$/.test(apiVersion)) return undefined;
  const isIt = (resource: Resource): boolean => resource.kind === kind;
  // The release itself may have brought the kind a moment ago.
  return (yield* discover(apiVersion)).find(isIt) ?? (yield* discover(apiVersion, 0)).find(isIt);
}
