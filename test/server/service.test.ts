import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { stringifyJson } from '../../src/data/json.ts';
import { mergePatch } from '../../src/sandbox/kubernetes/merge-patch.ts';
import { bearerTokens } from '../../src/server/credentials.ts';
import { bootstrap } from '../../src/server/hook-secret.ts';
import { isLoopback, startService } from '../../src/server/service.ts';
import { anOrder, aWidget, setUp } from '../engine/widgets.ts';
import { folderWith } from '../support/cli.ts';
import { eventually } from '../support/eventually.ts';
import { damage, fuzzing, JUNK } from '../support/fuzz.ts';

const SYNC = '/hooks/test.dev/widgets/sync';

async function serve(options = {}) {
  const setup = setUp();
  const { kinds, runtime, cluster, driver } = setup.bed;
  const listen = { host: '127.0.0.1', port: 0 };
  const service = await startService({ ...runtime, kinds, io: () => runtime.io, listen, ...options });
  onTestFinished(() => service.stop());
  async function post(body, { path = SYNC, headers = {} } = {}) {
    const reply = await fetch(service.url + path, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: typeof body === 'string' ? body : stringifyJson(body),
    });
    return { code: reply.status, ...(await reply.json()) };
  }
  const call = (manifest) => driver.prepare(cluster.apply(manifest));
  return { ...setup, service, post, call, request: (await call(aWidget())).body };
}

describe('a hook', () => {
  it('answers each format with the fields that it knows, and no others', async () => {
    const { post, request, call } = await serve();
    expect(Object.keys(await post(request))).toEqual(['code', 'status', 'attachments', 'resyncAfterSeconds']);
    const { path, body } = await call(anOrder());
    expect(Object.keys(await post(body, { path }))).toEqual([
      'code',
      'status',
      'children',
      'resyncAfterSeconds',
    ]);
    expect(await post({ parent: request.object }, { path: SYNC.replace('sync', 'customize') })).toEqual({
      code: 200,
      relatedResources: [{ apiVersion: 'v1', resource: 'secrets', namespace: 'default', names: ['login'] }],
    });
  });

  it.each([
    ['{"object":', 400, 'The body is not valid JSON'],
    ['[]', 400, 'The request must be object'],
    ['['.repeat(201), 400, 'limit of 200 levels'],
    [{ object: null }, 400, 'neither "parent" nor "object"'],
    [{ object: { kind: 'Order' } }, 400, 'serves only kind Widget'],
    [{ object: { metadata: { uid: null } } }, 400, "object.metadata must have required property 'uid'"],
    [
      { object: { metadata: { annotations: { a: 1 } } } },
      400,
      'object.metadata.annotations.a must be string',
    ],
    [{ finalizing: 'true' }, 400, 'finalizing must be boolean'],
    [{ finalizing: null }, 400, 'has no "finalizing"'],
    [{ controller: null }, 400, 'has no "controller"'],
  ])('refuses %j with %i and names the fault', async (fault, code, message) => {
    const { post, request, store } = await serve();
    const reply = await post(typeof fault === 'string' ? fault : mergePatch(request, fault));
    expect(reply).toEqual({ code, error: expect.stringContaining(message) });
    expect(store.reads).toBe(0);
  });

  it('refuses a composite call with no list of children, another media type and an unknown route', async () => {
    const { post, call, request } = await serve();
    const { path, body } = await call(anOrder());
    expect(await post({ ...body, children: undefined }, { path })).toMatchObject({ code: 400 });
    expect(await post(request, { headers: { 'content-type': 'text/plain' } })).toMatchObject({ code: 415 });
    expect(await post(request, { path: '/hooks/test.dev/gadgets/sync' })).toMatchObject({ code: 404 });
  });

  it('takes a body far over a megabyte', async () => {
    const { post, request } = await serve();
    expect(await post({ ...request, padding: 'x'.repeat(8 * 2 ** 20) })).toMatchObject({ code: 200 });
  });

  it('answers 200 or 400, and meets no fault of its own, whatever is put into a request', async () => {
    const { post, call, bed } = await serve();
    await bed.apply(
      aWidget({ settings: { a: 1 } }, { 'drift-policy': 'report' }),
      anOrder({ receipts: ['a'] }),
    );
    const calls = [await call(aWidget()), await call(anOrder({ receipts: ['a'] }))];
    await fc.assert(
      fc.asyncProperty(
        fc.constantFrom(...calls),
        fc.nat(),
        // The API server cannot send half of a surrogate pair, and no URL can hold one as a name.
        JUNK.filter((junk) => junk !== '\ud800'),
        async ({ path, body: { controller, ...rest } }, place, junk) => {
          // Most of the controller is never read, and would draw most of the damage.
          const mutant = { controller, ...damage(rest, place, junk) };
          expect([200, 400]).toContain((await post(mutant, { path })).code);
          expect(bed.logs.filter(({ level }) => level === 'error')).toEqual([]);
        },
      ),
      fuzzing(600),
    );
  });
});

describe('the token', () => {
  it('is needed off loopback', async () => {
    expect(['127.0.0.1', '127.8.0.1', '::1', 'localhost', '0.0.0.0', '::', 'hawser'].map(isLoopback)).toEqual(
      [true, true, true, true, false, false, false],
    );
    await expect(serve({ listen: { host: 'not-loopback.invalid', port: 0 } })).rejects.toThrow(
      'without --token-file',
    );
  });

  it('guards the hooks and not the probes, and follows its files', async () => {
    const folder = folderWith({ token: 'first\n' });
    const { post, request, store, service } = await serve({
      authorize: bearerTokens([join(folder, 'token'), join(folder, 'more')]),
    });
    const codeFor = async (token) =>
      (await post(request, { headers: { authorization: `Bearer ${token}` } })).code;
    expect([(await post(request)).code, await codeFor('second'), store.reads]).toEqual([401, 401, 0]);
    expect((await fetch(`${service.url}/readyz`)).status).toBe(200);

    writeFileSync(join(folder, 'more'), 'second');
    expect([await codeFor('first'), await codeFor('second')]).toEqual([200, 200]);
    writeFileSync(join(folder, 'token'), 'second');
    await eventually(async () => expect(await codeFor('first')).toBe(401));
  });

  it('is drawn once by replicas that start together', async () => {
    const { bed } = setUp();
    const name = { namespace: 'hawser-system', name: 'hawser-hook' };
    bed.cluster.apply({ apiVersion: 'v1', kind: 'Secret', metadata: name });
    const [one, other] = await Promise.all([1, 2].map(() => bootstrap(name, 'hawser.svc', bed.runtime.io)));
    expect(one.token).toHaveLength(43);
    expect(other).toEqual(one);
  });
});

it('metrics count calls and drift, and name no object', async () => {
  const { post, request, store, service } = await serve();
  store.widgets.set('w', { shape: 'round', settings: { a: 1 } });
  await post(request);
  const metrics = await (await fetch(`${service.url}/metrics`)).text();
  expect(metrics).toContain(
    'hawser_hook_duration_seconds_count{provider="test",kind="Widget",hook="sync"} 1',
  );
  expect(metrics).toContain('hawser_drift_total{provider="test",kind="Widget",outcome="corrected"} 1');
  expect(metrics).toMatch(/^hawser_last_hook_timestamp_seconds 1\d{9}/m);
  expect(metrics).not.toMatch(/"(one|default)"/);
});

it('a stop lets the call under way finish', async () => {
  const { post, request, bed, service } = await serve();
  let stopped;
  bed.intercept = (_, deliver) => ((stopped ??= service.stop()), deliver());
  expect(await post(request)).toMatchObject({ code: 200, status: { observedGeneration: 1 } });
  await Promise.resolve(stopped);
  await expect(post(request)).rejects.toThrow('fetch failed');
});
