import { readFileSync } from 'node:fs';
import { Pool } from 'undici';
import { parseAllDocuments } from 'yaml';
import { parseJson, stringifyJson } from '../../src/data/json.ts';
import { eventually } from './eventually.ts';

/** The objects in a YAML text, with exact integers. */
export function parseManifests(text) {
  return parseAllDocuments(text, { intAsBigInt: true })
    .map((document) => {
      if (document.errors.length > 0) throw document.errors[0];
      return parseJson(stringifyJson(document.toJS({ maxAliasCount: -1 })));
    })
    .filter((object) => object !== null);
}

export const readManifests = (...files) =>
  files.flatMap((file) => parseManifests(readFileSync(file, 'utf8')));

/** Names an object. Wherever a name is wanted, a whole manifest does as well. */
export const ref = (apiVersion, kind, name, namespace) => ({
  apiVersion,
  kind,
  metadata: { name, namespace },
});

/**
 * A small client, since polling with kubectl costs more CPU than the programs under test.
 * A refusal throws an error with the server's message and a `status`.
 */
export function connectApi({ url, ca, token }) {
  const pool = new Pool(url, { connect: { ca }, connections: 16 });
  const resources = new Map();

  async function request(method, path, body, contentType = 'application/json') {
    const reply = await pool.request({
      method,
      path,
      headers: { authorization: `Bearer ${token}`, 'content-type': contentType },
      body: body === undefined ? undefined : stringifyJson(body),
    });
    const text = await reply.body.text();
    const answer = reply.headers['content-type']?.includes('json') ? parseJson(text) : text;
    if (reply.statusCode < 300) return answer;
    const error = new Error(`${method} ${path}: ${reply.statusCode} ${answer.message ?? text}`);
    throw Object.assign(error, { status: reply.statusCode });
  }

  async function discover(apiVersion, kind) {
    const key = `${apiVersion} ${kind}`;
    if (!resources.has(key)) {
      const root = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
      const served = (await request('GET', root)).resources;
      const resource = served.find((each) => each.kind === kind && !each.name.includes('/'));
      if (!resource) throw new Error(`The cluster does not serve ${key}`);
      resources.set(key, { ...resource, root });
    }
    return resources.get(key);
  }

  async function collectionPath(apiVersion, kind, namespace) {
    const { root, name, namespaced } = await discover(apiVersion, kind);
    return namespaced && namespace ? `${root}/namespaces/${namespace}/${name}` : `${root}/${name}`;
  }

  async function objectPath({ apiVersion, kind, metadata }) {
    const collection = await collectionPath(apiVersion, kind, metadata.namespace ?? 'default');
    return `${collection}/${encodeURIComponent(metadata.name)}`;
  }

  async function applyOne(object) {
    const path = `${await objectPath(object)}?fieldManager=test&force=true&fieldValidation=Strict`;
    return request('PATCH', path, object, 'application/apply-patch+yaml');
  }

  function untilServed({ spec }) {
    const versions = spec.versions.filter(({ served }) => served);
    return eventually(async () => {
      for (const { name } of versions) await api.list(`${spec.group}/${name}`, spec.names.kind);
    });
  }

  const unlessMissing = (error) => (error.status === 404 ? undefined : Promise.reject(error));
  const mergePatch = (path, patch) => request('PATCH', path, patch, 'application/merge-patch+json');

  const api = {
    request,
    untilServed,
    close: () => pool.destroy(),

    /**
     * Server-side apply of an object, a list or a YAML text, so a field left out the next time is removed.
     * Returns what was stored, once any CRDs among it are served.
     */
    async apply(manifests) {
      const given = typeof manifests === 'string' ? parseManifests(manifests) : manifests;
      const stored = [];
      for (const object of [given].flat()) stored.push(await applyOne(object));
      for (const object of stored) if (object.kind === 'CustomResourceDefinition') await untilServed(object);
      return Array.isArray(given) ? stored : stored[0];
    },

    /** Undefined when it does not exist. */
    get: async (object) => request('GET', await objectPath(object)).catch(unlessMissing),

    /** Without a namespace, all of them. `query` takes `labelSelector` and `fieldSelector`. */
    async list(apiVersion, kind, namespace, query = {}) {
      const path = await collectionPath(apiVersion, kind, namespace);
      const { items } = await request('GET', `${path}?${new URLSearchParams(query).toString()}`);
      return items.map((item) => ({ apiVersion, kind, ...item }));
    },

    patch: async (object, patch) => mergePatch(await objectPath(object), patch),
    patchStatus: async (object, status) => mergePatch(`${await objectPath(object)}/status`, { status }),

    /** Does not wait for finalizers. `options` are DeleteOptions, such as `propagationPolicy`. */
    async delete(object, options = {}) {
      return request('DELETE', await objectPath(object), options).catch(unlessMissing);
    },

    /** Oldest first. */
    async events({ kind, metadata }) {
      const events = await api.list('v1', 'Event', metadata.namespace ?? 'default', {
        fieldSelector: `involvedObject.kind=${kind},involvedObject.name=${metadata.name}`,
      });
      return events.sort((a, b) => a.metadata.resourceVersion - b.metadata.resourceVersion);
    },

    async createNamespace(name) {
      await applyOne(ref('v1', 'Namespace', name));
      return name;
    },

    /**
     * How many requests the API server has answered, by the labels of `apiserver_request_total`
     * (`verb`, `group`, `resource`, `subresource`, `code`). A label may be given a list.
     */
    async requestCount(filter = {}) {
      const metrics = await request('GET', '/metrics');
      const matches = (labels) =>
        Object.entries(filter).every(([label, wanted]) =>
          [wanted].flat().some((value) => `,${labels}`.includes(`,${label}="${String(value)}"`)),
        );
      return [...metrics.matchAll(/^apiserver_request_total\{(.*)\} (\S+)$/gm)]
        .filter(([, labels]) => matches(labels))
        .reduce((sum, [, , count]) => sum + Number(count), 0);
    },

    /** Filter by `group` or `resource`: the API server renews a Lease of its own. */
    writeCount: (filter) =>
      api.requestCount({ verb: ['POST', 'PUT', 'PATCH', 'APPLY', 'DELETE'], ...filter }),
  };
  return api;
}
