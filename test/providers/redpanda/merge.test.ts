import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { describePatch, merge } from '../../../src/providers/redpanda/merge.ts';
import { parseSchema, propertiesOf } from '../../../src/providers/redpanda/schema.ts';
import { RedpandaSimulator } from '../../../src/sandbox/redpanda/cluster.ts';
import { INT64, PROPERTIES } from '../../../src/sandbox/redpanda/properties.ts';
import { adminOf } from '../../sandbox/redpanda/admin.ts';
import { publishedProperties } from '../../sandbox/redpanda/published-properties.ts';
import { lacks } from '../../support/needs.ts';
import { configurationFor, roundsFor, spellingsOf } from './spellings.ts';

const SCHEMA = parseSchema(adminOf(new RedpandaSimulator()).get('/schema'));

const mergeOf = (desired, live, lastApplied = [], invalid = [], schema = SCHEMA) =>
  merge(propertiesOf(desired), propertiesOf(live), lastApplied, invalid, schema);

const mergeWith = (admin, desired, lastApplied = []) =>
  mergeOf(desired, admin.get(), lastApplied, [], parseSchema(admin.get('/schema')));

describe('the three ways', () => {
  test.each([
    ['equal', { a: 1 }, { a: 1 }, [], [], ''],
    ['different', { a: 1 }, { a: 2 }, ['a'], [], '+a'],
    ['not live', { a: 1 }, {}, [], [], '+a'],
    ['dropped and live', {}, { a: null }, ['a'], [], '-a'],
    ['dropped and marked invalid', {}, {}, ['a'], ['a'], '-a'],
    ['dropped and gone', {}, {}, ['a'], [], ''],
    ["someone else's", {}, { a: 1 }, [], ['a'], ''],
    ["the cluster's own id", {}, { cluster_id: 'x' }, ['cluster_id'], [], ''],
    ['several, sorted', { d: 1, c: 1 }, { a: 1, b: 1 }, ['b', 'a'], [], '+c +d -a -b'],
  ])('%s', (_, desired, live, lastApplied, invalid, patch) => {
    expect(describePatch(mergeOf(desired, live, lastApplied, invalid, new Map()))).toBe(patch);
  });
});

describe('equality', () => {
  const quotas = [
    { group_name: 'a', quota: 1 },
    { group_name: 'b', quota: 2 },
  ];
  test.each([
    ['log_segment_size', '2.592e+10', 25920000000, true],
    ['log_segment_size', 536870912.0000001, 536870912, true],
    ['log_segment_size', '9007199254740993', 9007199254740993n, true],
    ['log_segment_size', '9007199254740993', 9007199254740992n, false],
    ['log_segment_size', -1, 18446744073709551615n, false],
    ['segment_appender_flush_timeout_ms', '-1', 18446744073709551615n, true],
    ['segment_appender_flush_timeout_ms', -2, 18446744073709551615n, false],
    ['log_retention_ms', -2, 18446744073709551615n, true],
    ['compaction_ctrl_p_coeff', '0.1000001', 0.1, true],
    ['compaction_ctrl_p_coeff', 0.10001, 0.1, false],
    ['enable_sasl', 'True', true, true],
    ['enable_sasl', 1, true, false],
    ['cloud_storage_region', '007', '7', false],
    ['cloud_storage_region', 'EU', 'eu', false],
    ['cloud_storage_region', 7, '7', true],
    ['write_caching_default', false, 'false', true],
    ['retention_bytes', 'null', null, true],
    ['retention_bytes', null, 0, false],
    ['cloud_storage_region', null, '', false],
    ['cloud_storage_region', null, 'null', false],
    ['kafka_mtls_principal_mapping_rules', null, [], false],
    ['kafka_nodelete_topics', '[b, a]', ['a', 'b'], true],
    ['kafka_nodelete_topics', '- a\n- 007', ['007', 'a'], true],
    ['kafka_nodelete_topics', 'a b', ['a b'], true],
    ['kafka_nodelete_topics', '[a b]', ['a', 'b'], false],
    ['kafka_nodelete_topics', ['a', 'a'], ['a'], false],
    ['kafka_nodelete_topics', '&a [*a]', ['a'], false],
    ['superusers', ['a', 'a'], ['a'], true],
    ['sasl_kerberos_principal_mapping', ['b', 'a'], ['a', 'b'], false],
    ['kafka_throughput_control', '[{client_id: x, name: a}]', [{ name: 'a', client_id: 'x' }], true],
    ['kafka_throughput_control', [{ name: 'a' }, { name: 'b' }], [{ name: 'b' }, { name: 'a' }], false],
    ['kafka_client_group_byte_rate_quota', quotas, quotas.toReversed(), true],
    ['log_cleanup_policy', 'delete, compact', 'compact,delete', true],
    ['log_cleanup_policy', 'delete', 'compact,delete', false],
    ['default_leaders_preference', 'racks:a,b', 'racks:b,a', false],
    ['not_in_the_schema', '007', 7, true],
    ['not_in_the_schema', ['1', 'b'], [1, 'b'], true],
    ['not_in_the_schema', ['b', 'a'], ['a', 'b'], false],
  ])('%s: %s against %s is %s', (name, desired, live, same) => {
    expect(mergeOf({ [name]: desired }, { [name]: live }).compared).toMatchObject([
      { outcome: same ? 'same' : 'different' },
    ]);
  });

  test.each([
    ['hunter2', '[secret]', 'unverifiable'],
    ['hunter2', null, 'different'],
    [null, '[secret]', 'different'],
    [null, null, 'same'],
    ['[secret]', null, 'unverifiable'],
  ])('a secret desired as %s that reads %s is %s', (desired, live, outcome) => {
    const { compared, upsert } = mergeOf(
      { cloud_storage_secret_key: desired },
      { cloud_storage_secret_key: live },
    );
    expect(compared).toMatchObject([{ outcome, secret: true }]);
    expect(upsert.size).toBe(outcome === 'different' ? 1 : 0);
  });
});

describe('names', () => {
  const live = { log_retention_ms: 1 };

  test('an alias is written, and removed, by its primary name, which wins over it', () => {
    expect(describePatch(mergeOf({ delete_retention_ms: 2 }, live))).toBe('+log_retention_ms');
    expect(describePatch(mergeOf({}, live, ['delete_retention_ms']))).toBe('-log_retention_ms');
    expect(describePatch(mergeOf({ log_retention_ms: 1 }, live, ['delete_retention_ms']))).toBe('');
    expect(describePatch(mergeOf({ log_retention_ms: 1, delete_retention_ms: 2 }, live))).toBe('');
    expect(describePatch(mergeOf({ delete_retention_ms: 2, log_retention_ms: 1 }, live))).toBe('');
  });

  test('unknown and deprecated names are set aside', () => {
    const merged = mergeOf({ constructor: 1, enable_auto_rebalance_on_node_add: true }, live);
    expect(merged.unknown).toEqual(['constructor', 'enable_auto_rebalance_on_node_add']);
    expect(describePatch(merged)).toBe('');
  });
});

test('values are sent in the type of the schema, and lists in the order given', () => {
  const desired = {
    enable_sasl: 'on',
    log_retention_ms: '18446744073709551615',
    log_segment_size: '18446744073709551615',
    retention_bytes: 'null',
    sasl_kerberos_principal_mapping: '[z, a]',
    write_caching_default: true,
  };
  expect(Object.fromEntries(mergeOf(desired, {}).upsert)).toEqual({
    enable_sasl: true,
    log_retention_ms: -1,
    log_segment_size: 18446744073709551615n,
    retention_bytes: null,
    sasl_kerberos_principal_mapping: ['z', 'a'],
    write_caching_default: 'true',
  });
});

describe('for any configuration', () => {
  function valuesOf(property) {
    const listed = fc.constantFrom(...spellingsOf(property));
    const [min, max] = property.range ?? INT64;
    if (property.type === 'integer' && !property.bounds) return fc.oneof(listed, fc.bigInt({ min, max }));
    if (property.type === 'number')
      return fc.oneof(listed, fc.double({ noNaN: true, noDefaultInfinity: true }));
    if (property.type === 'array' && !property.items && !property.choices)
      return fc.oneof(listed, fc.array(fc.string()));
    return property.type === 'string' && property.nullable ? fc.oneof(listed, fc.string()) : listed;
  }
  const configurations = fc.record(
    Object.fromEntries(PROPERTIES.map((each) => [each.name, valuesOf(each)])),
    {
      requiredKeys: [],
    },
  );

  test('whatever the server accepts is in sync on the next check', () => {
    fc.assert(
      fc.property(configurations, (desired) => {
        const admin = adminOf(new RedpandaSimulator());
        expect(admin.put(desired).status).toBe(200);
        expect(describePatch(mergeWith(admin, desired, Object.keys(desired)))).toBe('');
      }),
    );
  });

  test('a repair is accepted, converges in one step and touches nothing else', () => {
    fc.assert(
      fc.property(configurations, configurations, configurations, (before, lastApplied, desired) => {
        const cluster = new RedpandaSimulator({ values: before });
        const admin = adminOf(cluster);
        const untouched = PROPERTIES.map(({ name }) => name).filter(
          (name) => !(name in { ...desired, ...lastApplied }),
        );
        const others = untouched.map((name) => cluster.value(name));

        const { upsert, remove } = mergeWith(admin, desired, Object.keys(lastApplied));
        expect(admin.put(Object.fromEntries(upsert), remove).status).toBe(200);

        expect(describePatch(mergeWith(admin, desired, Object.keys(desired)))).toBe('');
        expect(remove.filter((name) => name in admin.get('?include_defaults=false'))).toEqual([]);
        expect(untouched.map((name) => cluster.value(name))).toEqual(others);
      }),
    );
  });

  test('integers that differ by one are never the same, however large', () => {
    fc.assert(
      fc.property(fc.bigInt({ min: 0n, max: 2n ** 64n - 2n }), (value) => {
        const { upsert } = mergeOf({ retention_bytes: `${value}` }, { retention_bytes: value + 1n });
        expect(BigInt(upsert.get('retention_bytes'))).toBe(value);
      }),
    );
  });
});

describe.skipIf(lacks('upstream'))('with every published property', () => {
  test('each spelling that the server accepts is in sync, and each change is seen', () => {
    const properties = publishedProperties();
    const admin = adminOf(new RedpandaSimulator({ properties }));
    for (let round = 0; round < roundsFor(properties); round++) {
      const desired = configurationFor(properties, round);
      const [before, foreseen] = [admin.get(), mergeWith(admin, desired)];
      expect(admin.put(desired).body).toEqual({ config_version: round + 2 });
      const after = admin.get();
      const merged = mergeWith(admin, desired);
      expect(describePatch(merged)).toBe('');
      expect(merged.compared).toHaveLength(566);

      const isPlain = (value) => ['boolean', 'bigint', 'string'].includes(typeof value) && value !== 'null';
      const changed = Object.keys(after).filter(
        (name) => isPlain(after[name]) && after[name] !== before[name],
      );
      expect(changed.filter((name) => !foreseen.upsert.has(name))).toEqual([]);
    }
  });
});
