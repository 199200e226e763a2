import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { NoAnswer } from '../../../src/io/http/transport.ts';
import { PROPERTIES, PROPERTIES_BEFORE_23_3 } from '../../../src/sandbox/redpanda/properties.ts';
import { conditionOf, secretManifest } from './fixtures.ts';
import { configBed } from './setup.ts';

const put = (upsert, remove = []) => ({ upsert, remove });

describe('properties', () => {
  test('those that differ go in one write, and at rest nothing is written anywhere', async () => {
    const { bed, apply, writes, events, object } = configBed();
    await apply({ enable_sasl: 'no', delete_retention_ms: '-1', retention_bytes: '18446744073709551615' });
    const version = bed.cluster.version;
    await bed.advance(300_000);
    expect(writes()).toEqual([put({ log_retention_ms: -1, retention_bytes: 18446744073709551615n })]);
    expect(events()).toMatchObject([{ message: 'Wrote +log_retention_ms +retention_bytes' }]);
    expect([bed.cluster.version, object().metadata.finalizers]).toEqual([version, undefined]);
  });

  test('one that moves to another object in the same apply is not reset in between', async () => {
    const { bed, apply, manifest, writes } = configBed();
    await apply({ enable_sasl: true });
    const before = writes().length;
    const { sleep } = bed.clock;
    bed.clock.sleep = (time) => {
      bed.cluster.apply(manifest({ enable_sasl: true }, {}, 'security'));
      return sleep(time);
    };
    await apply({});
    await bed.advance();
    expect(writes().slice(before)).toEqual([]);
  });

  test("drift is corrected, and named in the manifest's words", async () => {
    const { bed, redpanda, apply, events } = configBed();
    await apply({ delete_retention_ms: 5000 });
    redpanda.set({ log_retention_ms: -1 });
    await bed.advance();
    expect(redpanda.value('log_retention_ms')).toBe(5000);
    expect(events('Drift')).toMatchObject([
      { message: 'Corrected spec.properties.delete_retention_ms: desired 5000, observed -1' },
    ]);
  });

  test('report leaves drift, and applies edits', async () => {
    const { apply, writes, report } = configBed({ policy: 'report' });
    await apply({ retention_bytes: 1 });
    await apply({ retention_bytes: 1, enable_sasl: true });
    await apply({});
    expect(writes()).toEqual([put({ enable_sasl: true }), put({}, ['enable_sasl'])]);
    await apply({ enable_sasl: false });
    expect(report().drift).toBeUndefined();
  });

  test('block holds edits and removals while something has drifted', async () => {
    const values = { retention_bytes: 1 };
    const { redpanda, apply, writes, condition } = configBed({ policy: 'block', values });
    await apply({ retention_bytes: 1 });
    await apply({ retention_bytes: 1, enable_sasl: true });
    redpanda.set({ retention_bytes: 2 });
    await apply({ retention_bytes: 1 });
    expect([writes().slice(1), condition().reason]).toEqual([[], 'EditsBlocked']);
    await apply({ retention_bytes: 2 });
    expect(writes().slice(1)).toEqual([put({}, ['enable_sasl'])]);
  });

  test('block does not let a new name overwrite what someone else has set', async () => {
    const { apply, writes, condition } = configBed({ policy: 'block', values: { retention_bytes: 1 } });
    await apply({ enable_sasl: false });
    await apply({ enable_sasl: false, retention_bytes: 2 });
    expect([writes(), condition().reason]).toEqual([[], 'EditsBlocked']);
  });

  test('a refusal is reported for each property, until the manifest is fixed', async () => {
    const { apply, report, condition, redpanda } = configBed();
    await apply({ default_topic_replications: 2, enable_sasl: 'perhaps', retention_bytes: 1 });
    expect(report().rejected).toEqual([
      { property: 'default_topic_replications', reason: 'value must be odd' },
      { property: 'enable_sasl', reason: 'expected type boolean' },
    ]);
    expect([condition('Stalled').reason, redpanda.version]).toEqual(['Rejected', 1]);
    await apply({ retention_bytes: 1 });
    expect([report().rejected, condition().status]).toEqual([undefined, 'True']);
  });

  test.each([
    [{ retention_bytes: 18446744073709552000n }, {}, 'spec.properties.retention_bytes must be quoted'],
    [{ a: 1 }, { secretProperties: { a: { name: 's', key: 'k' } } }, 'a is in both'],
    [{}, { adminUrls: ['http://redpanda-0:port'] }, 'spec.adminUrls[0] is not a URL'],
    [{}, { tls: { serverName: 'redpanda' } }, 'every URL must be https'],
    [{}, { secretProperties: { a: { name: 's', key: 'k' } } }, 'Waiting for Secret shop/s'],
  ])('bad input %# is named, and nothing is sent', async (properties, spec, message) => {
    const { apply, condition, requests } = configBed();
    await apply(properties, spec);
    expect(condition().message).toContain(message);
    expect(requests).toEqual([]);
  });
});

test('a list written as a text past the limit is refused, and not sent as one item', async () => {
  const { apply, condition, requests } = configBed();
  await apply({ superusers: `[${'someone, '.repeat(8000)}admin]` });
  expect(condition()).toMatchObject({ reason: 'ValueTooLong', message: expect.stringContaining('64 KiB') });
  expect(requests.filter(({ method }) => method !== 'GET')).toEqual([]);
});

describe('a list given as text', () => {
  const NAME = 'kafka_nodelete_topics';

  test.each(['orders,_schemas', '[orders, _schemas', '[orders', ' [orders', '[a] b', '', ' \n'])(
    '%j stalls, and nothing is written',
    async (text) => {
      const { apply, condition, writes } = configBed();
      await apply({ [NAME]: text, enable_sasl: true });
      expect(condition('Stalled').message).toContain(`spec.properties.${NAME} takes a list`);
      expect(writes()).toEqual([]);
    },
  );

  test('one from a Secret stalls too, and is not quoted', async () => {
    const { bed, apply, condition, everythingSaid } = configBed();
    await bed.apply(secretManifest('shop', 'admins', { all: 'alice,bob' }));
    await apply({}, { secretProperties: { superusers: { name: 'admins', key: 'all' } } });
    expect(condition('Stalled').message).toContain('spec.secretProperties.superusers takes a list');
    expect(everythingSaid()).not.toContain('alice');
  });

  test.each([
    ['orders', ['orders']],
    ['[orders, _schemas]', ['orders', '_schemas']],
    ['- a,b', ['a,b']],
    ['[a b]', ['a b']],
    ['[]', []],
  ])('%j is written as %j', async (text, list) => {
    const { apply, writes } = configBed();
    await apply({ [NAME]: text });
    expect(writes()).toEqual([put({ [NAME]: list })]);
  });
});

describe.each([
  ['unsigned', false],
  ['signed', true],
])('where durations are printed %s', (_, signedDurations) => {
  test.each([
    ['log_retention_ms', 'null', PROPERTIES],
    ['log_retention_ms', null, PROPERTIES],
    ['delete_retention_ms', 'null', PROPERTIES],
    ['delete_retention_ms', 'null', PROPERTIES_BEFORE_23_3],
    ['segment_appender_flush_timeout_ms', -1, PROPERTIES],
  ])('%s: %j is -1, to write and to compare', async (name, value, properties) => {
    const { bed, redpanda, apply, writes, condition } = configBed({ properties });
    redpanda.signedDurations = signedDurations;
    await apply({ [name]: value });
    await apply({ [name]: value, enable_sasl: true });
    await bed.advance();
    expect([redpanda.value(name), condition().status]).toEqual([-1, 'True']);
    expect(writes().slice(1)).toEqual([put({ enable_sasl: true })]);
  });
});

describe('dropped names', () => {
  test('one is reset once, and then belongs to anybody', async () => {
    const { bed, redpanda, apply, writes } = configBed();
    await apply({ group_topic_partitions: 1 });
    await apply({});
    redpanda.set({ group_topic_partitions: 2 });
    await bed.advance();
    expect(writes()).toEqual([put({ group_topic_partitions: 1 }), put({}, ['group_topic_partitions'])]);
  });

  test('one at its default, cluster_id and a new name for the same property are not removed', async () => {
    const { apply, writes } = configBed({ values: { log_retention_ms: 5, cluster_id: 'ours' } });
    await apply({ disable_metrics: false, cluster_id: 'ours', delete_retention_ms: 5 });
    await apply({ log_retention_ms: 5 });
    expect(writes()).toEqual([]);
  });

  test('one at its default that a node marks invalid is removed', async () => {
    const { redpanda, apply, writes } = configBed();
    await apply({ enable_sasl: false });
    redpanda.set({ enable_sasl: 'perhaps' });
    await apply({});
    expect(writes()).toEqual([put({}, ['enable_sasl'])]);
  });

  test("one whose only write was refused is still someone else's", async () => {
    const { redpanda, apply } = configBed({ values: { default_topic_replications: 3 } });
    await apply({ default_topic_replications: 2 });
    await apply({});
    expect(redpanda.value('default_topic_replications')).toBe(3);
  });

  test('one whose write landed unheard is ours', async () => {
    const { bed, redpanda, manifest, apply } = configBed();
    redpanda.writeFaults.push('timeout-after-commit');
    await bed.sync(bed.cluster.apply(manifest({ group_topic_partitions: 1 })));
    expect(redpanda.value('group_topic_partitions')).toBe(1);
    await apply({});
    expect(redpanda.value('group_topic_partitions')).toBe(16);
  });

  test.each([
    [true, []],
    [false, ['retired']],
  ])('an unknown one, where its removal is allowed: %s', async (removesUnknown, unknown) => {
    const { bed, redpanda, apply, object, writes, condition } = configBed();
    await apply({ group_topic_partitions: 1 });
    const memory = object().metadata.annotations['state.hawser.dev/memory'].replace(
      '"managed":[',
      '$&"retired",',
    );
    bed.cluster.patch(object(), { metadata: { annotations: { 'state.hawser.dev/memory': memory } } });
    redpanda.removesUnknown = removesUnknown;
    redpanda.set({ retired: 1 });
    await apply({ group_topic_partitions: 2 });
    const count = writes().length;
    await bed.advance(300_000);
    expect([...redpanda.committed.unknown]).toEqual(unknown);
    expect([redpanda.value('group_topic_partitions'), writes().length, condition().status]).toEqual([
      2,
      count,
      'True',
    ]);
  });

  test('none is reset by a copy of the object, on another cluster, or by deleting the object', async () => {
    const { bed, redpanda, apply, manifest, object } = configBed();
    await apply({ group_topic_partitions: 1 });
    const { annotations } = object().metadata;
    await bed.delete(object());
    await bed.apply({ ...manifest({}), metadata: { ...manifest({}).metadata, annotations } });
    expect(redpanda.value('group_topic_partitions')).toBe(1);

    await apply({ group_topic_partitions: 1 });
    redpanda.set({ cluster_id: 'another' });
    await apply({});
    expect(redpanda.value('group_topic_partitions')).toBe(1);
  });

  test('of two objects with one property the older writes, and it can be handed over without a reset', async () => {
    const { bed, apply, manifest, writes } = configBed();
    await apply({ group_topic_partitions: 1 });
    await apply({ group_topic_partitions: 2 }, {}, 'younger');
    expect(conditionOf(bed.cluster.get(manifest({}, {}, 'younger'))).reason).toBe('NamedTwice');
    await apply({});
    await bed.advance();
    expect(writes()).toEqual([put({ group_topic_partitions: 1 }), put({ group_topic_partitions: 2 })]);
  });

  test('whichever request is lost, before or after it acts, an edit ends in the same state', async () => {
    await fc.assert(
      fc.asyncProperty(fc.nat(24), fc.boolean(), async (doomed, acts) => {
        const { bed, redpanda, apply, condition } = configBed();
        await apply({ group_topic_partitions: 1, enable_sasl: true });
        let count = 0;
        bed.intercept = async (_, deliver) => {
          if (count++ !== doomed) return deliver();
          if (acts) await deliver();
          throw new NoAnswer('broke off the connection');
        };
        await apply({ group_topic_partitions: 2, default_topic_partitions: 3 });
        await bed.advance();
        const values = ['group_topic_partitions', 'enable_sasl', 'default_topic_partitions'].map((name) =>
          redpanda.value(name),
        );
        expect([values, redpanda.version, condition().status]).toEqual([[2, false, 3], 3, 'True']);
      }),
      { numRuns: 50 },
    );
  });
});

describe('secrets', () => {
  const KEY = 'cloud_storage_secret_key';
  const from = (name) => ({ secretProperties: { [name]: { name: 'bucket', key: 'key' } } });
  const bucket = (key) => secretManifest('shop', 'bucket', { key });

  test('one is sent once, again when rotated or unset, reset when dropped, and never shown', async () => {
    const { bed, redpanda, apply, writes, report, everythingSaid } = configBed();
    await bed.apply(bucket('first-secret'));
    await apply({}, from(KEY));
    await bed.advance(300_000);
    expect(report().unverifiableProperties).toEqual([KEY]);
    await bed.apply(bucket('second-secret'));
    redpanda.set({}, [KEY]);
    await bed.advance();
    expect(everythingSaid()).not.toMatch(/first-secret|second-secret/);
    await apply({});
    const sent = ['first-secret', 'second-secret', 'second-secret'].map((value) => put({ [KEY]: value }));
    expect(writes()).toEqual([...sent, put({}, [KEY])]);
  });

  test('a stale snapshot does not send a value that was rotated away', async () => {
    const { bed, redpanda, manifest } = configBed();
    bed.cluster.apply(bucket('first-secret'));
    const stale = await bed.driver.prepare(bed.cluster.apply(manifest({}, from(KEY))));
    bed.cluster.apply(bucket('second-secret'));
    await bed.driver.send(stale);
    expect(redpanda.value(KEY)).toBeNull();
  });

  test('report sends none that was there before, until it is rotated', async () => {
    const { bed, redpanda, apply, condition } = configBed({ policy: 'report', values: { [KEY]: 'theirs' } });
    await bed.apply(bucket('first-secret'));
    await apply({}, from(KEY));
    await bed.advance();
    expect([redpanda.value(KEY), condition('Drifted').status]).toEqual(['theirs', 'False']);
    await bed.apply(bucket('second-secret'));
    expect(redpanda.value(KEY)).toBe('second-secret');
  });

  test('the mask is never sent', async () => {
    const { apply, writes, report } = configBed({ values: { [KEY]: 'theirs' } });
    await apply({ [KEY]: '[secret]' });
    await apply({ [KEY]: '[secret]', enable_sasl: false });
    expect(report().unverifiableProperties).toEqual([KEY]);
    await apply({});
    expect(writes()).toEqual([]);
  });

  test('one written in the manifest is sent, and not shown', async () => {
    const { redpanda, apply, everythingSaid } = configBed();
    await apply({ [KEY]: 'first-secret' });
    await apply({ [KEY]: 'second-secret' });
    expect(redpanda.value(KEY)).toBe('second-secret');
    expect(everythingSaid()).not.toMatch(/first-secret|second-secret/);
  });

  test('a plain property from a Secret is compared, and shown neither as drift nor when it is dropped', async () => {
    const name = 'cloud_storage_access_key';
    const { bed, redpanda, apply, report, everythingSaid } = configBed({
      policy: 'block',
      values: { [name]: 'key-id' },
    });
    await bed.apply(bucket('key-id'));
    await apply({ enable_sasl: false }, from(name));
    redpanda.set({ [name]: 'their-id', enable_sasl: true });
    await bed.advance();
    expect(report().drift).toContainEqual({ path: `spec.secretProperties.${name}` });
    await apply({ enable_sasl: false });
    expect(everythingSaid()).not.toMatch(/key-id|their-id/);
  });

  test('a refusal does not quote one', async () => {
    const { bed, apply, report } = configBed();
    await bed.apply(bucket('+0099999'));
    await apply({}, from('default_topic_replications'));
    expect(report().rejected).toEqual([
      { property: 'default_topic_replications', reason: "out of range: '[secret]'" },
    ]);
  });

  test("refusals are few and short, and quote none under another property's name", async () => {
    const { bed, apply, report, everythingSaid } = configBed();
    const reasons = Array.from({ length: 100 }, (_, index) => [`name_${index}`, 'bucket-key '.repeat(500)]);
    const body = JSON.stringify(Object.fromEntries(reasons));
    bed.intercept = async (request, deliver) =>
      request.method === 'PUT'
        ? { status: 400, headers: { 'content-type': 'application/json' }, body }
        : deliver();
    await bed.apply(bucket('bucket-key'));
    await apply({}, from('cloud_storage_secret_key'));
    expect(report().rejected.map(({ reason }) => reason.length)).toEqual(Array(20).fill(256));
    expect(everythingSaid()).not.toContain('bucket-key');
  });
});

describe('locking out', () => {
  const secured = { admin_api_require_auth: true, superusers: ['root', 'other'] };
  const asRoot = { credentialsSecretRef: { name: 'root' } };
  async function start(values) {
    const io = configBed({ values, users: { root: 'root-password' } });
    await io.bed.apply(secretManifest('shop', 'root', { username: 'root', password: 'root-password' }));
    return io;
  }

  test.each([
    ['a list without the caller', secured, { ...secured, superusers: ['other'] }, asRoot],
    ['leaving BASIC out', secured, { ...secured, http_authentication: ['OIDC'] }, asRoot],
    ['leaving BASIC out where no login is required', {}, { http_authentication: '[OIDC]' }, asRoot],
    ['leaving no mechanism', {}, { http_authentication: [] }, asRoot],
    ['dropping the list', secured, { admin_api_require_auth: true }, asRoot],
    ['switching it on without credentials', { superusers: ['root', 'other'] }, secured, {}],
  ])('%s is refused', async (_, values, properties, spec) => {
    const { apply, writes, condition } = await start(values);
    await apply(values, spec);
    await apply(properties, spec);
    expect([writes(), condition('Stalled').reason]).toEqual([[], 'WouldLockOut']);
  });

  test.each([
    ['switching it on with the caller listed', {}, secured],
    ['adding OIDC', secured, { http_authentication: ['BASIC', 'OIDC'] }],
    ['dropping others', secured, { superusers: ['root'] }],
    [
      'dropping the caller while switching it off',
      secured,
      { admin_api_require_auth: false, superusers: [] },
    ],
  ])('%s is written', async (_, values, properties) => {
    const { apply, writes, condition } = await start(values);
    await apply(properties, asRoot);
    expect([writes(), condition().status]).toEqual([[put(properties)], 'True']);
  });

  test('an object without credentials may leave BASIC out, and one with them is then told why it fails', async () => {
    const { redpanda, apply, condition } = await start({});
    const properties = { http_authentication: ['OIDC'] };
    await apply(properties);
    expect([redpanda.value('http_authentication'), condition().status]).toEqual([['OIDC'], 'True']);
    await apply(properties, asRoot);
    expect(condition()).toMatchObject({ reason: 'Unauthorized', message: expect.stringContaining('BASIC') });
  });
});
