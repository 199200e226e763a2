import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { edited, secret, stateOf } from '../providers/rabbitmq/manifests.ts';
import { eventually } from '../support/eventually.ts';
import { answersOk } from '../support/service.ts';
import { hawser } from './contenders.ts';
import { INTERVAL_SECONDS } from './endurance.ts';
import { peakMemory, progress, secondsFor } from './figures.ts';
import { against, binding, queue, range } from './load.ts';

const MIB = 2 ** 20;
const OBJECTS = 20;

const members = (count) =>
  `{${range(count)
    .map((id) => `"${id.toString(36)}_":0`)
    .join()}}`;
const withArguments = (table) =>
  `{"name":"q","type":"classic","durable":true,"auto_delete":false,"arguments":${table}}`;
const refusal = (length) => `{"error":"bad_request","reason":"${'a '.repeat(length / 2)}"}`;

/** By name: the kind that asks, the status and the body. Those just within a limit cost the most. */
const REPLIES = {
  '1.9 million members': [queue, 200, () => withArguments(members(1_900_000))],
  '500,000 members': [queue, 200, () => withArguments(members(500_000))],
  'a reason of 30 MiB': [queue, 400, () => refusal(30 * MIB)],
  'a string of 30 MiB': [queue, 200, () => withArguments(`{"a":"${'x'.repeat(30 * MIB)}"}`)],
  '19,900 members': [queue, 200, () => withArguments(members(19_900))],
  'those under a long key': [queue, 200, () => withArguments(`{"${'k'.repeat(200)}":${members(19_900)}}`)],
  'those under a huge key': [
    queue,
    200,
    () => withArguments(`{"${'k'.repeat(500_000)}":${members(19_900)}}`),
  ],
  'a reason of 1 MiB': [queue, 400, () => refusal(MIB - 100)],
  'a list of 30 MiB': [binding, 200, () => `["${'x'.repeat(30 * MIB)}"]`],
  'a list of 4 MiB': [binding, 200, () => `["€${'x'.repeat(4 * MIB - 100)}"]`],
  'a list of 99,000 shapes': [
    binding,
    200,
    () =>
      `[${range(99_000)
        .map((id) => `{"${String(id).padEnd(34, 'k')}":0}`)
        .join()}]`,
  ],
};

/** Each reply in turn goes to one process, for 20 objects at once, in four namespaces. */
export const largeReplies = (broker) =>
  against(
    broker,
    () => hawser({ intervalSeconds: INTERVAL_SECONDS }),
    async ({ cluster, service, pids }) => {
      const replies = Object.entries(REPLIES).map(([name, [kind, status, body]]) => ({
        name,
        kind,
        status,
        body: Buffer.from(body()),
      }));
      // Without a length, so that each reply has to be read to learn its size.
      const server = createServer(({ url }, response) => {
        const { status, body } = replies[url.split('/')[1]];
        // Or the check of a queue would end before it has compared anything.
        if (/whoami|vhosts/.test(url)) response.end('{"tags":["administrator"]}');
        else response.writeHead(status, { 'transfer-encoding': 'chunked' }).end(body);
      });
      await once(server.listen(0, '127.0.0.1'), 'listening');
      const health = watchHealth(`${service.url}/healthz`);
      let inStep = 0;
      try {
        for (const [index, { name, kind }] of replies.entries()) {
          const uri = `http://127.0.0.1:${server.address().port}/${index}`;
          const states = await statesUnder(cluster, uri, (id) => kind(`${index}-${id}`));
          inStep += states.filter((state) => state === 'Ready').length;
          progress(`${name} (${states[0].slice(0, 90)})`, { memory: peakMemory(pids.own) });
        }
      } finally {
        await health.stop();
        server.close();
        server.closeAllConnections();
      }
      // Metacontroller posts one for each call that fails.
      const errors = await cluster.list('v1', 'Event', undefined, { fieldSelector: 'reason=SyncError' });
      const failedCalls = errors.filter(({ message }) => /hook failed/.test(message)).length;
      return progress('large replies', {
        memory: peakMemory(pids.own),
        healthSeconds: health.slowest(),
        failedCalls,
        inStep,
      });
    },
  );

async function statesUnder(cluster, uri, make) {
  const name = `server-${uri.split('/').at(-1)}`;
  const namespaces = await Promise.all(range(4).map((id) => cluster.createNamespace(`tenant-${id}`)));
  await cluster.apply(
    namespaces.map((namespace) => secret(name, { uri, username: 'guest', password: 'guest' }, { namespace })),
  );
  const objects = range(OBJECTS).map((id) => {
    const object = edited(make(id), { rabbitmqClusterReference: { connectionSecret: { name } } });
    return { ...object, metadata: { ...object.metadata, namespace: namespaces[id % 4] } };
  });
  await Promise.all(objects.map((object) => cluster.apply(object)));
  const states = await eventually(
    async () => {
      const found = (await Promise.all(objects.map(cluster.get))).map(stateOf);
      assert(!found.some((state) => /^(Unchecked|SecretNotFound)/.test(state)), found.join());
      return found;
    },
    { every: 500, timeout: 180_000 },
  );
  const retain = { metadata: { annotations: { 'hawser.dev/deletion-policy': 'retain' } } };
  await Promise.all(
    objects.map((object) => cluster.patch(object, retain).then(() => cluster.delete(object))),
  );
  return states;
}

function watchHealth(url) {
  const [times, stop] = [[], new AbortController()];
  const watching = (async () => {
    while (!stop.signal.aborted) {
      times.push(await secondsFor(() => answersOk(url)).catch(() => Infinity));
      await sleep(100);
    }
  })();
  return { slowest: () => Math.max(...times), stop: () => (stop.abort(), watching) };
}
