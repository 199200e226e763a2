import { expect, it } from 'vitest';
import { SimulatedBroker } from '../src/sandbox/rabbitmq/broker.ts';
import { jsonReply, serveSimulator } from '../src/sandbox/simulator.ts';
import { kafka, scene } from './providers/instaclustr/scene.ts';
import { named, secret } from './providers/rabbitmq/manifests.ts';
import { ADDRESS, setUp } from './providers/rabbitmq/setup.ts';
import { hawser } from './support/cli.ts';

// The promises of docs/concepts/security.md that no one module keeps alone.

it("a tenant's text stays one segment of a URL path", async () => {
  const { bed, read, writes } = setUp();
  const name = '../../users/guest?x=1#';
  await bed.apply(named('Queue', 'q', { name }));
  expect(writes()).toEqual(['PUT queues/%2F/..%2F..%2Fusers%2Fguest%3Fx%3D1%23']);
  expect(read('queues').map((queue) => queue.name)).toEqual([name]);
});

it("a tenant's text adds no term or parameter to a search", async () => {
  const { bed } = scene();
  const queries = [];
  bed.intercept = (request, deliver) => {
    const query = new URL(request.path, request.origin).searchParams;
    if (query.has('search')) queries.push(...query);
    return deliver();
  };
  await bed.apply(kafka({ name: 'mine status:RUNNING&accountIds=other' }));
  expect(queries).toContainEqual(['search', 'name:mine']);
  expect(JSON.stringify(queries)).not.toMatch(/RUNNING|accountIds/);
});

it("a tenant's text cannot steer a terminal", async () => {
  const broker = await serveSimulator(new SimulatedBroker());
  const manifests = [
    secret('rabbitmq', { uri: broker.url, username: 'guest', password: 'guest' }),
    named('Queue', 'q', { name: 'a\x1b[2Jb\u202ec' }),
  ];
  const input = manifests.map((one) => JSON.stringify(one)).join('\n');
  const { code, stdout } = await hawser(['plan', '-f', '-'], { input }).finally(() => broker.close());
  expect([code, stdout]).toEqual([2, expect.stringContaining('[2J')]);
  expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
});

it.each([
  ['a long reason', jsonReply(400, { error: 'bad_request', reason: 'private '.repeat(1000) }), 1024],
  ['a page that is no reason', { status: 500, body: `<html>${'private '.repeat(1000)}</html>` }, 0],
])('of %s, little or nothing is quoted', async (_, reply, limit) => {
  const { bed, state } = setUp();
  bed.upstreams[ADDRESS] = { handle: () => reply };
  await bed.apply(named('Queue', 'q'));
  const told = state(named('Queue', 'q'));
  expect(told).toContain(String(reply.status));
  expect((told.match(/private /g) ?? []).join('').length).toBeLessThanOrEqual(limit);
});
