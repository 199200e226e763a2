import { parseJson, stringifyJson } from '../../data/json.ts';
import type { Manifest, Resource } from '../../sdk/kube/objects.ts';
import { isSelected } from '../../sdk/kube/selectors.ts';
import { jsonReply, type SimulatedReply, type SimulatedRequest, type Simulator } from '../simulator.ts';
import { ApiError, type SimulatedCluster } from './cluster.ts';
import { mergePatch } from './merge-patch.ts';

const PATH =
  /^\/(?:api|apis\/(?<group>[^/]+))\/(?<version>[^/]+)(?:\/namespaces\/(?<namespace>[^/]+)(?=\/))?(?:\/(?<plural>[^/]+)(?:\/(?<name>[^/]+)(?<status>\/status)?)?)?$/;

const EXPIRED = { type: 'ERROR', object: { kind: 'Status', code: 410, reason: 'Expired' } };

/** The part of the Kubernetes API that Hawser's own client uses. */
export class SimulatedApi implements Simulator {
  /** `GET /api/v1/...` for each request, oldest first. */
  readonly requests: string[] = [];
  readonly #cluster: SimulatedCluster;

  constructor(cluster: SimulatedCluster) {
    this.#cluster = cluster;
  }

  handle(request: SimulatedRequest): SimulatedReply {
    this.requests.push(`${request.method} ${request.path}`);
    const reply = this.#reply(request);
    return { ...reply, headers: { ...reply.headers, date: new Date(this.#cluster.now()).toUTCString() } };
  }

  #reply(request: SimulatedRequest): SimulatedReply {
    try {
      const answer = this.#answer(request);
      // A watch's events, a line each.
      if (Array.isArray(answer))
        return { status: 200, body: answer.map((event) => `${stringifyJson(event)}\n`).join('') };
      return jsonReply(request.method === 'POST' ? 201 : 200, answer);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      return jsonReply(error.status, { kind: 'Status', code: error.status, message: error.message });
    }
  }

  #answer({ method, path, headers, body }: SimulatedRequest): unknown {
    const cluster = this.#cluster;
    const { pathname, searchParams } = new URL(path, 'http://kubernetes');
    const { group, version, namespace, plural, name, status } = PATH.exec(pathname)?.groups ?? {};
    const served = cluster.resources.filter(
      ({ apiVersion }) => apiVersion === (group ? `${group}/${version}` : version),
    );
    if (!plural && served.length > 0) return { resources: served.map(discovered) };
    const resource = served.find((one) => one.plural === plural);
    if (!resource) throw new ApiError(404, 'the server could not find the requested resource');

    const sent = body ? (parseJson(body) as unknown as Manifest) : undefined;
    const isDry = method === 'DELETE' ? Boolean(sent?.dryRun) : searchParams.has('dryRun');
    if (!name) {
      if (method === 'POST' && sent) return isDry ? sent : cluster.create(sent);
      if (searchParams.has('watch'))
        return cluster.changesSince(resource, Number(searchParams.get('resourceVersion'))) ?? [EXPIRED];
      return {
        metadata: { resourceVersion: String(cluster.version) },
        items: cluster
          .list(resource, namespace)
          .filter((object) => isSelected(object, Object.fromEntries(searchParams))),
      };
    }
    if (sent && headers['content-type'] === 'application/apply-patch+yaml') {
      // No field has a manager here, so applying is merging.
      const live = cluster.find(sent);
      if (isDry) return mergePatch(live, sent);
      return live ? cluster.patch(live, sent) : cluster.create(sent);
    }
    const object = cluster.get({ ...resource, metadata: { name: decodeURIComponent(name), namespace } });
    if (isDry) return object;
    if (method === 'PATCH' && sent) {
      const { uid, resourceVersion } = sent.metadata ?? {};
      return cluster.patch(
        object,
        status ? { metadata: { uid, resourceVersion }, status: sent.status } : { ...sent, status: undefined },
      );
    }
    if (method === 'DELETE') {
      const { uid, resourceVersion } = { ...object.metadata, ...(sent?.preconditions as object) };
      if (uid !== object.metadata.uid || resourceVersion !== object.metadata.resourceVersion) {
        throw new ApiError(409, 'precondition failed');
      }
      cluster.delete(object);
    }
    return object;
  }
}

function discovered({ plural, kind, clusterScoped }: Resource): object {
  return { name: plural, kind, namespaced: !clusterScoped };
}
