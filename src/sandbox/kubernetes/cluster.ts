import { randomUUID } from 'node:crypto';
import { objectIn, parseJson, sameJson, stringifyJson } from '../../data/json.ts';
import { LABELS } from '../../manifests/labels.ts';
import type { AnyKind } from '../../sdk/kind.ts';
import * as objects from '../../sdk/kube/objects.ts';
import type { AnyObject, Manifest, Resource } from '../../sdk/kube/objects.ts';
import { secretData } from '../../sdk/kube/secrets.ts';
import type { WatchEvent } from '../../sdk/kube/watch.ts';
import type { Event } from '../../sdk/requests.ts';
import { withDefaults } from '../../sdk/schema.ts';
import { validatorFor } from '../../sdk/validation.ts';
import { mergePatch } from './merge-patch.ts';

export interface Ref {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string };
}

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Changes that a watch can still be sent. */
const HISTORY = 2000;

const { CONFIG_MAPS, CRDS, EVENTS, NAMESPACES, PODS, SECRETS, SERVICES, isA, nameOf, timestamp } = objects;

/**
 * Kubernetes' object store in memory: versions, generations, finalizers, defaults and garbage
 * collection. It runs no CEL and prunes nothing; the end-to-end tests have a real one for that.
 */
export class SimulatedCluster {
  readonly resources: Resource[] = [CONFIG_MAPS, CRDS, EVENTS, NAMESPACES, PODS, SECRETS, SERVICES];
  readonly #objects = new Map<string, AnyObject>();
  readonly #kinds: readonly AnyKind[];
  #history: WatchEvent[] = [];
  #forgottenUpTo = 0;
  readonly now: () => number;
  #version = 0;

  constructor(now: () => number, kinds: readonly AnyKind[] = []) {
    this.now = now;
    this.#kinds = kinds;
    for (const { resource, children = [], access } of kinds) {
      const needed = [...children, ...access].map((one) => one.resource).filter(({ optional }) => !optional);
      this.install(resource, ...needed);
    }
    for (const { resource } of kinds.filter(({ crd }) => crd !== 'foreign')) {
      this.create({
        apiVersion: CRDS.apiVersion,
        kind: CRDS.kind,
        metadata: { name: objects.crdName(resource), labels: LABELS },
      });
    }
  }

  /** Changes whenever anything does. */
  get version(): number {
    return this.#version;
  }

  install(...resources: Resource[]): void {
    for (const resource of resources) {
      if (!this.resources.some((known) => isA(known, resource))) this.resources.push(resource);
    }
  }

  find(ref: Ref): AnyObject | undefined {
    return this.#objects.get(this.#key(ref));
  }

  get(ref: Ref): AnyObject {
    const object = this.find(ref);
    if (!object) throw new ApiError(404, `${nameOf(ref)} not found`);
    return object;
  }

  list(resource?: Resource, namespace?: string): AnyObject[] {
    return [...this.#objects.values()].filter(
      (object) =>
        (!resource || isA(object, resource)) && (!namespace || object.metadata.namespace === namespace),
    );
  }

  /** What a watch from that version is sent. Undefined once that has been forgotten. */
  changesSince(resource: Resource, version: number): WatchEvent[] | undefined {
    if (version < this.#forgottenUpTo) return undefined;
    return this.#history.filter(
      ({ object }) => isA(object, resource) && Number(object.metadata.resourceVersion) > version,
    );
  }

  /** Oldest first. */
  events(ref: Ref): (Event & { id: string })[] {
    return (this.list(EVENTS, ref.metadata.namespace ?? 'default') as StoredEvent[])
      .filter(({ involvedObject: { kind, name } }) => kind === ref.kind && name === ref.metadata.name)
      .map(({ type, reason, message, metadata }) => ({ type, reason, message, id: metadata.uid }));
  }

  create(manifest: Manifest): AnyObject {
    if (this.find(manifest)) throw new ApiError(409, `${nameOf(manifest)} already exists`);
    const namespace = this.#namespaceOf(manifest);
    if (namespace && this.#namespace(namespace).metadata.deletionTimestamp) {
      throw new ApiError(403, `namespace ${namespace} is being terminated`);
    }
    const identity = {
      namespace,
      uid: randomUUID(),
      generation: 1,
      creationTimestamp: timestamp(this.now()),
    };
    return this.#store(this.#admit({ ...manifest, metadata: { ...manifest.metadata, ...identity } }));
  }

  /** As from a backup of etcd: each object keeps its uid and its version. */
  restore(stored: readonly AnyObject[]): void {
    for (const object of stored) {
      const { namespace, resourceVersion } = object.metadata;
      this.#objects.set(this.#key(object), object);
      this.#version = Math.max(this.#version, Number(resourceVersion));
      if (namespace) this.#namespace(namespace);
    }
  }

  /** Creates, or replaces all but the metadata and the status, which are merged. A status may be given. */
  apply(manifest: Manifest): AnyObject {
    const old = this.find(manifest);
    if (!old) return this.create(manifest);
    const { name, labels, annotations, finalizers, ownerReferences } = manifest.metadata;
    const metadata = mergePatch(old.metadata, { name, labels, annotations, finalizers, ownerReferences });
    return this.#update(old, { status: old.status, ...manifest, metadata } as unknown as Manifest);
  }

  /** A merge patch. A `uid` or `resourceVersion` in it is a precondition. */
  patch(ref: Ref, changes: object): AnyObject {
    const old = this.get(ref);
    const next = mergePatch(old, changes) as unknown as Manifest;
    if (
      next.metadata.uid !== old.metadata.uid ||
      next.metadata.resourceVersion !== old.metadata.resourceVersion
    ) {
      throw new ApiError(409, `${nameOf(ref)} has been modified`);
    }
    return this.#update(old, next);
  }

  setStatus(ref: Ref, status: object): AnyObject {
    const old = this.get(ref);
    return this.#update(old, { ...old, status });
  }

  /** In the background, as kubectl does. A namespace or a CRD takes its objects with it. */
  delete(ref: Ref): void {
    const old = this.find(ref);
    if (!old || old.metadata.deletionTimestamp) return;
    const generation = (old.metadata.generation ?? 0) + 1;
    this.#store({
      ...old,
      metadata: { ...old.metadata, generation, deletionTimestamp: timestamp(this.now()) },
    });
    for (const object of this.#contentsOf(old)) this.delete(object);
  }

  #update(old: AnyObject, manifest: Manifest): AnyObject {
    const next = this.#admit(manifest);
    if (sameJson(old, next)) return old;
    const content = ({ metadata: _, status: __, ...rest }: AnyObject): object => rest;
    const generation = (old.metadata.generation ?? 0) + (sameJson(content(old), content(next)) ? 0 : 1);
    return this.#store({ ...next, metadata: { ...next.metadata, generation } });
  }

  #admit({ stringData, ...manifest }: Manifest): AnyObject {
    const kind = this.#kinds.find(({ resource }) => isA(manifest, resource));
    if (kind && manifest.spec) manifest.spec = withDefaults(validatorFor(kind).schema, manifest.spec);
    if (stringData) manifest.data = { ...objectIn(manifest.data), ...secretData(stringData as never) };
    const object = parseJson(stringifyJson(manifest)) as unknown as AnyObject;
    for (const key of ['labels', 'annotations', 'finalizers', 'ownerReferences'] as const) {
      if (Object.keys(object.metadata[key] ?? {}).length === 0) delete object.metadata[key];
    }
    return object;
  }

  #store(object: AnyObject): AnyObject {
    const stored = { ...object, metadata: { ...object.metadata, resourceVersion: String(++this.#version) } };
    this.#record(this.#objects.has(this.#key(stored)) ? 'MODIFIED' : 'ADDED', stored);
    this.#objects.set(this.#key(stored), stored);
    if (stored.metadata.deletionTimestamp) this.#removeIfFree(stored);
    return stored;
  }

  #record(type: WatchEvent['type'], object: AnyObject): void {
    if (this.#history.push({ type, object }) < 2 * HISTORY) return;
    this.#forgottenUpTo = Number(this.#history[HISTORY - 1]?.object.metadata.resourceVersion);
    this.#history = this.#history.slice(HISTORY);
  }

  #removeIfFree(object: AnyObject): void {
    if (object.metadata.finalizers?.length || this.#contentsOf(object).length > 0) return;
    if (!this.#objects.delete(this.#key(object))) return;
    this.#record('DELETED', object);
    const alive = new Set(this.list().map(({ metadata }) => metadata.uid));
    for (const other of this.list()) {
      const owners = other.metadata.ownerReferences ?? [];
      const wasOwned = owners.some(({ uid }) => uid === object.metadata.uid);
      if (wasOwned && !owners.some(({ uid }) => alive.has(uid))) this.delete(other);
      else if (other.metadata.deletionTimestamp && !other.metadata.namespace) this.#removeIfFree(other);
    }
  }

  #contentsOf(container: AnyObject): AnyObject[] {
    if (isA(container, NAMESPACES)) return this.list(undefined, container.metadata.name);
    const defined =
      isA(container, CRDS) && this.resources.find((one) => objects.crdName(one) === container.metadata.name);
    return defined ? this.list(defined) : [];
  }

  /** Namespaces appear when they are first used. */
  #namespace(name: string): AnyObject {
    const manifest = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
    return this.find(manifest) ?? this.create(manifest);
  }

  #namespaceOf(ref: Ref): string | undefined {
    const clusterScoped = this.resources.find((resource) => isA(ref, resource))?.clusterScoped;
    return clusterScoped ? undefined : (ref.metadata.namespace ?? 'default');
  }

  #key(ref: Ref): string {
    return [ref.apiVersion, ref.kind, this.#namespaceOf(ref), ref.metadata.name].join(' ');
  }
}

type StoredEvent = Event & AnyObject & { involvedObject: { kind: string; name: string } };
