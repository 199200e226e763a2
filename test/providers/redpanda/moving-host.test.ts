import selfsigned from 'selfsigned';
import { describe, expect, onTestFinished, test } from 'vitest';
import { dialedTransport } from '../../../src/io/http/dialed.ts';
import { Dialer } from '../../../src/io/http/dialer.ts';
import { proxiesIn } from '../../../src/io/http/proxies.ts';
import { RedpandaSimulator } from '../../../src/sandbox/redpanda/cluster.ts';
import { startForwardProxy, startRelay, startSocksProxy } from '../../support/forward-proxy.ts';
import { onLoopback, selfSigned } from '../../support/loopback.ts';
import { configManifest, record, secretManifest } from './fixtures.ts';
import { bedAround } from './setup.ts';

const HOST = 'redpanda.test';
const STATUS = '/v1/cluster_config/status';
const server = await selfSigned(HOST);
const client = await selfsigned.generate([{ name: 'commonName', value: 'client' }], {
  keyType: 'ec',
  algorithm: 'sha256',
  extensions: [{ name: 'basicConstraints', cA: false }],
});
const SECRET = secretManifest('shop', 'login', {
  username: 'admin',
  password: 'the-password',
  'ca.crt': server.cert,
  'tls.crt': client.cert,
  'tls.key': client.private,
});

const ref = { name: 'login' };
const password = (tls) => ({
  spec: { credentialsSecretRef: ref, ...(tls && { tls: { caSecretRef: ref } }) },
  values: { admin_api_require_auth: true, superusers: ['admin'] },
  ownTls: tls,
  openTls: tls,
});
const certificate = (maxVersion) => ({
  spec: { tls: { caSecretRef: ref, clientCertSecretRef: ref } },
  ownTls: { ...server, maxVersion, ca: client.cert, requestCert: true },
  openTls: { ...server, maxVersion },
});

const loopback = (_host, _options, done) => done(null, [{ address: '127.0.0.1', family: 4 }]);

/** A name that leads to a cluster that requires the object's login, until it is moved to one that is open. */
async function start({ spec, values = {}, ownTls, openTls }, startProxy) {
  const users = { admin: 'the-password' };
  const [own, open] = [new RedpandaSimulator({ users, values }), new RedpandaSimulator({ users })];
  const { requests } = record(open);
  let movesAfter = (_request) => false;
  const handle = (request) => {
    const reply = own.handle(request);
    if (movesAfter(request)) relay.to = openPort;
    // A connection that stayed open would hide the move.
    const hangsUp = relay.to === openPort || request.path !== STATUS;
    return hangsUp ? { ...reply, headers: { ...reply.headers, connection: 'close' } } : reply;
  };
  const openPort = (await onLoopback(open, { tls: openTls })).port;
  const relay = await startRelay((await onLoopback({ handle }, { tls: ownTls })).port);

  const proxy = (await startProxy?.())?.url;
  const proxies = proxiesIn({ HTTP_PROXY: proxy, HTTPS_PROXY: proxy });
  const dialer = new Dialer({ proxies, lookup: loopback });
  onTestFinished(() => dialer.close());
  const transport = dialedTransport(dialer);

  const url = `${ownTls ? 'https' : 'http'}://${HOST}:${relay.port}`;
  const properties = { enable_sasl: true };
  const config = configManifest('shop', 'events', { adminUrls: [url], properties, ...spec });
  const { bed, condition } = bedAround(config, [HOST], { settings: { 'redpanda-hosts': '' } });
  return {
    condition,
    written: () => [own, open].map((redpanda) => redpanda.value('enable_sasl')),
    /** All that the open cluster got, but for the question whether it requires a login. */
    obeyed: () => requests.filter(({ path, headers }) => path !== STATUS || headers.authorization),
    move: () => (relay.to = openPort),
    moveAfter: (isLast) => (movesAfter = isLast),
    apply: (beforeSending = (_request) => {}) => {
      bed.intercept = (request, deliver) => {
        if (request.origin !== url) return deliver();
        beforeSending(request);
        return transport({ ...request, timeout: 30_000 });
      };
      return bed.apply(SECRET, config);
    },
  };
}

describe.each([
  ['a password over http', password()],
  ['a password over https', password(server)],
  ['a certificate over TLS 1.2', certificate('TLSv1.2')],
  ['a certificate over TLS 1.3', certificate('TLSv1.3')],
])('a host that requires %s', (_, login) => {
  describe.each([
    ['directly', undefined],
    ['through a proxy', startForwardProxy],
    ['through SOCKS', startSocksProxy],
  ])('reached %s', (_, startProxy) => {
    test('is configured', async () => {
      const { apply, condition, written } = await start(login, startProxy);
      await apply();
      expect([condition().reason, written()]).toEqual(['InSync', [true, false]]);
    });

    test('is not followed to an open cluster between two reads', async () => {
      const { apply, move, moveAfter, obeyed, written } = await start(login, startProxy);
      moveAfter(() => true);
      await apply(({ path }) => path === '/v1/node_config' && move());
      expect([obeyed(), written()]).toEqual([[], [false, false]]);
    });

    test('is not followed to an open cluster for the write', async () => {
      const { apply, moveAfter, obeyed, written } = await start(login, startProxy);
      moveAfter(({ path }) => path === '/v1/cluster_config');
      await apply();
      expect([obeyed(), written()]).toEqual([[], [false, false]]);
    });
  });
});
