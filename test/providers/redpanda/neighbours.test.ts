import { expect, test } from 'vitest';
import { RedpandaSimulator } from '../../../src/sandbox/redpanda/cluster.ts';
import { MEMORY_ANNOTATION } from '../../../src/sdk/memory.ts';
import { conditionOf } from './fixtures.ts';
import { ADMIN_URLS, configBed } from './setup.ts';

const [FIRST, SECOND] = ADMIN_URLS;
const LONG_FORM = 'http://redpanda-0.shop.svc.cluster.local:9644';

/** The older object is `events`, at the first broker. */
async function start(properties, options = {}) {
  const io = configBed(options);
  const { bed, redpanda, apply, manifest } = io;
  bed.upstreams[LONG_FORM] = redpanda;
  const older = (values) => apply(values, { adminUrls: [FIRST] });
  await older(properties);
  async function younger(values, url) {
    await apply(values, { adminUrls: [url] }, 'younger');
    await bed.advance(300_000);
    return conditionOf(bed.cluster.get(manifest({}, {}, 'younger')));
  }
  return { ...io, older, younger };
}

test.each([
  ['its alias', 'delete_retention_ms', FIRST],
  ['another broker', 'log_retention_ms', SECOND],
  ['another form of the host name', 'log_retention_ms', LONG_FORM],
  ['its alias and another broker', 'delete_retention_ms', SECOND],
])('a younger object that names a property by %s never writes', async (_, name, url) => {
  const { younger, writes, condition } = await start({ log_retention_ms: -1 });
  expect((await younger({ [name]: 3600000 }, url)).reason).toBe('NamedTwice');
  expect([writes(), condition().status]).toEqual([
    [{ upsert: { log_retention_ms: -1 }, remove: [] }],
    'True',
  ]);
});

test('a plan foresees that', async () => {
  const { bed, manifest, plan } = await start({ log_retention_ms: -1 });
  bed.cluster.apply(manifest({ delete_retention_ms: 3600000 }, { adminUrls: [SECOND] }, 'younger'));
  expect((await plan()).objects).toMatchObject([{ action: 'none' }, { reason: 'NamedTwice', steps: [] }]);
});

test('objects at different brokers may split the properties', async () => {
  const { younger, redpanda } = await start({ log_retention_ms: -1 });
  expect([(await younger({ enable_sasl: true }, SECOND)).status, redpanda.value('enable_sasl')]).toEqual([
    'True',
    true,
  ]);
});

test('a name that an object at another broker lists is not reset', async () => {
  const { older, younger, writes } = await start({ enable_sasl: true });
  await younger({ enable_sasl: true }, SECOND);
  await older({});
  expect(writes()).toHaveLength(1);
});

test.each([
  ['different ids', {}],
  ['no id yet', { cluster_id: null }],
])('clusters with %s are not taken for one', async (_, values) => {
  const { bed, younger } = await start({ enable_sasl: true }, { values });
  const other = new RedpandaSimulator({ hosts: ['other'], values });
  bed.upstreams['http://other:9644'] = other;
  await younger({ enable_sasl: true }, 'http://other:9644');
  expect(other.value('enable_sasl')).toBe(true);
});

test.each([
  ['no spec', (other) => delete other.spec],
  ['a damaged memory', (other) => (other.metadata.annotations[MEMORY_ANNOTATION] = '{')],
])('an object with %s holds up no other', async (_, spoil) => {
  const { bed, redpanda, manifest, apply } = configBed();
  const other = manifest({}, { adminUrls: ['http://other:9644'] }, 'another');
  spoil(other);
  await bed.apply(other);
  await apply({ enable_sasl: true });
  await apply({ disable_metrics: true });
  expect([redpanda.value('enable_sasl'), redpanda.value('disable_metrics')]).toEqual([false, true]);
});
