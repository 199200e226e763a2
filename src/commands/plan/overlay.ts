import { isObject, stringifyJson, type Json } from '../../data/json.ts';
import type { Io, RequestOptions } from '../../engine/io.ts';
import { isA, nameOf, type AnyObject } from '../../sdk/kube/objects.ts';
import { isSelected } from '../../sdk/kube/selectors.ts';
import {
  succeeded,
  type HttpRead,
  type HttpReply,
  type KubeRead,
  type OutsideRead,
} from '../../sdk/requests.ts';
import { stall } from '../../sdk/verdict.ts';
import type { Input } from '../files/inputs.ts';
import { keyOf, overLive } from './applying.ts';

const NOT_FOUND: HttpReply = { status: 404, headers: {} };

type Reader<Request> = (request: Request, options: RequestOptions) => Promise<HttpReply>;

/** A new type of request is refused until it is listed here. */
const READS: Record<OutsideRead['type'], true> = {
  'http-read': true,
  'kube-read': true,
  'file-read': true,
  chart: true,
  'chart-crds': true,
  'chart-render': true,
  pause: true,
  clock: true,
  match: true,
};

/** The `Io`, with no way to change it. Without a cluster, Kubernetes has no objects. */
export function readOnly(io: Io, hasCluster: boolean): Io {
  const read = once<KubeRead | HttpRead>(
    (request, options) => io.perform(request, options) as Promise<HttpReply>,
  );
  return {
    ...io,
    perform(request, options) {
      if (!Object.hasOwn(READS, request.type))
        throw new Error(`A plan must not make a ${request.type} request`);
      if (request.type === 'kube-read') {
        // The version of an object that is only planned means nothing to the API server.
        return hasCluster
          ? read({ ...request, notOlderThan: undefined }, options)
          : Promise.resolve(NOT_FOUND);
      }
      return request.type === 'http-read' ? read(request, options) : io.perform(request, options);
    },
  };
}

/** Kubernetes as it would be with the files applied: their objects stand in front of the cluster's, unless encrypted. */
export function overlay(io: Io, inputs: readonly Input[]): Io {
  const files = inputs.filter(({ encryption }) => !encryption).map(({ object }) => object);
  const byName = new Map(inputs.map((input) => [keyOf(input.object), input]));

  const read = once<KubeRead>(async (request, options) => {
    const { resource, namespace, name, discovery } = request;
    const filed = name ? byName.get(keyOf({ ...resource, metadata: { name, namespace } })) : undefined;
    const live = io.perform(request, options) as Promise<HttpReply>;
    if (filed?.encryption && (await live).status === 404) {
      const { object, origin, encryption } = filed;
      const message = `${nameOf(object)} (${origin}) ${encryption}, and no cluster has it: decrypt it for the plan`;
      throw stall('Encrypted', message);
    }
    if (filed && !filed.encryption) {
      // The files are enough; the live object only adds its identity.
      const reply = await live.catch(() => NOT_FOUND);
      return found(
        overLive(filed.object, succeeded(reply) ? (reply.body as unknown as AnyObject) : undefined),
      );
    }
    const reply = await live;
    if (name || discovery || !(succeeded(reply) || reply.status === 404)) return reply;

    const merged = new Map(
      itemsIn(reply).map((item) => [keyOf({ ...resource, metadata: item.metadata }), item]),
    );
    for (const object of files.filter((one) => isListed(one, request))) {
      merged.set(keyOf(object), overLive(object, merged.get(keyOf(object))));
    }
    return found({ items: [...merged.values()] });
  });
  return answering(io, read);
}

/** Kubernetes with these objects, by `keyOf`, in place of its own. An undefined one is gone. */
export function pretending(io: Io, objects: ReadonlyMap<string, AnyObject | undefined>): Io {
  const present = [...objects.values()].filter((object) => object !== undefined);
  const read = once<KubeRead>(async (request, options) => {
    const { resource, namespace, name, discovery } = request;
    const key = name && keyOf({ ...resource, metadata: { name, namespace } });
    if (key && objects.has(key)) {
      const object = objects.get(key);
      return object ? found(object) : NOT_FOUND;
    }
    const reply = (await io.perform(request, options)) as HttpReply;
    if (name || discovery || !(succeeded(reply) || reply.status === 404)) return reply;
    const others = itemsIn(reply).filter(({ metadata }) => !objects.has(keyOf({ ...resource, metadata })));
    return found({ items: [...others, ...present.filter((one) => isListed(one, request))] });
  });
  return answering(io, read);
}

/** Kubernetes once these namespaces have gone, for the objects that refer to something in them. */
export function withoutNamespaces(io: Io, namespaces: readonly AnyObject[]): Io {
  return answering(io, async (request, options) =>
    namespaces.some(({ metadata }) => metadata.name === request.namespace)
      ? NOT_FOUND
      : ((await io.perform(request, options)) as HttpReply),
  );
}

function answering(io: Io, read: Reader<KubeRead>): Io {
  return {
    ...io,
    perform: (request, options) =>
      request.type === 'kube-read' && !request.ifApplied
        ? read(request, options)
        : io.perform(request, options),
  };
}

function itemsIn({ body }: HttpReply): AnyObject[] {
  return ((isObject(body) && body.items) || []) as unknown as AnyObject[];
}

function isListed(object: AnyObject, request: KubeRead): boolean {
  const { resource, namespace } = request;
  return (
    isA(object, resource) &&
    (!namespace || object.metadata.namespace === namespace) &&
    isSelected(object, request)
  );
}

/** A thousand queues name one Secret and one vhost. What may go better another time is asked again. */
function once<Request>(read: Reader<Request>): Reader<Request> {
  const replies = new Map<string, Promise<HttpReply>>();
  return (request, options) => {
    const key = stringifyJson(request);
    let reply = replies.get(key);
    if (!reply) {
      replies.set(key, (reply = read(request, options)));
      const forget = (): unknown => replies.delete(key);
      reply.then(({ status }) => (status === 429 || status >= 500) && forget(), forget);
    }
    return reply;
  };
}

function found(body: object): HttpReply {
  return { status: 200, headers: {}, body: body as Json };
}
