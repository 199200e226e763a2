import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from 'undici';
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

/** Creates objects of one kind. A watch tells when the last is Ready: polling would itself be a load. */
export async function secondsToReady(cluster, objects) {
  const [{ apiVersion, kind }] = objects;
  const path = `/apis/${apiVersion}/namespaces/default/${kind.toLowerCase()}s`;
  const unready = new Set(objects.map(({ metadata }) => metadata.name));
  const { resourceVersion } = (await cluster.request('GET', `${path}?limit=1`)).metadata;
  const client = new Client(cluster.url, { connect: { ca: cluster.ca } });

  async function watchFrom(version) {
    const { body } = await client.request({
      method: 'GET',
      path: `${path}?watch=true&resourceVersion=${version}`,
      headers: { authorization: `Bearer ${cluster.token}` },
    });
    let seen = version;
    for await (const line of createInterface({ input: body }).on('error', () => {})) {
      const { type, object } = JSON.parse(line);
      if (type === 'ERROR') throw new Error(object.message);
      seen = object.metadata.resourceVersion;
      if (conditionOf(object, 'Ready')?.status === 'True') unready.delete(object.metadata.name);
      if (unready.size === 0) return;
    }
    // The API server drops a watcher that falls behind.
    await watchFrom(seen);
  }

  try {
    return await secondsFor(() =>
      Promise.all([
        watchFrom(resourceVersion),
        eachAtOnce(objects, (object) => cluster.request('POST', path, object)),
      ]),
    );
  } finally {
    await client.destroy();
  }
}
