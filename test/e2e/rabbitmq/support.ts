import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { message, stateOf, TAKE_ALL } from '../../providers/rabbitmq/manifests.ts';
import { readManifests } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { upstream } from '../../support/needs.ts';
import { startProxy } from '../../support/proxy.ts';

export const inNamespace = (namespace) => (object) => ({
  ...object,
  metadata: { ...object.metadata, namespace },
});

/** These concern the whole broker, so tests that share one at the same time leave them out. */
export const BROKER_WIDE = ['SchemaReplication', 'GlobalParameter', 'FederationUpstreamSet'];

export const CLUSTER_CRD = () => readManifests(upstream('rabbitmq/crds/rabbitmq.com_rabbitmqclusters.yaml'));

/** The topology operator's examples, by the folder that they are in. */
export function upstreamExamples() {
  const root = upstream('rabbitmq/examples');
  return readdirSync(root).map((folder) => ({
    folder,
    objects: readManifests(...readdirSync(join(root, folder)).map((file) => join(root, folder, file))),
  }));
}

/** Stands in front of the broker and notes what goes through, since the broker keeps no such count. */
export async function startRecorder(broker) {
  const requests = [];
  const waiters = [];
  const proxy = await startProxy(() => [broker.port], {
    onRequest({ method, url }) {
      requests.push(`${method} ${url}`);
      for (const { holds, resolve } of waiters) if (holds()) resolve();
    },
  });
  return {
    ...proxy,
    requests,
    writes: () => requests.filter((request) => !request.startsWith('GET')),
    /** Resolves on the request that makes this hold, before the broker has answered it. */
    when: (holds) => new Promise((resolve) => waiters.push({ holds, resolve })),
    /** Resolves once the path has been read this many more times. */
    checks(path, times) {
      const count = () => requests.filter((request) => request.startsWith(`GET /api/${path}`)).length;
      const goal = count() + times;
      return eventually(() => expect(count()).toBeGreaterThanOrEqual(goal));
    },
  };
}

export function watching(cluster) {
  const all = (objects) => Promise.all(objects.flat().map((object) => cluster.get(object)));
  async function compareStates(objects, expected) {
    const found = await all(objects);
    const label = ({ kind, metadata }) => `${kind} ${metadata.name}`;
    const states = objects.flat().map((object, at) => [label(object), stateOf(found[at])]);
    expect(states.filter(([, state]) => !expected.test(state))).toEqual([]);
    return found;
  }
  const expectState = (expected, ...objects) =>
    eventually(() => compareStates(objects, expected), { every: 500 });
  return {
    expectState,
    expectReady: (...objects) => expectState(/^Ready$/, ...objects),
    expectGone: (...objects) => expectState(/^Gone$/, ...objects),
  };
}

export function using(broker) {
  const read = async (path) => {
    const { status, body } = await broker.api('GET', path);
    return status === 404 ? undefined : body;
  };
  return {
    /** Undefined when the broker does not have it. */
    read,
    expectOnBroker: (path, expected) =>
      eventually(async () => expect(await read(path)).toMatchObject(expected)),
    publish: async (vhost, exchange, key, payload) => {
      const { body } = await broker.api(
        'POST',
        `exchanges/${vhost}/${exchange}/publish`,
        message(key, payload),
      );
      expect(body).toEqual({ routed: true });
    },
    take: async (vhost, queue) => {
      const { body } = await broker.api('POST', `queues/${vhost}/${queue}/get`, TAKE_ALL);
      return body.map(({ payload }) => payload);
    },
    logsIn: async ({ username, password }) =>
      (await broker.apiAs(username, password)('GET', 'whoami')).status === 200,
  };
}

/** Does what the cluster operator would for the result of `provisionedCluster`. */
export async function provision(cluster, { cluster: { status, ...rabbit }, service, login }) {
  await cluster.apply([service, login, rabbit].filter(Boolean));
  await cluster.patchStatus(rabbit, status);
}
