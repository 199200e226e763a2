import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { systemClock } from '../../../src/io/clock.ts';
import { HttpClient } from '../../../src/io/http/client.ts';
import { dialedTransport } from '../../../src/io/http/dialed.ts';
import { Dialer } from '../../../src/io/http/dialer.ts';
import { proxiesIn } from '../../../src/io/http/proxies.ts';
import { startForwardProxy, startSocksProxy } from '../../support/forward-proxy.ts';
import { onLoopback, selfSigned } from '../../support/loopback.ts';

const HOST = 'broker.test';
const identity = await selfSigned(HOST);
const loopback = (_host, _options, done) => done(null, [{ address: '127.0.0.1', family: 4 }]);

/** Writes to a server that answers a request without a login as `toStranger` does. */
async function write(toStranger, { tls, proxy = '', ca = identity.cert } = {}) {
  const seen = [];
  const handle = ({ method, path, headers, body }) => {
    seen.push([method, path, body].join(' ').trim());
    return headers.authorization ? { status: 204 } : toStranger();
  };
  const origin = `${tls ? 'https' : 'http'}://${HOST}:${(await onLoopback({ handle }, { tls })).port}`;
  const proxies = proxiesIn({ HTTP_PROXY: proxy, HTTPS_PROXY: proxy });
  const dialer = new Dialer({ proxies, lookup: loopback });
  onTestFinished(() => dialer.close());
  const request = {
    type: 'http-write',
    method: 'PUT',
    url: `${origin}/base/thing`,
    loginRequiredAt: `${origin}/base/status`,
    basicAuth: { username: 'u', password: 'p' },
    body: 1,
    tls: { ca },
    timeout: 30_000,
  };
  const outcome = await new HttpClient(dialedTransport(dialer), systemClock)
    .perform(request, { provider: 'test', deadline: Infinity })
    .catch((error) => error);
  return { outcome, seen };
}

const refusing = () => ({ status: 403 });
const unsent = (words) => ({ message: expect.stringContaining(words), mayHaveActed: false });

describe.each([
  ['directly', () => ({ url: '' })],
  ['through a proxy', startForwardProxy],
  ['through SOCKS', startSocksProxy],
])('a request that requires a login, sent %s,', (_, startProxy) => {
  it.each([401, 403])('follows a %i', async (status) => {
    const { outcome, seen } = await write(() => ({ status }), { proxy: (await startProxy()).url });
    expect([outcome.status, ...seen]).toEqual([204, 'GET /base/status', 'PUT /base/thing 1']);
  });

  it.each([
    ['lets a stranger in', () => ({ status: 200 }), 'did not refuse a request without a login'],
    ['is not ready', () => ({ status: 503 }), 'did not refuse a request without a login'],
    [
      'hangs up as it refuses',
      () => ({ status: 403, headers: { connection: 'close' } }),
      'closed the connection',
    ],
    ['crashes', () => Promise.reject(new Error('crash')), 'broke off the connection'],
  ])('is kept from a server that %s', async (_, toStranger, words) => {
    const { outcome, seen } = await write(toStranger, { proxy: (await startProxy()).url });
    expect(outcome).toMatchObject(unsent(words));
    expect(seen).toEqual(['GET /base/status']);
  });

  it('is kept from a server that asks for a certificate, and does without', async () => {
    const tls = { ...identity, requestCert: true, rejectUnauthorized: false };
    const { outcome } = await write(() => ({ status: 200 }), { tls, proxy: (await startProxy()).url });
    expect(outcome).toMatchObject(unsent('did not refuse'));
  });

  it('is kept from a server that is not trusted', async () => {
    const { outcome } = await write(refusing, { tls: identity, ca: '', proxy: (await startProxy()).url });
    expect(outcome).toMatchObject(unsent('an authority that is not trusted'));
  });
});

it('a proxy that refuses the tunnel is not handed the request instead', async () => {
  const { url, asked } = await startForwardProxy({ refuseWith: 403 });
  expect((await write(refusing, { proxy: url })).outcome).toMatchObject(unsent('its proxy answered 403'));
  expect(asked).toEqual([expect.stringMatching(/^CONNECT /)]);
});

describe('a wrong address', () => {
  function ask(origin, lookup) {
    const dialer = new Dialer({ lookup });
    onTestFinished(() => dialer.close());
    return dialedTransport(dialer)({ origin, method: 'GET', path: '/', headers: {}, timeout: 30_000 });
  }
  const unknown = (_host, _options, done) => done(Object.assign(new Error('no'), { code: 'ENOTFOUND' }));

  it.each([
    ['http://rabbitmq:15672', /does not resolve.*rabbitmq\.NAMESPACE\.svc/],
    ['http://rabbitmq.shop.svc:15672', /does not resolve$/],
  ])('such as %s is told its namespace if it lacks one', async (origin, message) => {
    await expect(ask(origin, unknown)).rejects.toThrow(message);
  });

  it('whose port speaks another protocol is told so', async () => {
    const server = createServer((socket) => socket.once('data', () => socket.end('AMQP\0\0\t\x01')));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    await expect(ask(`http://127.0.0.1:${server.address().port}`)).rejects.toThrow('does not speak HTTP');
  });
});
