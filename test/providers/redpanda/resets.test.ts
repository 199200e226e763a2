import { describe, expect, test } from 'vitest';
import { planText } from '../../../src/cli/output/plan-text.ts';
import { PROPERTIES, PROPERTIES_BEFORE_23_3 } from '../../../src/sandbox/redpanda/properties.ts';
import { MEMORY_ANNOTATION, readMemory } from '../../../src/sdk/memory.ts';
import { secretManifest } from './fixtures.ts';
import { configBed } from './setup.ts';

const put = (upsert, remove = []) => ({ upsert, remove });
const SIZE = { log_segment_size: 536870912 };

describe('a property that decides what data is kept', () => {
  const properties = [
    ...PROPERTIES,
    { name: 'transaction_coordinator_cleanup_policy', type: 'string', default: 'delete' },
    { name: 'group_offset_retention_sec', type: 'integer', default: 604800, aliases: ['offsets_ttl'] },
  ];

  test.each([
    ['log_retention_ms', -1, 'log_retention_ms'],
    ['delete_retention_ms', -1, 'log_retention_ms'],
    ['retention_bytes', 5, 'retention_bytes'],
    ['offsets_ttl', 9999999, 'group_offset_retention_sec'],
    ['log_cleanup_policy', 'compact', 'log_cleanup_policy'],
    ['transaction_coordinator_cleanup_policy', 'compact', 'transaction_coordinator_cleanup_policy'],
    ['kafka_nodelete_topics', ['orders'], 'kafka_nodelete_topics'],
  ])('%s is left in place and forgotten, with one warning', async (name, value, primary) => {
    const { bed, redpanda, apply, writes, events, condition, object } = configBed({ properties });
    await apply({ [name]: value, enable_sasl: true });
    await apply({});
    await bed.advance(300_000);
    expect([redpanda.value(name), writes().slice(1)]).toEqual([value, [put({}, ['enable_sasl'])]]);
    expect(events('LeftInPlace')).toMatchObject([
      { type: 'Warning', message: expect.stringMatching(`${primary} .*write the default out`) },
    ]);
    expect([condition().status, condition('Drifted').status]).toEqual(['True', 'False']);
    expect(Object.keys(readMemory(object()).facts)).toEqual(['cluster']);
  });

  test.each(['report', 'block'])('is left under %s too', async (policy) => {
    const { apply, writes, events } = configBed({ policy });
    await apply({ log_retention_ms: 604800000 });
    await apply({ log_retention_ms: -1 });
    await apply({});
    expect([writes(), events('LeftInPlace').length]).toEqual([[put({ log_retention_ms: -1 })], 1]);
  });

  test('a plan says that it is left', async () => {
    const { bed, apply, manifest, plan } = configBed();
    await apply({ log_retention_ms: -1 });
    bed.cluster.apply(manifest({}));
    const planned = await plan();
    expect(planned.objects).toMatchObject([{ changes: [] }]);
    expect(planText(planned)).toMatch(/leave log_retention_ms .*write the default out/);
  });

  test('is no news at its default, and goes there when that is written out', async () => {
    const { redpanda, apply, events } = configBed();
    await apply({ log_retention_ms: -1 });
    await apply({ log_retention_ms: 604800000 });
    await apply({});
    expect([redpanda.value('log_retention_ms'), events('LeftInPlace')]).toEqual([604800000, []]);
  });
});

describe('while a name is set aside', () => {
  test('nothing is reset, other edits are applied, and the reset follows once it is gone', async () => {
    const { bed, apply, writes, condition } = configBed();
    await apply({ enable_sasl: true });
    await apply({ enable_sals: true, ...SIZE });
    await bed.advance(300_000);
    expect(writes().slice(1)).toEqual([put(SIZE)]);
    expect(condition('UnknownProperties').message).toMatch(/: enable_sals\. .*: enable_sasl$/);
    await apply(SIZE);
    expect([writes().slice(2), condition('UnknownProperties')]).toEqual([
      [put({}, ['enable_sasl'])],
      undefined,
    ]);
  });

  test('mending the spelling writes nothing', async () => {
    const { apply, writes } = configBed();
    for (const name of ['enable_sasl', 'enable_sals', 'enable_sasl']) await apply({ [name]: true });
    expect(writes()).toEqual([put({ enable_sasl: true })]);
  });

  test('a name that the broker is too old for keeps the one that it replaced', async () => {
    const { redpanda, apply, condition, events } = configBed({ properties: PROPERTIES_BEFORE_23_3 });
    await apply({ delete_retention_ms: -1 });
    await apply({ log_retention_ms: -1 });
    expect([redpanda.value('delete_retention_ms'), events('LeftInPlace')]).toEqual([-1, []]);
    expect(condition('UnknownProperties').message).toMatch(/: log_retention_ms\. .*: delete_retention_ms$/);
  });
});

describe.each(['report', 'block'])('under %s', (policy) => {
  test('a value that only matched is not reset', async () => {
    const { apply, writes, condition } = configBed({ policy, values: SIZE });
    await apply(SIZE);
    await apply({});
    expect([writes(), condition().status]).toEqual([[], 'True']);
  });

  test('a name that is added after the last one was taken out is an edit', async () => {
    const { bed, apply, writes } = configBed({ policy, values: SIZE });
    await apply(SIZE);
    await apply({});
    await bed.advance();
    await apply({ enable_sasl: true });
    expect(writes()).toEqual([put({ enable_sasl: true })]);
  });

  test('a value that only matched is not reset when the policy becomes correct in the same edit', async () => {
    const { bed, apply, manifest, writes } = configBed({ policy, values: SIZE });
    await apply(SIZE);
    const emptied = manifest({});
    emptied.metadata.annotations['hawser.dev/drift-policy'] = 'correct';
    await bed.apply(emptied);
    expect(writes()).toEqual([]);
  });

  test('a value that Hawser wrote is reset', async () => {
    const { bed, apply, writes } = configBed({ policy, values: SIZE });
    await apply(SIZE);
    await apply({ log_segment_size: 1 << 30 });
    await bed.advance();
    await apply({});
    expect(writes()).toEqual([put({ log_segment_size: 1 << 30 }), put({}, ['log_segment_size'])]);
  });

  test.each(['cloud_storage_secret_key', 'cloud_storage_access_key'])(
    '%s from a Secret is reset only if Hawser sent it',
    async (name) => {
      const { bed, redpanda, apply } = configBed({ policy, values: { [name]: 'theirs' } });
      const spec = { secretProperties: { [name]: { name: 'bucket', key: 'key' } } };
      await bed.apply(secretManifest('shop', 'bucket', { key: 'theirs' }));
      await apply({}, spec);
      await apply({});
      expect(redpanda.value(name)).toBe('theirs');

      await apply({}, spec);
      await bed.apply(secretManifest('shop', 'bucket', { key: 'rotated' }));
      expect(redpanda.value(name)).toBe('rotated');
      await bed.advance();
      await apply({});
      expect(redpanda.value(name)).toBeNull();
    },
  );

  test('an edit that was refused and taken back gives no right to reset', async () => {
    const { redpanda, apply } = configBed({ policy, values: { default_topic_replications: 3 } });
    for (const count of [3, 2, 3]) await apply({ default_topic_replications: count });
    await apply({});
    expect(redpanda.value('default_topic_replications')).toBe(3);
  });

  test('nor does one that was refused while someone else changed the value', async () => {
    const { bed, redpanda, apply } = configBed({ policy, values: { default_topic_replications: 3 } });
    for (const count of [3, 2]) await apply({ default_topic_replications: count });
    redpanda.set({ default_topic_replications: 5 });
    await bed.advance();
    await apply({ default_topic_replications: 5 });
    await apply({});
    expect(redpanda.value('default_topic_replications')).toBe(5);
  });
});

test('drift that was reported is announced as corrected once the policy allows that', async () => {
  const { bed, redpanda, apply, object, events } = configBed({ policy: 'report', values: SIZE });
  await apply(SIZE);
  redpanda.set({ log_segment_size: 1 << 30 });
  await bed.advance();
  bed.cluster.patch(object(), { metadata: { annotations: { 'hawser.dev/drift-policy': 'correct' } } });
  await bed.advance();
  expect(events('DriftCorrected')).toHaveLength(1);
});

test.each([
  ['correct', [put({}, ['log_segment_size'])]],
  ['report', []],
])('a memory that does not say which names were written is taken up under %s', async (policy, resets) => {
  const { bed, manifest, object, apply, writes } = configBed({
    policy,
    values: { ...SIZE, cluster_id: 'c' },
  });
  const { uid } = bed.cluster.apply(manifest(SIZE)).metadata;
  const facts = { cluster: 'c', managed: ['log_segment_size'] };
  const annotations = { [MEMORY_ANNOTATION]: JSON.stringify({ facts, uid, version: 1 }) };
  bed.cluster.patch(object(), { metadata: { annotations } });
  await bed.advance();
  expect([readMemory(object()).facts, writes()]).toEqual([facts, []]);
  await apply({});
  expect(writes()).toEqual(resets);
});
