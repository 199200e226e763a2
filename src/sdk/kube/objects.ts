import type { JsonObject } from '../../data/json.ts';
import { commaList } from '../../data/lists.ts';

export interface Resource {
  apiVersion: string;
  kind: string;
  plural: string;
  clusterScoped?: boolean;
  /** Its CRD may not be installed, so it is related only where discovery lists it. */
  optional?: boolean;
}

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

interface Metadata {
  name: string;
  namespace: string;
  uid: string;
  resourceVersion: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
}

/** An object as the API server holds it. */
export interface KubeObject<Spec = unknown, Status = unknown> {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  spec: Spec;
  status?: Status;
}

/** An object as someone asks for it. */
export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: Pick<Metadata, 'name'> & Partial<Metadata>;
  [field: string]: unknown;
}

export interface Secret extends KubeObject {
  type?: string;
  data?: Record<string, string>;
}

export interface ConfigMap extends KubeObject {
  data?: Record<string, string>;
}

export type AnyObject = KubeObject<JsonObject | undefined, JsonObject>;

export function resourceOf(apiVersion: string, kind: string, plural = `${kind.toLowerCase()}s`): Resource {
  return { apiVersion, kind, plural };
}

export const clusterScoped = (...names: Parameters<typeof resourceOf>): Resource => ({
  ...resourceOf(...names),
  clusterScoped: true,
});

export const SECRETS = resourceOf('v1', 'Secret');
export const CONFIG_MAPS = resourceOf('v1', 'ConfigMap');
export const SERVICES = resourceOf('v1', 'Service');
export const PODS = resourceOf('v1', 'Pod');
export const EVENTS = resourceOf('v1', 'Event');
export const NAMESPACES = clusterScoped('v1', 'Namespace');
export const DEPLOYMENTS = resourceOf('apps/v1', 'Deployment');
export const STATEFUL_SETS = resourceOf('apps/v1', 'StatefulSet');
export const CRDS = clusterScoped('apiextensions.k8s.io/v1', 'CustomResourceDefinition');

export function groupOf({ apiVersion }: Pick<Resource, 'apiVersion'>): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

export function crdName(resource: Resource): string {
  return `${resource.plural}.${groupOf(resource)}`;
}

export function isA(object: Pick<KubeObject, 'apiVersion' | 'kind'>, resource: Resource): boolean {
  return object.kind === resource.kind && object.apiVersion === resource.apiVersion;
}

/** Looks among objects already at hand, such as a snapshot's children. Absence there proves nothing. */
export function findObject<T extends KubeObject = KubeObject>(
  objects: readonly KubeObject[],
  resource: Resource,
  namespace: string | undefined,
  name: string,
): T | undefined {
  return objects.find(
    (object) =>
      object.metadata.name === name && object.metadata.namespace === namespace && isA(object, resource),
  ) as T | undefined;
}

/** `Queue shop/orders`, for messages. */
export function nameOf({ kind, metadata }: Pick<Manifest, 'kind' | 'metadata'>): string {
  return `${kind} ${metadata.namespace ? `${metadata.namespace}/` : ''}${metadata.name}`;
}

/** `Queue orders`, where the namespace goes without saying. */
export function titleOf({ kind, metadata }: Pick<Manifest, 'kind' | 'metadata'>): string {
  return `${kind} ${metadata.name}`;
}

export function secretValue(secret: Secret, key: string): string | undefined {
  const encoded: unknown = secret.data?.[key];
  // The API server gives an empty value as null.
  if (encoded === null) return '';
  return typeof encoded === 'string' ? Buffer.from(encoded, 'base64').toString() : undefined;
}

/** Stands for a Secret's contents wherever they must be remembered: a hash could be guessed against. */
export function versionOf({ metadata }: KubeObject): string {
  return `${metadata.uid}@${metadata.resourceVersion}`;
}

export function isSameObject(a: KubeObject, b: KubeObject): boolean {
  return a.metadata.uid === b.metadata.uid;
}

export function isSameNamespace(a: KubeObject, b: KubeObject): boolean {
  return a.metadata.namespace === b.metadata.namespace;
}

/** Whether the target's owner lets `namespace` refer to it, by a comma-separated list or `*`. */
export function allowsNamespace(
  target: KubeObject,
  namespace: string,
  annotation = 'hawser.dev/allowed-namespaces',
): boolean {
  if (target.metadata.namespace === namespace) return true;
  return commaList(target.metadata.annotations?.[annotation]).some(
    (entry) => entry === namespace || entry === '*',
  );
}

/** RFC 3339 in whole seconds, as Kubernetes writes it. */
export function timestamp(time: number): string {
  return `${new Date(time).toISOString().slice(0, 19)}Z`;
}

/**
 * Names the resource with its group, since other operators have a `kafka` and a `topic` too.
 * @param annotation `key=value`.
 */
export function annotateCommand(resource: Resource, { metadata }: KubeObject, annotation: string): string {
  return `kubectl annotate ${crdName(resource)} ${metadata.name} -n ${metadata.namespace} --overwrite ${annotation}`;
}

/** Timestamps have whole seconds, so the name breaks a tie, the same way for every replica. */
export function isOlder(a: KubeObject, b: KubeObject): boolean {
  const rank = ({ metadata }: KubeObject): string =>
    `${metadata.creationTimestamp ?? '~'} ${metadata.namespace} ${metadata.name}`;
  return rank(a) < rank(b);
}
