import { isObject, textIn, type Json, type JsonObject } from '../../../../data/json.ts';
import { secretsIn } from '../../../../resource/field-map.ts';
import { markSecret, type Reads, type Script } from '../../../../sdk/requests.ts';
import { ApiRefusal, listed, path, unreadable, type Api } from '../../api.ts';
import type { Application } from '../applications/application.ts';

/** Any optional member may also be null. */
export interface RemoteCluster extends JsonObject {
  id: string;
  name: string;
  status: string;
  currentClusterOperationStatus?: string;
  privateNetworkCluster?: boolean;
  clientToClusterEncryption?: boolean;
  twoFactorDelete?: JsonObject[];
  defaultUsername?: string;
  defaultUserPassword?: string;
  dataCentres: RemoteDataCentre[];
}

export interface RemoteDataCentre extends JsonObject {
  id: string;
  name: string;
  tags?: { key: string; value: string }[];
  nodes?: RemoteNode[];
}

export interface RemoteNode extends JsonObject {
  id: string;
  status?: string;
  rack?: string;
  nodeRoles?: string[];
  publicAddress?: string;
  privateAddress?: string;
}

/** An operation takes minutes, and each look at it counts against the rate limit. */
export const WHILE_BUSY = 15_000;
/** A search reads only what never changes: a cluster's name and its marker. */
const CANDIDATE_MAX_AGE = 3_600_000;

export const clustersPath = (app: Application): string =>
  path`/resources/applications/${app.name}/clusters/v2/`;
export const clusterPath = (app: Application, id: string): string => `${clustersPath(app)}${path`${id}`}`;

export const nodesOf = (remote: RemoteCluster): RemoteNode[] =>
  remote.dataCentres.flatMap(({ nodes }) => nodes ?? []);
export const isBusy = (remote: RemoteCluster): boolean =>
  remote.currentClusterOperationStatus === 'OPERATION_IN_PROGRESS' ||
  remote.dataCentres.some(({ status }) => /^(GENESIS|PROVISION)/.test(textIn(status)));

/** Undefined once the cluster is gone, which the API says in two ways. */
export function* readCluster(
  api: Api,
  app: Application,
  id: string,
  maxAge?: number,
): Reads<RemoteCluster | undefined> {
  const purpose = `read cluster ${id}`;
  const body = yield* api.find(purpose, clusterPath(app, id), maxAge);
  if (body === undefined || (isObject(body) && body.status === 'DELETED')) return undefined;
  if (!isCluster(body) || body.id !== id) throw unreadable(purpose);
  yield* markSecret(body.defaultUserPassword ?? undefined, ...secretsIn(app.fields, 'api', body));
  return body;
}

/** The clusters that may match: the API matches substrings, or perhaps not at all, so the caller must compare. */
export function* searchClusters(
  api: Api,
  app: Application,
  terms: string[],
  maxAge?: number,
): Reads<RemoteCluster[]> {
  const ids = new Set<string>();
  for (const term of terms) {
    for (const { id, application } of yield* summaries(api, term, maxAge))
      if (application === app.application) ids.add(id);
  }
  const clusters: RemoteCluster[] = [];
  for (const id of [...ids].sort()) {
    const cluster = yield* readCluster(api, app, id, CANDIDATE_MAX_AGE);
    if (cluster) clusters.push(cluster);
  }
  return clusters;
}

/** Whether the account has the cluster, of whichever application. */
export function* isListed(api: Api, id: string): Reads<boolean> {
  return (yield* summaries(api, `id:${id}`)).some((cluster) => cluster.id === id);
}

/** Those that are not deleted, and that the API takes to match the term. */
export function* summaries(
  api: Api,
  term: string,
  maxAge?: number,
): Reads<{ id: string; application: string }[]> {
  const purpose = 'list the clusters';
  const query = term && `?search=${encodeURIComponent(term)}`;
  return listed(purpose, yield* api.read(purpose, `/data-sources/clusters/v2${query}`, maxAge), 'clusters');
}

/** Empty when the API will not say, in which case a create speaks for itself. */
export function* offeredVersions(api: Api, app: Application): Reads<string[]> {
  const purpose = 'list the versions';
  const body = yield* api.find(purpose, path`/data-sources/applications/${app.name}/versions/v2/`, 600_000);
  return listed<{ application: string; versions?: string[] }>(purpose, body ?? [], 'applicationVersions')
    .filter((entry) => entry.application === app.application)
    .flatMap(({ versions }) => versions ?? []);
}

/** Posts to the first of an application's paths that exists. A 404 cannot have started anything. */
export function* operate(
  api: Api,
  purpose: string,
  paths: string[],
  body?: unknown,
): Script<Json | undefined> {
  const [first, ...older] = paths;
  try {
    return yield* api.send(purpose, 'POST', `/operations/applications/${first}`, body);
  } catch (error) {
    if (!(error instanceof ApiRefusal) || error.status !== 404 || older.length === 0) throw error;
    return yield* operate(api, purpose, older, body);
  }
}

function isCluster(body: Json): body is RemoteCluster {
  const isList = (list: Json | undefined): boolean => Array.isArray(list) && list.every(isObject);
  if (!isObject(body) || typeof body.status !== 'string' || !isList(body.dataCentres)) return false;
  return (body.dataCentres as JsonObject[]).every(
    ({ nodes, tags }) => isList(nodes ?? []) && isList(tags ?? []),
  );
}
