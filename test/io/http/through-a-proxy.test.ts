import { describe, expect, it, onTestFinished } from 'vitest';
import { systemClock } from '../../../src/io/clock.ts';
import { parseConnectTo } from '../../../src/io/http/address.ts';
import { HttpClient } from '../../../src/io/http/client.ts';
import { Dialer } from '../../../src/io/http/dialer.ts';
import { proxiesIn } from '../../../src/io/http/proxies.ts';
import { undiciTransport } from '../../../src/io/http/transport.ts';
import { jsonReply } from '../../../src/sandbox/simulator.ts';
import { startForwardProxy, startSocksProxy } from '../../support/forward-proxy.ts';
import { onLoopback, selfSigned } from '../../support/loopback.ts';
import { freePort } from '../../support/process.ts';

/** As in a network where only the proxy resolves outside names. */
const unresolved = (_host, _options, done) => done(Object.assign(new Error('no'), { code: 'ENOTFOUND' }));

/** A server named `broker.test`, which answers with the path and the headers that it got. */
async function startUpstream(protocol) {
  const tls = protocol === 'https' ? await selfSigned('broker.test') : undefined;
  const server = await onLoopback(
    { handle: ({ path, headers }) => jsonReply(200, { path, ...headers }) },
    { tls },
  );
  const host = `broker.test:${server.port}`;
  return { host, port: server.port, url: `${protocol}://${host}/a/%2F`, tls: { ca: tls?.cert } };
}

function clientUnder(environment, options = {}) {
  const dialer = new Dialer({ proxies: proxiesIn(environment), lookup: unresolved, ...options });
  onTestFinished(() => dialer.close());
  const client = new HttpClient(
    undiciTransport((tls, proxy) => dialer.dispatcher(tls, proxy)),
    systemClock,
  );
  return ({ url, tls }) =>
    client
      .perform({ type: 'http-write', url, tls, timeout: 30_000 }, { provider: 'test', deadline: Infinity })
      .then(
        ({ body }) => body,
        (error) => error,
      );
}

const everything = (url) => ({ HTTPS_PROXY: url, HTTP_PROXY: url });

describe.each(['https', 'http'])('an upstream on %s', (protocol) => {
  const asked = ({ host, url }) => (protocol === 'https' ? `CONNECT ${host}` : `GET ${url}`);

  it("is reached through the proxy, and does not see the proxy's login", async () => {
    const [upstream, proxy] = [await startUpstream(protocol), await startForwardProxy({ login: 'u:p@ss' })];
    const seen = await clientUnder(everything(proxy.url.replace('//', '//u:p%40ss@')))(upstream);
    expect(seen).toMatchObject({ path: '/a/%2F', host: upstream.host });
    expect(seen).not.toHaveProperty('proxy-authorization');
    expect(proxy.asked).toEqual([asked(upstream)]);
  });

  it('is reached through a proxy that speaks TLS, once that is trusted', async () => {
    const tls = await selfSigned('127.0.0.1');
    const [upstream, proxy] = [await startUpstream(protocol), await startForwardProxy({ tls })];
    const wary = await clientUnder(everything(proxy.url))(upstream);
    expect(wary.message).toContain('its proxy has a certificate from an authority that is not trusted');
    const seen = await clientUnder(everything(proxy.url), { extraRoots: tls.cert })(upstream);
    expect([seen.host, ...proxy.asked]).toEqual([upstream.host, asked(upstream)]);
  });

  it('is reached through SOCKS', async () => {
    const [upstream, proxy] = [await startUpstream(protocol), await startSocksProxy()];
    const seen = await clientUnder(everything(proxy.url))(upstream);
    expect([seen.host, ...proxy.asked]).toEqual([upstream.host, upstream.host]);
  });

  it('is reached directly under NO_PROXY, or --connect-to', async () => {
    const [upstream, proxy] = [await startUpstream(protocol), await startForwardProxy()];
    const lookup = (_host, _options, done) => done(null, [{ address: '127.0.0.1', family: 4 }]);
    const connectTo = [parseConnectTo('broker.test::127.0.0.1:')];
    const exempt = await clientUnder({ ...everything(proxy.url), NO_PROXY: '.test' }, { lookup })(upstream);
    const detoured = await clientUnder(everything(proxy.url), { connectTo })(upstream);
    expect([exempt.host, detoured.host, ...proxy.asked]).toEqual([upstream.host, upstream.host]);
  });

  it('is reached although the local resolver never answers', async () => {
    const [upstream, proxy] = [await startUpstream(protocol), await startForwardProxy()];
    const seen = await clientUnder(everything(proxy.url), { lookup() {} })(upstream);
    expect(seen.host).toBe(upstream.host);
  });

  it.each([
    ['answered 407', async () => (await startForwardProxy({ login: 'u:p' })).url],
    ['refused the connection', async () => `http://127.0.0.1:${await freePort()}`],
  ])('whose proxy %s says so, and was sent nothing', async (fault, start) => {
    const upstream = await startUpstream(protocol);
    expect(await clientUnder(everything(await start()))(upstream)).toMatchObject({
      message: `${protocol}://${upstream.host} cannot be reached: its proxy ${fault}`,
      mayHaveActed: false,
    });
  });
});

describe('a tunnel', () => {
  it("that is refused is not taken for the upstream's answer", async () => {
    const [upstream, proxy] = [await startUpstream('https'), await startForwardProxy({ refuseWith: 404 })];
    expect((await clientUnder(everything(proxy.url))(upstream)).message).toContain('its proxy answered 404');
  });

  it.each([
    ['HTTP', startForwardProxy],
    ['SOCKS', startSocksProxy],
  ])("by %s leaves the upstream's certificate to be verified", async (_, start) => {
    const [{ url, tls }, proxy] = [await startUpstream('https'), await start()];
    const ask = clientUnder(everything(proxy.url));
    const other = url.replace('broker', 'other');
    expect((await ask({ url })).message).toContain('an authority that is not trusted');
    expect((await ask({ url: other, tls })).message).toContain('not valid for this host name');
    expect(await ask({ url: other, tls: { ...tls, servername: 'broker.test' } })).toHaveProperty('path');
    expect(await ask({ url: url.replace('.test', '.test.'), tls })).toHaveProperty('path');
  });
});
