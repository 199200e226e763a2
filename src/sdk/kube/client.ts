import { isObject } from '../../data/json.ts';
import { valueAt } from '../../data/paths.ts';
import { quoting, segmentFault } from '../http.ts';
import {
  succeeded,
  unless,
  type HttpReply,
  type KubeRead,
  type KubeTarget,
  type KubeWrite,
  type Reads,
  type Script,
} from '../requests.ts';
import { failed, Postponed, Problem } from '../verdict.ts';
import type { KubeObject, Manifest, Resource } from './objects.ts';

type GetOptions = Pick<KubeRead, 'live' | 'maxAge' | 'shared' | 'after' | 'metadataOnly' | 'as'>;
type ListOptions = Omit<KubeRead, 'type' | 'resource' | 'name' | 'discovery' | 'ifApplied'>;
type ApplyOptions = Pick<KubeWrite, 'as'> & { manager: string };

const DISCOVERY_MAX_AGE = 10_000;

/** The API server's own refusal, as opposed to not reaching it. */
export class KubeRefusal extends Problem {
  readonly status: number;

  constructor(verb: string, { resource, namespace, name }: KubeTarget, reply: HttpReply) {
    const { status } = reply;
    const what = [resource.plural, [namespace, name].filter(Boolean).join('/')].filter(Boolean).join(' ');
    const message = `Kubernetes answered ${status} when asked to ${verb} ${what}${quoting(reply)}`;
    super(failed('KubernetesError', message));
    this.status = status;
  }
}

/** Undefined if whoever reads has no right to. */
export function unlessForbidden<T>(reads: Reads<T>): Reads<T | undefined> {
  return unless((problem) => problem instanceof KubeRefusal && problem.status === 403, reads);
}

/** From the snapshot's related objects if it is there, else from the API. Undefined means truly absent. */
export function* get<T extends KubeObject = KubeObject>(
  resource: Resource,
  namespace: string | undefined,
  name: string,
  options: GetOptions = {},
): Reads<T | undefined> {
  // No object can have such a name, and in a path it would address something else.
  if (!isAddressable(name) || (namespace !== undefined && !isAddressable(namespace))) return undefined;
  const request = { resource, namespace, name, ...options };
  const reply = yield* read(request);
  if (reply.status === 404) return undefined;
  if (!succeeded(reply) || !isObject(reply.body)) throw new KubeRefusal('get', request, reply);
  return reply.body as unknown as T;
}

/** Always from the API. A resource that is not installed has no objects. */
export function* list<T extends KubeObject = KubeObject>(
  resource: Resource,
  options: ListOptions = {},
): Reads<T[]> {
  const request = { resource, ...options };
  const reply = yield* read(request);
  if (reply.status === 404) return [];
  const items = succeeded(reply) && isObject(reply.body) ? reply.body.items : undefined;
  if (items === undefined) throw new KubeRefusal('list', request, reply);
  // The items of a built-in kind's list do not say what they are.
  const { apiVersion, kind } = resource;
  return ((items ?? []) as unknown as T[]).map((item) => ({ ...item, apiVersion, kind }));
}

/** The objects of several resources, in all namespaces. */
export function* listAcross<T extends KubeObject = KubeObject>(
  resources: readonly Resource[],
  options: Pick<ListOptions, 'maxAge'> = {},
): Reads<T[]> {
  const lists: T[][] = [];
  for (const resource of resources) lists.push(yield* list<T>(resource, options));
  return lists.flat();
}

/** The resources that the API server has under one `apiVersion`. */
export function* discover(apiVersion: string, maxAge = DISCOVERY_MAX_AGE): Reads<Resource[]> {
  const resource = { apiVersion, kind: 'APIResourceList', plural: `the resources of ${apiVersion}` };
  const reply = yield* read({ resource, discovery: true, maxAge });
  if (reply.status === 404) return [];
  const found = succeeded(reply) && isObject(reply.body) ? reply.body.resources : undefined;
  if (!Array.isArray(found)) throw new KubeRefusal('list', { resource }, reply);
  return (found as { name: string; kind: string; namespaced: boolean }[])
    .filter(({ name }) => !name.includes('/'))
    .map(({ name, kind, namespaced }) => ({ apiVersion, kind, plural: name, clusterScoped: !namespaced }));
}

export function* isInstalled(resource: Resource): Reads<boolean> {
  return (yield* discover(resource.apiVersion)).some(({ plural }) => plural === resource.plural);
}

/** Undefined when the name is taken. */
export function* create<T extends KubeObject = KubeObject>(
  resource: Resource,
  manifest: Manifest,
  options: Pick<KubeWrite, 'as'> = {},
): Script<T | undefined> {
  const target = { ...targetOf(resource, manifest), ...options };
  const reply = yield* write({ ...target, name: undefined, method: 'POST', body: manifest });
  if (reply.status === 409) return undefined;
  if (!succeeded(reply)) throw new KubeRefusal('create', target, reply);
  return reply.body as unknown as T;
}

/** A merge patch that holds only if the object is still as it was seen; otherwise the call is postponed. */
export function* patch<T extends KubeObject>(
  resource: Resource,
  seen: T,
  changes: { metadata?: object; [field: string]: unknown },
  options: Pick<KubeWrite, 'as' | 'subresource'> = {},
): Script<T> {
  const { name, uid, resourceVersion } = seen.metadata;
  const body = { ...changes, metadata: { ...changes.metadata, uid, resourceVersion } };
  const target = { ...targetOf(resource, seen), ...options };
  const reply = yield* write({ ...target, method: 'PATCH', body });
  if (reply.status === 409 || reply.status === 404) throw new Postponed(`${resource.kind} ${name} has moved`);
  if (!succeeded(reply) || !isObject(reply.body)) throw new KubeRefusal('patch', target, reply);
  return reply.body as unknown as T;
}

/** Sets annotations, whatever else has changed on the object. Returns whether it was there. */
export function* annotate(
  resource: Resource,
  object: Pick<Manifest, 'metadata'>,
  annotations: Record<string, string>,
): Script<boolean> {
  const target = targetOf(resource, object);
  const reply = yield* write({ ...target, method: 'PATCH', body: { metadata: { annotations } } });
  if (!succeeded(reply) && reply.status !== 404) throw new KubeRefusal('patch', target, reply);
  return succeeded(reply);
}

/** A server-side apply that creates the object or takes its fields back from other managers. */
export function* apply(resource: Resource, manifest: Manifest, { manager, as }: ApplyOptions): Script<void> {
  const target = { ...targetOf(resource, manifest), as };
  const reply = yield* write({ ...target, method: 'PATCH', applyAs: manager, body: manifest });
  if (!succeeded(reply)) throw new KubeRefusal('apply', target, reply);
}

/** What `apply` would leave, by a dry run. Undefined when the API server would refuse it. */
export function* ifApplied(
  resource: Resource,
  manifest: Manifest,
  { manager, as, merge }: ApplyOptions & { merge?: boolean },
): Reads<KubeObject | undefined> {
  const target = { ...targetOf(resource, manifest), as };
  const reply = yield* read({ ...target, live: true, ifApplied: { manager, manifest, merge } });
  if (succeeded(reply) && isObject(reply.body)) return reply.body as unknown as KubeObject;
  if ([400, 403, 404, 409, 422].includes(reply.status)) return undefined;
  throw new KubeRefusal('try out', target, reply);
}

/**
 * Deletes the very object that was seen, never a successor of the same name. Already gone is success.
 * With `unchanged`, one that was changed since is left too.
 */
export function* remove(
  resource: Resource,
  seen: KubeObject,
  { unchanged, ...options }: Pick<KubeWrite, 'as'> & { unchanged?: boolean } = {},
): Script<void> {
  const { uid, resourceVersion } = seen.metadata;
  const preconditions = { uid, ...(unchanged && { resourceVersion }) };
  const body = { preconditions, propagationPolicy: 'Background' };
  const target = { ...targetOf(resource, seen), ...options };
  const reply = yield* write({ ...target, method: 'DELETE', body });
  if (!succeeded(reply) && ![404, 409].includes(reply.status)) throw new KubeRefusal('delete', target, reply);
}

/** Objects whose fields have these values, also under a CRD that does not make those fields selectable. */
export function* listWhere<T extends KubeObject = KubeObject>(
  resource: Resource,
  values: Record<string, string>,
  options: Pick<KubeRead, 'notOlderThan' | 'maxAge'> = {},
): Reads<T[]> {
  const terms = Object.entries(values);
  const fieldSelector = terms.map(([path, value]) => `${path}=${value.replace(/[\\,=]/g, '\\$&')}`).join(',');
  try {
    return yield* list<T>(resource, { ...options, fieldSelector });
  } catch (error) {
    if (!(error instanceof KubeRefusal) || error.status !== 400) throw error;
    // A plan adds the objects of its files to any list.
    return (yield* list<T>(resource, { ...options, where: values })).filter((one) => hasValues(one, values));
  }
}

export function hasValues(object: KubeObject, values: Record<string, string>): boolean {
  return Object.entries(values).every(([path, value]) => selectableValue(object, path) === value);
}

/** A field as a field selector sees it: absent reads as empty. */
export function selectableValue(object: KubeObject, path: string): string {
  const value = valueAt(object, path) ?? '';
  return typeof value === 'object' ? '' : String(value);
}

function* read(request: Omit<KubeRead, 'type'>): Reads<HttpReply> {
  return (yield { type: 'kube-read', ...request }) as HttpReply;
}

function* write(request: Omit<KubeWrite, 'type'>): Script<HttpReply> {
  return (yield { type: 'kube-write', ...request }) as HttpReply;
}

function targetOf(resource: Resource, { metadata }: Pick<Manifest, 'metadata'>): KubeTarget {
  return { resource, namespace: metadata.namespace, name: metadata.name };
}

function isAddressable(name: string): boolean {
  return !segmentFault(name) && !/[/%]/.test(name);
}
