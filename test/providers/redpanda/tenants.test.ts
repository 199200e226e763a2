import { describe, expect, test } from 'vitest';
import { redpanda as provider } from '../../../src/providers/redpanda/index.ts';
import { RedpandaSimulator } from '../../../src/sandbox/redpanda/cluster.ts';
import { MEMORY_ANNOTATION } from '../../../src/sdk/memory.ts';
import { readSettings } from '../../../src/sdk/settings.ts';
import { conditionOf, configManifest } from './fixtures.ts';
import { bedAround } from './setup.ts';

const HOST = 'redpanda.a.svc';
const SHORT = { log_retention_ms: 1000 };
const USERS = { admin: 'the-password' };
const LOCKED = { users: USERS, values: { admin_api_require_auth: true, superusers: ['admin'] } };
const SIGNED_IN = { credentialsSecretRef: { name: 'login' } };

const core = (kind, namespace, name, rest) => ({
  apiVersion: 'v1',
  kind,
  metadata: { namespace, name },
  ...rest,
});
const service = (namespace, spec = { selector: { app: 'redpanda' } }) =>
  core('Service', namespace, 'redpanda', { spec });
const login = (namespace, password = USERS.admin) =>
  core('Secret', namespace, 'login', { stringData: { username: 'admin', password } });

function start({ host = HOST, allowed = '', ...options } = {}) {
  const config = (namespace, properties = SHORT, spec = {}, annotations = {}) =>
    configManifest(
      namespace,
      `of-${namespace}`,
      { adminUrls: [`http://${host}:9644`], properties, ...spec },
      annotations,
    );
  const io = bedAround(config('a'), [host], { settings: { 'redpanda-hosts': allowed }, ...options });
  return {
    ...io,
    config,
    reason: (namespace) => conditionOf(io.bed.cluster.get(config(namespace))).reason,
  };
}

describe('an Admin API that asks for no login', () => {
  test.each([
    'redpanda.a',
    'redpanda.a.svc',
    'redpanda-0.redpanda.a',
    'redpanda-0.redpanda.a.svc.cluster.local',
    'redpanda.a.svc.cluster.local.',
  ])("at %s is its own namespace's alone", async (host) => {
    const { bed, config, reason, requests, redpanda } = start({ host });
    await bed.apply(service('a'), service('b'), config('b'));
    expect([reason('b'), requests]).toEqual(['HostNotAllowed', []]);
    await bed.apply(config('a', { log_retention_ms: 7 }));
    expect([reason('a'), redpanda.value('log_retention_ms')]).toEqual(['InSync', 7]);
  });

  test.each([
    [HOST, {}],
    [HOST, { type: 'ExternalName', externalName: 'elsewhere', selector: { app: 'redpanda' } }],
    ['redpanda', undefined],
    ['redpanda.a.', undefined],
    ['redpanda.a.svc.example.com', undefined],
    ['redpanda.a.b.svc', undefined],
  ])('at %s is refused with the Service %j', async (host, spec) => {
    const { bed, config, reason, requests } = start({ host });
    await bed.apply(service('a', spec), config('a'));
    expect([reason('a'), requests]).toEqual(['HostNotAllowed', []]);
  });

  test('is allowed by a glob, for the namespace that it stands for', async () => {
    const { bed, config, reason } = start({ host: 'rp.a.example.com', allowed: '*.{namespace}.example.com' });
    await bed.apply(config('a'), config('b'));
    expect([reason('a'), reason('b')]).toEqual(['InSync', 'HostNotAllowed']);
  });

  test('is not opened by offering it a login', async () => {
    const { bed, config, reason, writes } = start({ users: USERS });
    await bed.apply(login('b'), config('b', SHORT, SIGNED_IN));
    expect([reason('b'), writes()]).toEqual(['HostNotAllowed', []]);
  });
});

test('an Admin API that requires a login is for whoever has one', async () => {
  const { bed, config, reason, redpanda } = start(LOCKED);
  await bed.apply(login('b'), config('b', SHORT, SIGNED_IN));
  expect([reason('b'), redpanda.value('log_retention_ms')]).toEqual(['InSync', 1000]);
});

describe('an older object of another namespace', () => {
  const remembered = {
    [MEMORY_ANNOTATION]: JSON.stringify({ version: 1, uid: 'x', facts: { cluster: `cluster-of-${HOST}` } }),
  };

  test.each([
    ['with a wrong password', {}, {}],
    ['with an edited memory', { adminUrls: ['http://nowhere:9644'] }, remembered],
    ['that also lists a cluster of its own', { adminUrls: ['http://own:9644', `http://${HOST}:9644`] }, {}],
  ])('has no say %s', async (_, spec, annotations) => {
    const { bed, config, redpanda, object, events } = start({ ...LOCKED, allowed: 'own' });
    bed.upstreams['http://own:9644'] = new RedpandaSimulator({
      hosts: ['own'],
      users: { admin: 'wrong-one' },
    });
    await bed.apply(
      login('b', 'wrong-one'),
      config('b', { enable_sasl: true }, { ...SIGNED_IN, ...spec }, annotations),
    );
    await bed.advance();
    await bed.apply(login('a'), config('a', { enable_sasl: true }, SIGNED_IN));
    expect(redpanda.value('enable_sasl')).toBe(true);
    await bed.apply(config('a', {}, SIGNED_IN));
    expect(redpanda.value('enable_sasl')).toBe(false);
    expect(JSON.stringify([object(), events()])).not.toContain('of-b');
  });

  test.each([
    ['whose login works', {}, USERS.admin],
    ['whose login worked', {}, 'wrong-one'],
    ['that has never been checked', { 'hawser.dev/paused': 'true' }, USERS.admin],
  ])('keeps its say: one %s', async (_, annotations, password) => {
    const { bed, config, reason } = start(LOCKED);
    await bed.apply(login('b'), config('b', { log_retention_ms: -1 }, SIGNED_IN, annotations));
    await bed.apply(login('b', password));
    await bed.advance();
    await bed.apply(login('a'), config('a', SHORT, SIGNED_IN));
    expect(reason('a')).toBe('NamedTwice');
  });
});

test('doctor names the objects that would stop, and the flag that keeps them', async () => {
  const { bed, config } = start();
  const glob = config('c', SHORT, { adminUrls: ['http://*:9644'] });
  for (const one of [service('a'), config('a'), config('b'), glob]) bed.cluster.apply(one);
  const examine = (flags) => bed.run(provider.examine(readSettings(provider.settings, flags)));
  const [finding, ...more] = await examine({});
  expect([finding.severity, finding.code, more]).toEqual(['problem', 'HostNotAllowed', []]);
  expect(finding.message).toContain(`: RedpandaConfig b/of-b (${HOST})`);
  expect(finding.remedy).toContain(`--redpanda-hosts=${HOST} `);
  expect(await examine({ 'redpanda-hosts': '*' })).toEqual([]);
});
