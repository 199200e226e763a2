import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parseConnectTo } from '../../../src/io/http/address.ts';
import { dialedTransport } from '../../../src/io/http/dialed.ts';
import { Dialer } from '../../../src/io/http/dialer.ts';
import { proxiesIn } from '../../../src/io/http/proxies.ts';
import { RedpandaSimulator } from '../../../src/sandbox/redpanda/cluster.ts';
import { plan } from '../../commands/support.ts';
import { startForwardProxy } from '../../support/forward-proxy.ts';
import { onLoopback } from '../../support/loopback.ts';
import { lacks } from '../../support/needs.ts';
import * as make from './fixtures.ts';
import { bedAround } from './setup.ts';

const HOST = 'rp-0.rp.shop.svc.cluster.local.';
// Each has a cluster, on the same port.
const [OWN, OTHER] = ['127.0.0.2', '127.0.0.3'];
const SIZE = { log_segment_size: 536870912 };
const CLUSTER = make.clusterManifest('shop', 'rp');

const service = (...clusterIPs) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { namespace: 'shop', name: 'rp' },
  spec: { selector: { 'app.kubernetes.io/instance': 'rp' }, clusterIP: clusterIPs[0], clusterIPs },
});
const pod = (ips, { phase = 'Running', name = 'rp-0', of = CLUSTER } = {}) => ({
  ...make.podManifest(of, name),
  status: { ...make.podStatus(), phase, podIPs: ips.map((ip) => ({ ip })) },
});
const HEADLESS = [service('None'), pod([OWN])];

/** The object of each kind comes last. */
const KINDS = {
  RedpandaConfig: (port, spec) => [
    make.configManifest('shop', 'rp', { adminUrls: [`http://${HOST}:${port}`], properties: SIZE, ...spec }),
  ],
  Redpanda: (port) => [
    make.chartConfigMap('shop', 'rp', { log_segment_size: '536870912' }, { addresses: [`${HOST}:${port}`] }),
    { ...make.redpandaManifest('shop', 'rp', {}), status: make.applied() },
  ],
  Cluster: (port) => [
    make.annotationBaseline(CLUSTER, SIZE),
    {
      ...make.clusterManifest('shop', 'rp', { configuration: { adminApi: [{ port }] } }),
      status: { conditions: [make.CONFIGURED] },
    },
  ],
};

async function serveAt(address, port, redpanda) {
  const target = (await onLoopback(redpanda)).port;
  const server = createServer((socket) => {
    const onward = connect(target, '127.0.0.1');
    for (const end of [socket, onward]) end.on('error', () => [socket, onward].map((one) => one.destroy()));
    socket.pipe(onward).pipe(socket);
  });
  await once(server.listen(port, address), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

async function start(kind, objects, resolvesTo, { rule, proxy, allowed = '', spec, users, values } = {}) {
  const clusters = [OWN, OTHER].map(() => new RedpandaSimulator({ users, values: { ...SIZE, ...values } }));
  const records = clusters.map(make.record);
  const port = await serveAt(OWN, 0, clusters[0]);
  await serveAt(OTHER, port, clusters[1]);

  const dns = { addresses: resolvesTo };
  const dialer = new Dialer({
    connectTo: rule ? [parseConnectTo(rule(port))] : [],
    proxies: proxiesIn({ HTTP_PROXY: proxy }),
    lookup: (_host, _options, done) =>
      done(
        null,
        dns.addresses.map((address) => ({ address, family: 4 })),
      ),
  });
  onTestFinished(() => dialer.close());
  const transport = dialedTransport(dialer);

  const manifests = KINDS[kind](port, spec);
  const { bed, condition } = bedAround(manifests.at(-1), [HOST], { settings: { 'redpanda-hosts': allowed } });
  bed.intercept = (request, deliver) =>
    request.origin.includes(HOST) ? transport({ ...request, timeout: 30_000 }) : deliver();
  await bed.apply(...objects, ...manifests);
  /** The addresses that got a request since this was last asked. */
  const reached = () => [OWN, OTHER].filter((_, at) => records[at].requests.splice(0).length > 0);
  return { bed, condition, dns, reached, port, transport };
}

describe.skipIf(lacks('127.0.0.0/8'))('with two clusters on one port', () => {
  describe.each(Object.keys(KINDS))("a %s whose host is its namespace's", (kind) => {
    test.each([
      ['its Pod', HEADLESS, [OWN]],
      ["its Pod's address of the second family", [service('None'), pod(['fd00::2', OWN])], [OWN]],
      ['its Pod among others', HEADLESS, [OTHER, OWN]],
    ])('reaches %s', async (_, objects, resolvesTo) => {
      expect((await start(kind, objects, resolvesTo)).reached()).toEqual([OWN]);
    });

    const named = (name, namespace) => ({ name: 'x', of: { metadata: { name, namespace } } });
    test.each([
      ['no Pod of its own', HEADLESS],
      ['no Pod, while it has none', [service('None')]],
      ['a Pod that has ended', [...HEADLESS, pod([OTHER], { name: 'rp-1', phase: 'Succeeded' })]],
      ['a Pod with other labels', [...HEADLESS, pod([OTHER], named('other', 'shop'))]],
      ["another namespace's Pod", [...HEADLESS, pod([OTHER], named('rp', 'bank'))]],
    ])('does not follow the name to the address of %s', async (_, objects) => {
      const { reached, condition } = await start(kind, objects, [OTHER]);
      expect([reached(), condition().reason]).toEqual([[], 'Unreachable']);
    });

    test('leaves the old address of a restarted Pod, and waits for DNS to have the new one', async () => {
      const { bed, condition, dns, reached } = await start(kind, HEADLESS, [OWN]);
      expect(reached()).toEqual([OWN]);
      bed.cluster.setStatus(pod([]), pod([OTHER]).status);
      await bed.advance();
      expect([reached(), condition().message]).toEqual([[], expect.stringContaining('DNS has caught up')]);
      dns.addresses = [OTHER];
      await bed.advance();
      expect([reached(), condition()?.reason ?? 'InSync']).toEqual([[OTHER], 'InSync']);
    });

    test('is not left to a proxy, which would resolve the name itself', async () => {
      const { url, asked } = await startForwardProxy({ refuseWith: 403 });
      expect([(await start(kind, HEADLESS, [OWN], { proxy: url })).reached(), asked]).toEqual([[OWN], []]);
    });

    test.each([
      ['--redpanda-hosts', { allowed: '*.{namespace}.svc.cluster.local' }, [OTHER]],
      ['--connect-to with an address', { rule: () => `::${OTHER}:` }, [OTHER]],
      ['--connect-to with a name', { rule: () => '::forward.test:' }, [OTHER]],
      ['--connect-to with only a port', { rule: (port) => `:::${port}` }, []],
    ])('goes as far as %s says', async (_, options, expected) => {
      expect((await start(kind, HEADLESS, [OTHER], options)).reached()).toEqual(expected);
    });
  });

  test.each([
    [OWN, [OWN]],
    [OTHER, []],
  ])('a Service with cluster IPs, whose name leads to %s, reaches %j', async (address, expected) => {
    const { reached } = await start('RedpandaConfig', [service('fd00::2', OWN)], [address]);
    expect(reached()).toEqual(expected);
  });

  test('a Pod that is being deleted may have lost its address', async () => {
    const held = pod([OWN]);
    held.metadata.finalizers = ['example.com/held'];
    const { bed, reached } = await start('RedpandaConfig', [service('None'), held], [OWN]);
    expect(reached()).toEqual([OWN]);
    bed.cluster.delete(held);
    await bed.advance();
    expect(reached()).toEqual([]);
  });

  test("another request's connection is not used", async () => {
    const { bed, port, reached, transport } = await start('RedpandaConfig', HEADLESS, [OTHER]);
    await transport({
      origin: `http://${HOST}:${port}`,
      method: 'GET',
      path: '/',
      headers: {},
      timeout: 30_000,
    });
    expect(reached()).toEqual([OTHER]);
    await bed.advance();
    expect(reached()).toEqual([]);
  });

  test('a Service that requires a login is configured', async () => {
    const login = make.secretManifest('shop', 'login', { username: 'admin', password: 'the-password' });
    const { condition } = await start('RedpandaConfig', [...HEADLESS, login], [OWN], {
      spec: { credentialsSecretRef: { name: 'login' }, properties: { enable_sasl: true } },
      users: { admin: 'the-password' },
      values: { admin_api_require_auth: true, superusers: ['admin'] },
    });
    expect(condition().reason).toBe('InSync');
  });

  test('a plan reaches a Service of its files, which do not have its cluster IP', async () => {
    const { bed, port, reached } = await start('RedpandaConfig', [service(OWN)], [OWN]);
    reached();
    await plan(bed, [service(), ...KINDS.RedpandaConfig(port)]);
    expect(reached()).toEqual([OWN]);
  });
});
