import { describe, expect, it, onTestFinished } from 'vitest';
import { parseConnectTo } from '../../../src/io/http/address.ts';
import { HttpClient } from '../../../src/io/http/client.ts';
import { Dialer } from '../../../src/io/http/dialer.ts';
import { undiciTransport } from '../../../src/io/http/transport.ts';
import { ManualClock } from '../../../src/sandbox/clock.ts';
import { jsonReply, serveSimulator } from '../../../src/sandbox/simulator.ts';
import { Postponed } from '../../../src/sdk/verdict.ts';
import { selfSigned } from '../../support/loopback.ts';

const never = () => new Promise(() => {});

/** A real client and a real server on loopback. */
async function connect(handle, { tls, dial = (_port) => ({}) } = {}) {
  const seen = [];
  const server = await serveSimulator(
    { handle: (request) => (seen.push(request), handle(request)) },
    { tls },
  );
  const dialer = new Dialer(dial(server.port));
  onTestFinished(() => Promise.all([dialer.close(), server.close().catch(() => {})]));
  const clock = new ManualClock();
  const client = new HttpClient(
    undiciTransport((options) => dialer.dispatcher(options)),
    clock,
  );
  const ask = (request = {}, options = {}) =>
    client.perform(
      {
        type: request.method ? 'http-write' : 'http-read',
        url: `${server.url}${request.path ?? '/'}`,
        ...request,
      },
      { provider: 'test', deadline: clock.now() + 7000, ...options },
    );
  return { ask, seen, clock, server };
}

describe('a request', () => {
  it('goes out with its path as written and its integers exact', async () => {
    const { ask, seen } = await connect(({ body }) => ({ status: 200, body }));
    const reply = await ask({ method: 'PUT', path: '/a/%2F/%2E?x=1', body: { n: 2n ** 63n - 1n } });
    expect(seen[0]).toMatchObject({ path: '/a/%2F/%2E?x=1', body: '{"n":9223372036854775807}' });
    expect(reply.body).toEqual({ n: 2n ** 63n - 1n });
  });

  it('that names the reply before gets a 304 until the body changes, and a refusal as it is', async () => {
    let [status, body] = [200, '{"queues":["a"]}'];
    const { ask } = await connect(() => ({ status, body }));
    const ifNoneMatch = (await ask({ ifNoneMatch: '' })).headers.etag;
    expect(await ask({ ifNoneMatch })).toEqual({ status: 304, headers: expect.any(Object) });
    status = 503;
    expect(await ask({ ifNoneMatch })).toMatchObject({ status: 503 });
    [status, body] = [200, '{"queues":["b"]}'];
    expect(await ask({ ifNoneMatch })).toMatchObject({ status: 200, body: { queues: ['b'] } });
  });

  it('follows no redirect, so credentials stay where they were meant to go', async () => {
    const { ask, seen } = await connect(() => ({ status: 307, headers: { location: '/elsewhere' } }));
    expect(await ask({ basicAuth: { username: 'u', password: 'p' } })).toMatchObject({ status: 307 });
    expect(seen).toHaveLength(1);
  });

  it.each([
    ['a cut connection', () => Promise.reject(new Error('crash')), 'broke off the connection'],
    ['half a body', () => ({ status: 200, body: '{"a":' }), 'sent a reply that is not valid JSON'],
    ['an endless body', () => ({ status: 200, body: ' '.repeat(33 * 2 ** 20) }), 'over the limit of 32 MiB'],
  ])('answered with %s may have acted', async (_, handle, message) => {
    const { ask } = await connect(handle);
    await expect(ask({ method: 'POST' })).rejects.toMatchObject({
      mayHaveActed: true,
      message: expect.stringContaining(message),
    });
  });

  it('that found no listener has certainly not acted', async () => {
    const { ask, server } = await connect(never);
    await server.close();
    await expect(ask({ method: 'POST' })).rejects.toMatchObject({
      mayHaveActed: false,
      message: `${server.url} refused the connection`,
    });
  });

  it('is not claimed or sent once the deadline has passed', async () => {
    const { ask, seen, clock } = await connect(never);
    const beforeSend = () => Promise.reject(new Error('claimed'));
    await expect(ask({ method: 'POST' }, { deadline: clock.now(), beforeSend })).rejects.toMatchObject({
      mayHaveActed: false,
    });
    expect(seen).toEqual([]);
  });
});

describe('TLS', () => {
  async function secure(dial) {
    const { cert, key } = await selfSigned('broker.svc');
    const rules = (port) => [parseConnectTo(`*.svc:443:127.0.0.1:${port}`)];
    const options = { tls: { cert, key }, dial: (port) => ({ connectTo: rules(port), ...dial?.(cert) }) };
    return { ...(await connect(() => jsonReply(200, {}), options)), cert };
  }

  it("checks the URL's name, not the address that --connect-to leads to", async () => {
    const { ask } = await secure((cert) => ({ extraRoots: cert }));
    expect(await ask({ url: 'https://broker.svc./' })).toMatchObject({ status: 200 });
    await expect(ask({ url: 'https://other.svc/' })).rejects.toThrow('not valid for this host name');
  });

  it("trusts one tenant's CA for that tenant alone", async () => {
    const { ask, cert } = await secure();
    expect(await ask({ url: 'https://broker.svc/', tls: { ca: cert } })).toMatchObject({ status: 200 });
    await expect(ask({ url: 'https://broker.svc/' })).rejects.toThrow('--ca-file');
  });
});

it('an upstream that keeps timing out is failed fast in the same words, until a probe gets through', async () => {
  let handle = never;
  const { ask, clock } = await connect(() => handle());
  const failure = () => ask({ timeout: 20 }).catch((error) => error);
  const [timedOut] = await Promise.all([failure(), failure(), failure()]);
  handle = () => jsonReply(200, {});
  await expect(ask()).rejects.toMatchObject({ message: timedOut.message, mayHaveActed: false });

  clock.advance(5000);
  const [probe, other] = await Promise.allSettled([ask(), ask()]);
  expect([probe.status, other.status]).toEqual(['fulfilled', 'rejected']);
  expect(await Promise.all([ask(), ask()])).toMatchObject([{ status: 200 }, { status: 200 }]);
});

it('a cached reply serves the same credentials only, until it is old or something is written', async () => {
  const { ask, seen, clock } = await connect(() => jsonReply(200, {}));
  const read = async (password, options) => {
    const before = seen.length;
    await ask({ maxAge: 1000, basicAuth: { username: 'u', password } }, options);
    return seen.length > before ? 'asked' : 'cached';
  };
  expect([await read('a'), await read('a'), await read('b'), await read('a', { fresh: true })]).toEqual([
    'asked',
    'cached',
    'asked',
    'asked',
  ]);
  await ask({ method: 'PUT' });
  expect(await read('a')).toBe('asked');
  clock.advance(1000);
  expect(await read('a')).toBe('asked');
});

it('a proof that something exists outlasts every write but a DELETE, and absence is never kept', async () => {
  const { ask, seen, clock } = await connect(({ path }) => jsonReply(path === '/gone' ? 404 : 200, {}));
  const read = async (path = '/there') => {
    const before = seen.length;
    await ask({ path, maxAge: 1000, provesExistence: true });
    return seen.length > before ? 'asked' : 'cached';
  };
  await read();
  await ask({ method: 'PUT' });
  expect(await read()).toBe('cached');
  await ask({ method: 'DELETE', sparesCache: true });
  expect(await read()).toBe('cached');
  await ask({ method: 'DELETE' });
  expect(await read()).toBe('asked');
  clock.advance(1000);
  expect([await read(), await read('/gone'), await read('/gone')]).toEqual(['asked', 'asked', 'asked']);
});

it('the cache lets go of its oldest replies when they are large', async () => {
  const { ask, seen } = await connect(() => jsonReply(200, 'x'.repeat(2 ** 20)));
  for (const path of ['/a', '/b', '/c', '/c', '/b', '/a']) await ask({ path, maxAge: 1000 });
  expect(seen.map(({ path }) => path)).toEqual(['/a', '/b', '/c', '/a']);
});

describe('a rate limit', () => {
  it('postpones what it has no room for', async () => {
    const { ask, seen } = await connect(() => jsonReply(200, {}));
    const rateLimit = { key: 'account', perSecond: 0.1, burst: 2 };
    await Promise.all([ask({ rateLimit }), ask({ rateLimit })]);
    await expect(ask({ rateLimit })).rejects.toBeInstanceOf(Postponed);
    await ask({ rateLimit: { ...rateLimit, key: 'another' } });
    expect(seen).toHaveLength(3);
  });

  it('sends nothing for as long as a 429 asks', async () => {
    const { ask, seen, clock } = await connect(() => ({ status: 429, headers: { 'retry-after': '30' } }));
    const limited = () =>
      ask({ rateLimit: { key: 'account', perSecond: 5, burst: 5 } }).catch(({ verdict }) => verdict.reason);
    await limited();
    clock.advance(29_000);
    expect([await limited(), seen.length]).toEqual(['RateLimited', 1]);
    clock.advance(1000);
    expect([await limited(), seen.length]).toEqual(['RateLimited', 2]);
  });
});
