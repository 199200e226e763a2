import { isObject, stringifyJson } from '../engine/json.ts';
import type { Json } from '../engine/json.ts';
import { succeeded } from '../engine/requests.ts';
import type { Applied, HttpReply, KubeRead, KubeWrite } from '../engine/requests.ts';
import type { Terms } from '../engine/world.ts';
import type { Clock } from './clock.ts';
import type { Meter } from './http.ts';
import { ReplyCache } from './reply-cache.ts';
import { decode, NoAnswer, TIMED_OUT } from './transport.ts';
import type { Incoming, Outgoing } from './transport.ts';

/** Keeps a list of large objects within the limit on one reply. */
const PAGE_SIZE = 500;
const ALWAYS_SERVED = /^\/(api|apis\/apiextensions\.k8s\.io)\/v1\//;

/** Reaches the API server with Hawser's credentials. It throws `NoAnswer` and nothing else. */
export type ApiServer = (request: Omit<Outgoing, 'origin' | 'tls'>) => Promise<Incoming>;

/**
 * Kubernetes requests as plain HTTP. The generated client would round 64-bit integers, and costs more
 * memory than the rest of the service.
 */
export class KubernetesClient {
  readonly #apiServer: ApiServer;
  readonly #clock: Clock;
  readonly #meter: Meter | undefined;
  readonly #cache = new ReplyCache();

  constructor(apiServer: ApiServer, clock: Clock, meter?: Meter) {
    this.#apiServer = apiServer;
    this.#clock = clock;
    this.#meter = meter;
  }

  async perform(request: KubeRead | KubeWrite, terms: Terms): Promise<HttpReply> {
    const outgoing = request.type === 'kube-read' ? reading(request) : writing(request);
    if (request.as) outgoing.headers['impersonate-user'] = request.as;
    const scope = `${request.resource.apiVersion} ${request.resource.plural}`;
    const isList = request.type === 'kube-read' && !request.name && !request.discovery;
    const send = (): Promise<HttpReply> =>
      isList ? this.#list(outgoing, terms) : this.#send(outgoing, terms);
    if (request.type === 'kube-write') return send().finally(() => this.#cache.invalidate(scope));
    if (!request.maxAge) return send();

    const key = JSON.stringify(outgoing);
    const entry = { key, scope, maxAge: request.maxAge, now: this.#clock.now(), fresh: terms.fresh };
    return this.#cache.through(entry, () =>
      send().then((reply) => [reply, succeeded(reply) || reply.status === 404]),
    );
  }

  /** All pages as one reply, or else the failure of any. */
  async #list(outgoing: Prepared, terms: Terms): Promise<HttpReply> {
    let items: Json[] = [];
    let reply = await this.#send(outgoing, terms);
    while (succeeded(reply) && isObject(reply.body) && Array.isArray(reply.body.items)) {
      items = items.concat(reply.body.items);
      const next = isObject(reply.body.metadata) && reply.body.metadata.continue;
      if (typeof next !== 'string' || next === '') return { ...reply, body: { items } };
      const path = `${outgoing.path}&continue=${encodeURIComponent(next)}`;
      reply = await this.#send({ ...outgoing, path }, terms);
    }
    return reply;
  }

  async #send(outgoing: Prepared, { deadline }: Terms): Promise<HttpReply> {
    const started = performance.now();
    let outcome = 'error';
    try {
      const timeout = deadline - this.#clock.now();
      if (timeout <= 0) throw new NoAnswer(TIMED_OUT, { sent: false });
      const incoming = await this.#apiServer({ ...outgoing, timeout });
      outcome = String(incoming.status);
      const reply = decode(incoming);
      if (reply.status === 404 && !isOwnNotFound(outgoing.path, incoming.body, reply)) {
        throw new NoAnswer("answered 404, but not in the API server's words");
      }
      return reply;
    } catch (error) {
      throw error instanceof NoAnswer ? error.at('The Kubernetes API') : error;
    } finally {
      this.#meter?.('kubernetes', outgoing.method, outcome, (performance.now() - started) / 1000);
    }
  }
}

/** A proxy's 404 proves nothing. The API server's is a Status, or plain text for a group that it lacks. */
function isOwnNotFound(path: string, text: string, { body }: HttpReply): boolean {
  if (isObject(body)) return body.kind === 'Status';
  return text.trim() === '404 page not found' && !ALWAYS_SERVED.test(path);
}

type Prepared = Pick<Outgoing, 'method' | 'path' | 'headers' | 'body'>;

function reading(request: KubeRead): Prepared {
  const { labelSelector, fieldSelector, metadataOnly, name, discovery, resource } = request;
  if (request.ifApplied) return applying(request, request.ifApplied, { dryRun: 'All' });
  const query = new URLSearchParams({
    ...(labelSelector && { labelSelector }),
    ...(fieldSelector && { fieldSelector }),
    ...(!name && { limit: String(PAGE_SIZE) }),
  });
  const partial = `;as=PartialObjectMetadata${name ? '' : 'List'};g=meta.k8s.io;v=v1`;
  return {
    method: 'GET',
    path: discovery
      ? versionPath(resource.apiVersion)
      : pathOf(request) + (query.size > 0 ? `?${query.toString()}` : ''),
    headers: { accept: `application/json${metadataOnly ? partial : ''}` },
  };
}

function writing(request: KubeWrite): Prepared {
  const { method, subresource, body, applyAs, dryRun } = request;
  const options = dryRun ? { dryRun: 'All' } : undefined;
  if (applyAs) return applying(request, { manager: applyAs, manifest: body }, options);
  const query = new URLSearchParams({ fieldManager: 'hawser', ...options });
  return {
    method,
    path: `${pathOf(request)}${subresource ? `/${subresource}` : ''}${method === 'DELETE' ? '' : `?${query.toString()}`}`,
    headers: {
      accept: 'application/json',
      'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    },
    // A deletion that has a body takes its options from there alone.
    body: stringifyJson(method === 'DELETE' && dryRun ? { ...(body as object), dryRun: ['All'] } : body),
  };
}

function applying(
  request: KubeRead | KubeWrite,
  { manager, manifest, merge }: Applied,
  options = {},
): Prepared {
  const query = new URLSearchParams({ fieldManager: manager, ...(!merge && { force: 'true' }), ...options });
  return {
    method: 'PATCH',
    path: `${pathOf(request)}?${query.toString()}`,
    headers: {
      accept: 'application/json',
      'content-type': `application/${merge ? 'merge-patch+json' : 'apply-patch+yaml'}`,
    },
    body: stringifyJson(manifest),
  };
}

function pathOf({ resource, namespace, name }: KubeRead | KubeWrite): string {
  const scope = namespace && !resource.clusterScoped ? ['namespaces', namespace] : [];
  const segments = [...scope, resource.plural, ...(name ? [name] : [])];
  return `${versionPath(resource.apiVersion)}/${segments.map(encodeURIComponent).join('/')}`;
}

function versionPath(apiVersion: string): string {
  const segments = apiVersion.split('/').map(encodeURIComponent);
  return `/${segments.length > 1 ? 'apis' : 'api'}/${segments.join('/')}`;
}
