import { describe, expect, it } from 'vitest';
import { runScript } from '../../../src/engine/run-script.ts';
import { createIo } from '../../../src/io/io.ts';
import { jsonReply } from '../../../src/sandbox/simulator.ts';
import { get, ifApplied, list } from '../../../src/sdk/kube/client.ts';
import { CRDS, SECRETS } from '../../../src/sdk/kube/objects.ts';

const QUEUES = { apiVersion: 'rabbitmq.com/v1beta1', kind: 'Queue', plural: 'queues' };

const ask = (script, answer) =>
  runScript(script, createIo({ apiServer: async (request) => ({ headers: {}, ...answer(request) }) }));

describe('a 404', () => {
  const notFound = (body) => () => ({ status: 404, body });

  it.each([
    [SECRETS, '{"kind":"Status","code":404}'],
    [QUEUES, '404 page not found\n'],
  ])('from the API server means that there are no $plural', async (resource, body) => {
    expect(await ask(get(resource, 'shop', 'a'), notFound(body))).toBeUndefined();
    expect(await ask(list(resource), notFound(body))).toEqual([]);
  });

  it.each([
    [QUEUES, '<html>Not found</html>'],
    [QUEUES, 'default backend - 404'],
    [QUEUES, '{"message":"no route"}'],
    [QUEUES, ''],
    [SECRETS, '404 page not found\n'],
    [CRDS, '404 page not found\n'],
  ])('from a proxy says nothing of $plural: case %#', async (resource, body) => {
    await expect(ask(get(resource, 'shop', 'a'), notFound(body))).rejects.toThrow(
      "not in the API server's words",
    );
    await expect(ask(list(resource), notFound(body))).rejects.toThrow("not in the API server's words");
  });
});

describe('a long list', () => {
  const paged =
    (failsAt) =>
    ({ path }) => {
      const query = new URL(path, 'http://kubernetes').searchParams;
      const [from, limit] = [Number(query.get('continue')), Number(query.get('limit'))];
      if (from === failsAt) return jsonReply(410, { kind: 'Status', message: 'expired' });
      const items = Array.from({ length: Math.min(limit, 1200 - from) }, (_, at) => ({ spec: from + at }));
      return jsonReply(200, { items, metadata: { continue: from + limit < 1200 ? `${from + limit}` : '' } });
    };

  it('is read page by page', async () => {
    expect((await ask(list(QUEUES), paged())).map(({ spec }) => spec)).toEqual([...Array(1200).keys()]);
  });

  it('fails as a whole when one page does', async () => {
    await expect(ask(list(QUEUES), paged(500))).rejects.toThrow('answered 410');
  });
});

it('a dry run that fails is not taken for one that was refused', async () => {
  const tryOut = (status) =>
    ask(ifApplied(QUEUES, { metadata: { name: 'a' } }, { manager: 'helm' }), () => jsonReply(status, {}));
  expect(await tryOut(422)).toBeUndefined();
  await expect(tryOut(503)).rejects.toThrow('answered 503');
  await expect(tryOut(429)).rejects.toThrow('answered 429');
});
