import { isObject, sameJson, stringifyJson, tryParseJson } from '../engine/json.ts';
import type { Json } from '../engine/json.ts';
import { digest } from '../engine/memory.ts';
import { isA, nameOf, SECRETS } from '../engine/objects.ts';
import type { AnyObject, KubeObject, Secret } from '../engine/objects.ts';
import { succeeded } from '../engine/requests.ts';
import type { HttpRead, HttpReply, KubeRead } from '../engine/requests.ts';
import { isSelected } from '../engine/selectors.ts';
import type { Terms, World } from '../engine/world.ts';

const NOT_FOUND: HttpReply = { status: 404, headers: {} };
/** No stored object has this version. */
const UNSTORED = '0';

type Reader<Request> = (request: Request, terms: Terms) => Promise<HttpReply>;

/** The world, with no way to change it. Without a cluster, Kubernetes has no objects. */
export function readOnly(world: World, hasCluster: boolean): World {
  const read = once<KubeRead | HttpRead>(
    (request, terms) => world.perform(request, terms) as Promise<HttpReply>,
  );
  return {
    ...world,
    perform(request, terms) {
      if (request.type.endsWith('-write') || request.type === 'helm')
        throw new Error(`A plan must not make a ${request.type} request`);
      if (request.type === 'kube-read') return hasCluster ? read(request, terms) : Promise.resolve(NOT_FOUND);
      return request.type === 'http-read' ? read(request, terms) : world.perform(request, terms);
    },
  };
}

/** The world as it would be with the files applied: their objects stand in front of the cluster's. */
export function overlay(world: World, files: readonly AnyObject[]): World {
  const byName = new Map(files.map((object) => [keyOf(object), object]));

  const read = once<KubeRead>(async (request, terms) => {
    const { resource, namespace, name, discovery } = request;
    const filed = name ? byName.get(keyOf({ ...resource, metadata: { name, namespace } })) : undefined;
    const live = world.perform(request, terms) as Promise<HttpReply>;
    if (filed) {
      // The files are enough; the live object only adds its identity.
      const reply = await live.catch(() => NOT_FOUND);
      return found(overLive(filed, succeeded(reply) ? (reply.body as unknown as AnyObject) : undefined));
    }
    const reply = await live;
    if (name || discovery || !(succeeded(reply) || reply.status === 404)) return reply;

    const items = ((isObject(reply.body) && reply.body.items) || []) as unknown as AnyObject[];
    const merged = new Map(items.map((item) => [keyOf({ ...resource, metadata: item.metadata }), item]));
    const inScope = files.filter(
      (one) => isA(one, resource) && (!namespace || one.metadata.namespace === namespace),
    );
    for (const object of inScope.filter((one) => isSelected(one, request))) {
      merged.set(keyOf(object), overLive(object, merged.get(keyOf(object))));
    }
    return found({ items: [...merged.values()] });
  });
  return {
    ...world,
    perform: (request, terms) =>
      request.type === 'kube-read' && !request.ifApplied
        ? read(request, terms)
        : world.perform(request, terms),
  };
}

/** A thousand queues name one Secret and one vhost. What may go better another time is asked again. */
function once<Request>(read: Reader<Request>): Reader<Request> {
  const replies = new Map<string, Promise<HttpReply>>();
  return (request, terms) => {
    const key = stringifyJson(request);
    let reply = replies.get(key);
    if (!reply) {
      replies.set(key, (reply = read(request, terms)));
      const forget = (): unknown => replies.delete(key);
      reply.then(({ status }) => (status === 429 || status >= 500) && forget(), forget);
    }
    return reply;
  };
}

export function isStored({ metadata }: AnyObject): boolean {
  return metadata.resourceVersion !== UNSTORED;
}

/** A file's object as it would be once applied: the live one keeps its identity, status and memory. */
export function overLive(filed: AnyObject, live: AnyObject | undefined): AnyObject {
  if (!live) {
    // A uid in a file is ignored on creation, so a remembered id in it is someone else's.
    const uid = `planned-${digest(keyOf(filed))}`;
    const { name, namespace, labels, annotations, ownerReferences } = filed.metadata;
    const identity = { uid, resourceVersion: UNSTORED, generation: 1 };
    return { ...filed, metadata: { name, namespace, labels, annotations, ownerReferences, ...identity } };
  }
  const content = ({
    apiVersion: _,
    kind: __,
    metadata,
    status,
    type,
    ...rest
  }: AnyObject & { type?: string }): object => rest;
  const applied = isA(filed, SECRETS) ? (withKeptKeys(filed, live) as AnyObject) : filed;
  const isSame = sameJson(content(applied), content(live));
  const { labels, annotations = {}, generation = 0, resourceVersion } = live.metadata;
  const state = Object.entries(annotations).filter(([key]) => key.startsWith('state.hawser.dev/'));
  return {
    ...applied,
    status: live.status ?? filed.status,
    metadata: {
      ...live.metadata,
      labels: { ...labels, ...filed.metadata.labels },
      annotations: {
        ...keptByApply(live),
        ...filed.metadata.annotations,
        ...Object.fromEntries(state),
      },
      generation: generation + (isSame ? 0 : 1),
      resourceVersion: isSame ? resourceVersion : `${resourceVersion}+`,
    },
  };
}

/** `kubectl apply` removes the annotations that it set last time, and leaves those set by other means. */
function keptByApply(live: AnyObject): Record<string, string> {
  return without(live.metadata.annotations, lastApplied(live)?.metadata?.annotations);
}

/** Likewise a Secret's keys, except that those which it gave in `stringData` stay in `data` for ever. */
function withKeptKeys(filed: Secret, live: Secret): Secret {
  const last = lastApplied(live);
  return last ? { ...filed, data: { ...without(live.data, last.data), ...filed.data } } : filed;
}

function lastApplied({ metadata }: KubeObject): Partial<Secret> | undefined {
  const last = tryParseJson(metadata.annotations?.['kubectl.kubernetes.io/last-applied-configuration'] ?? '');
  return isObject(last) ? last : undefined;
}

function without(map: Record<string, string> = {}, keys: object | undefined): Record<string, string> {
  return Object.fromEntries(Object.entries(map).filter(([key]) => !Object.hasOwn(keys ?? {}, key)));
}

export function keyOf(
  object: Pick<AnyObject, 'apiVersion' | 'kind'> & { metadata: { name: string; namespace?: string } },
): string {
  return `${object.apiVersion} ${nameOf(object)}`;
}

function found(body: object): HttpReply {
  return { status: 200, headers: {}, body: body as Json };
}
