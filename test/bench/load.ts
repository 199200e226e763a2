import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { groupBy } from '../../src/data/lists.ts';
import { conditionOf, manifest, named, secret } from '../providers/rabbitmq/manifests.ts';
import { eventually } from '../support/eventually.ts';
import { cpuOfAll, secondsFor } from './figures.ts';

export const VHOST = 'bench';
const AT_ONCE = 8;

export const range = (count, first = 0) => Array.from({ length: count }, (_, index) => first + index);
export const queue = (id) => named('Queue', `q-${id}`, { vhost: VHOST, durable: true });
export const binding = (id) =>
  manifest('Binding', `b-${id}`, {
    vhost: VHOST,
    source: 'amq.direct',
    destination: `q-${id}`,
    destinationType: 'queue',
    routingKey: String(id),
  });

export const connection = (broker) =>
  secret(
    'rabbitmq',
    { uri: broker.url, username: 'guest', password: 'guest' },
    { labels: { 'rabbitmq.com/topology-operator': 'true' } },
  );

export async function emptyVhost(broker) {
  await broker.api('DELETE', `vhosts/${VHOST}`);
  await broker.api('PUT', `vhosts/${VHOST}`, {});
}

/** Runs `measure` against a started contender that has an empty vhost and has shown that it works. */
export async function against(broker, starting, measure) {
  await emptyVhost(broker);
  const contender = await starting();
  try {
    await contender.cluster.apply(connection(broker));
    // Under an admission policy, the API server refuses a new kind until it has read its schema.
    await eventually(() => secondsToReady(contender.cluster, [queue('first')]));
    await eventually(() => assertIdle(contender));
    return await measure(contender);
  } finally {
    await contender.stop();
  }
}

/** After a start, the API server and Metacontroller have work of their own for some seconds. */
async function assertIdle({ pids }) {
  const before = cpuOfAll(pids);
  await sleep(1000);
  assert(cpuOfAll(pids) - before < 150, 'the contender is still busy');
}

export async function eachAtOnce(items, work) {
  const pending = items.values();
  await Promise.all(
    range(AT_ONCE).map(async () => {
      for (const item of pending) await work(item);
    }),
  );
}

const collectionOf = ({ apiVersion, kind }) =>
  `/apis/${apiVersion}/namespaces/default/${kind.toLowerCase().replace(/y$/, 'ie')}s`;

/** Creates the objects, in their order. */
export const secondsToReady = (cluster, objects) =>
  secondsUntilAll(
    cluster,
    objects,
    (object) => cluster.request('POST', collectionOf(object), object),
    ({ object }) => conditionOf(object, 'Ready')?.status === 'True',
  );

export const secondsToGone = (cluster, objects) =>
  secondsUntilAll(
    cluster,
    objects,
    (object) => cluster.request('DELETE', `${collectionOf(object)}/${object.metadata.name}`),
    ({ type }) => type === 'DELETED',
  );

/** Watches tell when the last is done: polling would itself be a load. */
async function secondsUntilAll(cluster, objects, send, isDone) {
  const pool = new Pool(cluster.url, { connect: { ca: cluster.ca }, bodyTimeout: 0 });

  async function watch(path, pending, version) {
    const { body } = await pool.request({
      method: 'GET',
      path: `${path}?watch=true&resourceVersion=${version}`,
      headers: { authorization: `Bearer ${cluster.token}` },
    });
    let seen = version;
    for await (const line of createInterface({ input: body }).on('error', () => {})) {
      const event = JSON.parse(line);
      if (event.type === 'ERROR') throw new Error(event.object.message);
      seen = event.object.metadata.resourceVersion;
      if (isDone(event)) pending.delete(event.object.metadata.name);
      if (pending.size === 0) return;
    }
    // The API server drops a watcher that falls behind.
    await watch(path, pending, seen);
  }

  try {
    const watches = [];
    for (const [path, ofKind] of groupBy(objects, collectionOf)) {
      const { resourceVersion } = (await cluster.request('GET', `${path}?limit=1`)).metadata;
      watches.push(() => watch(path, new Set(ofKind.map(({ metadata }) => metadata.name)), resourceVersion));
    }
    return await secondsFor(() =>
      Promise.all([...watches.map((start) => start()), eachAtOnce(objects, send)]),
    );
  } finally {
    await pool.destroy();
  }
}

/** How many of something the broker lists, such as `queues/bench`. */
export const countOnBroker = async (broker, list) =>
  (await broker.api('GET', `${list}?disable_stats=true&columns=name`)).body.length;
