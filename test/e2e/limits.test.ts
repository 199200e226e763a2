import { readdirSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { serve, tar } from '../io/helm/fixtures.ts';
import { folderWith, hawser, NO_CLUSTER } from '../support/cli.ts';
import { CLI } from '../support/install.ts';
import { freePort, startProcess, temporaryFolder } from '../support/process.ts';
import { answersOk } from '../support/service.ts';

// Each limit in the manual, against the built command with a small heap.

const SMALL_HEAP = { NODE_OPTIONS: '--max-old-space-size=256' };
const MIB = 2 ** 20;

const flood = () => `[${'{},'.repeat(10 * MIB)}0]`;
const nested = () => '['.repeat(31 * MIB);
/** A long string beside an integer that needs exact parsing. */
const padded = (text, length) => `{"n":9007199254740993,"padding":"${'x'.repeat(length)}",${text.slice(1)}`;

/** A reply of `first`, and then `rest` until the reader has had enough. */
const endless =
  (rest, first = '') =>
  (_, response) => {
    function* chunks() {
      yield first;
      for (;;) yield rest;
    }
    const source = Readable.from(chunks());
    source.pipe(response.on('close', () => source.destroy()));
  };

describe('the service', () => {
  let url, service, broker;
  beforeAll(async () => {
    url = `http://127.0.0.1:${await freePort()}`;
    broker = await serve();
    const args = [CLI, 'serve', '--providers', 'rabbitmq', '--listen', new URL(url).host];
    service = startProcess(process.execPath, args, { env: { ...NO_CLUSTER, ...SMALL_HEAP } });
    await service.until(() => answersOk(`${url}/readyz`));
  });
  afterAll(() => Promise.all([service.kill(), broker.close()]));

  /** A `length` announces a body that is never sent. */
  const post = (body, length = Buffer.byteLength(body)) =>
    new Promise((resolve, reject) => {
      const headers = { 'content-type': 'application/json', 'content-length': length };
      const call = request(`${url}/hooks/rabbitmq.com/queues/sync`, {
        method: 'POST',
        headers,
        agent: false,
      });
      call.on('response', (reply) =>
        resolve(json(reply).then((answer) => ({ code: reply.statusCode, ...answer }))),
      );
      call.on('error', reject).write(body);
    });

  function callFor(spec = {}) {
    const named = (name) => ({ name, namespace: 'shop', uid: name, generation: 1 });
    const data = { uri: btoa(broker.url), username: btoa('admin'), password: btoa('secret') };
    return JSON.stringify({
      controller: { metadata: { name: 'hawser-rabbitmq-queues' } },
      finalizing: false,
      object: {
        apiVersion: 'rabbitmq.com/v1beta1',
        kind: 'Queue',
        metadata: named('orders'),
        spec: { name: 'orders', rabbitmqClusterReference: { connectionSecret: { name: 'login' } }, ...spec },
        // Taking a queue over would need the API server.
        status: { conditions: [{ type: 'Drifted', status: 'False' }] },
      },
      related: {
        'Secret.v1': { login: { apiVersion: 'v1', kind: 'Secret', metadata: named('login'), data } },
      },
    });
  }
  const readiness = ({ status }) => status.conditions.find(({ type }) => type === 'Ready');

  it('refuses a body over 32 MiB before it has arrived', async () => {
    expect(await post('{', 32 * MIB + 1)).toEqual({
      code: 413,
      error: 'The body is over the limit of 32 MiB',
    });
  });

  it.each([
    ['limit of 200 levels', nested],
    ['limit of two million values', flood],
  ])('refuses a body past the %s', async (limit, body) => {
    expect(await post(body())).toEqual({ code: 400, error: expect.stringContaining(limit) });
  });

  it.each([
    ['limit of 1 MiB', () => endless(Buffer.alloc(MIB, ' '))],
    ['limit of 200 levels', () => nested().slice(0, MIB)],
    ['limit of 20,000 values', () => flood().slice(0, MIB)],
  ])('refuses a reply past the %s', async (limit, reply) => {
    broker.routes['*'] = reply();
    expect(readiness(await post(callFor())).message).toContain(limit);
  });

  it('gives up on a reply that never ends, and answers the hook', async () => {
    broker.routes['*'] = (_, response) => response.write('[');
    expect(readiness(await post(callFor())).message).toContain('did not answer in time');
  });

  it('takes a body just under 32 MiB, and a reply just under 1 MiB', async () => {
    broker.routes['*'] = padded('{"auto_delete":false}', MIB - 100);
    expect(readiness(await post(padded(callFor(), 31 * MIB))).status).toBe('True');
  });

  it('names the first few of many faults in a spec', async () => {
    const spec = Object.fromEntries(Array.from({ length: 20_000 }, (_, index) => [`k${index}`, 0]));
    const { message } = readiness(await post(callFor(spec)));
    expect(message).toMatch(/^spec.k0 is not a known field; .{1,1000}$/);
  });

  it('lists 20 differences of 256 characters, and counts the rest', async () => {
    const entries = Array.from({ length: 3000 }, (_, index) => [`k${index}`, 'x'.repeat(300)]);
    broker.routes['*'] = JSON.stringify({ auto_delete: false, arguments: Object.fromEntries(entries) });
    const { status } = await post(callFor());
    expect(status).toMatchObject({ drift: { length: 20 }, driftOmitted: 2980 });
    expect(status.drift[0].observed).toHaveLength(256);
  });
});

describe('plan', () => {
  const plan = (text, env = {}) =>
    hawser(['plan', '-f', join(folderWith({ 'a.yaml': text }), 'a.yaml')], {
      env: { ...SMALL_HEAP, ...env },
    });
  const doubling = Array.from({ length: 60 }, (_, n) => `a${n + 1}: &a${n + 1} [${n ? `*a${n},*a${n}` : 1}]`);

  it.each([
    ['limit of 32 MiB', () => Buffer.alloc(32 * MIB + 1, '#')],
    ['limit of 200 levels', () => '['.repeat(MIB)],
    ['limit of two million values', flood],
    ['limit of a million values', () => doubling.join('\n')],
  ])('refuses a file past the %s', async (limit, text) => {
    expect(await plan(text())).toMatchObject({ code: 1, stderr: expect.stringContaining(limit) });
  });

  const zeros = Buffer.alloc(MIB);
  it.each([
    ['limit of 100 MiB fetched', () => endless(zeros, tar({ 'Chart.yaml': '' }))],
    ['limit of 500 MiB unpacked', () => endless(gzipSync(zeros), gzipSync(tar({ 'Chart.yaml': '' })))],
  ])('refuses a chart source past the %s, and leaves nothing on disk', async (limit, reply) => {
    const source = await serve({ '*': reply() });
    onTestFinished(source.close);
    const chart = {
      apiVersion: 'armada.airshipit.org/v1alpha1',
      kind: 'ArmadaChart',
      metadata: { name: 'web' },
      spec: { chart_name: 'web', release: 'web', source: { type: 'tar', location: `${source.url}/web.tgz` } },
    };
    const TMPDIR = temporaryFolder('scratch');
    expect(await plan(JSON.stringify(chart), { TMPDIR })).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(limit),
    });
    expect(readdirSync(TMPDIR)).toEqual([]);
  });
});
