import { describe, expect, test } from 'vitest';
import { RedpandaSimulator } from '../../../src/sandbox/redpanda/cluster.ts';
import { lacks } from '../../support/needs.ts';
import { adminOf } from './admin.ts';
import { publishedProperties } from './published-properties.ts';

function start(options = {}) {
  const clock = { now: 0 };
  const cluster = new RedpandaSimulator({ now: () => clock.now, ...options });
  return { cluster, clock, admin: adminOf(cluster) };
}

describe('values', () => {
  test.each([
    ['default_topic_partitions', '+12', 12],
    ['log_segment_size', '18446744073709551615', 18446744073709551615n],
    ['segment_appender_flush_timeout_ms', -1, 18446744073709551615n],
    ['log_retention_ms', -5, 18446744073709551615n],
    ['enable_sasl', 'Yes', true],
    ['cloud_storage_region', 7, '7'],
    ['cloud_storage_region', 'null', 'null'],
    ['cloud_storage_secret_key', 'hunter2', '[secret]'],
    ['write_caching_default', true, 'true'],
    ['log_cleanup_policy', 'delete, compact', 'compact,delete'],
    ['log_compression_type', 'uncompressed', 'none'],
    ['default_leaders_preference', 'racks: a, b', 'racks:a,b'],
    ['superusers', '[a,b]', ['[a,b]']],
  ])('%s given as %s reads back as %s', (name, given, shown) => {
    const { admin } = start();
    expect(admin.put({ [name]: given }).status).toBe(200);
    expect(admin.get()[name]).toEqual(shown);
  });

  test.each([
    ['nonsense', '1', 'Unknown property'],
    ['default_topic_partitions', '1.0', 'expected type integer'],
    ['log_segment_size', '2.592e+10', "expected type integer, for example '2147483648'"],
    ['default_topic_partitions', '4294967296', "out of range: '4294967296'"],
    ['append_chunk_size', '1', 'too small, must be at least 4096'],
    ['append_chunk_size', '99999999', 'too large, must be at most 33554432'],
    ['append_chunk_size', '5000', 'not aligned, must be aligned to nearest 4096'],
    ['default_topic_replications', '2', 'value must be odd'],
    ['write_caching_default', '"maybe"', 'Must be one of true,false,disabled'],
    ['enable_sasl', '1', 'expected type boolean'],
    ['enable_sasl', 'null', 'expected type boolean'],
    ['retention_bytes', '"null"', 'expected type integer'],
    ['log_retention_ms', 'null', 'expected type integer'],
    ['kafka_nodelete_topics', '"a"', 'expected type string'],
  ])('%s given as %s fails the whole write', (name, json, reason) => {
    const { admin, cluster } = start();
    const body = `{"upsert": {"enable_rack_awareness": true, "${name}": ${json}}, "remove": []}`;
    expect(admin.call('PUT', '/v1/cluster_config', body)).toMatchObject({
      status: 400,
      body: { [name]: reason },
    });
    expect(cluster.version).toBe(1);
  });

  test('an alias can be written and asked for, but is never listed', () => {
    const { admin } = start();
    admin.put({ delete_retention_ms: 5, enable_auto_rebalance_on_node_add: true, enable_sasl: false });
    expect(admin.get('?include_defaults=false')).toEqual({
      cluster_id: 'cluster-of-redpanda-0',
      log_retention_ms: 5,
    });
    expect(admin.get('?key=delete_retention_ms')).toEqual({ delete_retention_ms: 5 });
    expect(admin.get('/schema').properties).not.toHaveProperty('enable_auto_rebalance_on_node_add');
  });
});

describe('writes', () => {
  test.each(['{', '{"upsert": {}}', '{"upsert": [], "remove": []}', '{"upsert": {}, "remove": [], "x": 1}'])(
    'the body %s is an ordinary 400',
    (body) => {
      expect(start().admin.call('PUT', '/v1/cluster_config', body).body).toMatchObject({ code: 400 });
    },
  );

  test('only a changed value or a removal raises the version', () => {
    const { admin } = start();
    const versions = [
      admin.put({ enable_sasl: 'no' }),
      admin.put({ enable_sasl: true }, [], '?dry_run=TRUE'),
      admin.put({ enable_sasl: true }),
      admin.put({}, ['retention_bytes']),
    ].map(({ body }) => body.config_version);
    expect(versions).toEqual([1, 1, 2, 3]);
  });

  test('forced values are marked until they are removed or set properly', () => {
    const { admin, cluster } = start();
    admin.put({ nonsense: 1, enable_sasl: 'perhaps', append_chunk_size: 1 }, [], '?force=1');
    expect(admin.get('/status')[0]).toMatchObject({
      unknown: ['nonsense'],
      invalid: ['enable_sasl', 'append_chunk_size'],
    });
    expect(admin.get()).toMatchObject({ enable_sasl: false, append_chunk_size: 4096 });
    expect(admin.put({}, ['nonsense']).body).toEqual({ nonsense: 'Unknown property' });
    cluster.removesUnknown = true;
    admin.put({ enable_sasl: true }, ['nonsense', 'append_chunk_size']);
    expect(admin.get('/status')[0]).toMatchObject({ unknown: [], invalid: [] });
  });

  test('removing a property at its default still asks for a restart, which only a restart clears', () => {
    const { admin, cluster } = start();
    admin.put({}, ['disable_metrics']);
    cluster.restart(1);
    expect(admin.get('/status').map(({ restart }) => restart)).toEqual([true, false, true]);
  });

  test('cloud storage and enterprise values are checked against the whole configuration', () => {
    const { admin, cluster } = start();
    expect(admin.put({ cloud_storage_enabled: true }).body).toHaveProperty('cloud_storage_enabled');
    expect(Object.keys(admin.put({ cloud_storage_enabled: true, typo: 1 }).body)).toEqual([
      'typo',
      'cloud_storage_enabled',
    ]);
    cluster.licensed = false;
    expect(admin.put({ partition_autobalancing_mode: 'continuous' }).status).toBe(400);
  });
});

describe('several nodes', () => {
  test('a lagging follower shows old values and an old status, and the leader knows it', () => {
    const { admin, cluster, clock } = start();
    const follower = adminOf(cluster.node(2));
    cluster.broker(2).lag = 1000;
    expect(follower.put({ enable_sasl: true }).status).toBe(200);
    const versions = (node) => node.get('/status').map((row) => row.config_version);
    expect([follower.get().enable_sasl, versions(follower), versions(admin)]).toEqual([
      false,
      [1, 1, 1],
      [2, 2, 1],
    ]);
    clock.now += 1000;
    expect(follower.get().enable_sasl).toBe(true);
  });

  test('without a leader only a real write fails', () => {
    const { admin, cluster } = start();
    cluster.leaderId = -1;
    expect([admin.put({ enable_sasl: false }).status, admin.put({ enable_sasl: true }).status]).toEqual([
      200, 503,
    ]);
  });

  test('a write is redirected when leadership moves, with a pause on even counts', () => {
    const { admin, cluster } = start();
    cluster.writeFaults.push({ leaderMovesTo: 1 }, { leaderMovesTo: 2 });
    expect(admin.put({ enable_sasl: true }).headers).toEqual({
      location: 'http://redpanda-1:9644/v1/cluster_config?redirect=1',
    });
    expect(admin.put({ enable_sasl: true }, [], '?redirect=1').headers).toHaveProperty('retry-after', '1');
    expect(cluster.version).toBe(1);
  });
});

describe('authentication', () => {
  const users = { root: 'right', guest: 'right' };
  const statusAs = (cluster, as, path = '') =>
    adminOf(cluster, { as }).call('GET', `/v1/cluster_config${path}`).status;

  test('wrong credentials are ignored until it is required', () => {
    const { cluster } = start({ users });
    expect(statusAs(cluster, 'root:wrong')).toBe(200);
    cluster.set({ admin_api_require_auth: true, superusers: ['root'] });
    const callers = ['root:right', 'root:wrong', 'guest:right', ''];
    expect(callers.map((as) => statusAs(cluster, as))).toEqual([200, 401, 403, 403]);
    expect(callers.map((as) => statusAs(cluster, as, '/schema'))).toEqual([200, 401, 200, 200]);
  });

  test('a password is refused once BASIC is left out, even where none is required', () => {
    const { cluster } = start({ users });
    const root = adminOf(cluster, { as: 'root:right' });
    expect(root.put({ http_authentication: ['PLAIN'] }).body).toHaveProperty('http_authentication');
    expect(root.put({ http_authentication: ['OIDC'] }).status).toBe(200);
    expect(root.get('/schema')).toEqual({ message: 'Unsupported Authorization method', code: 400 });
    expect(statusAs(cluster, '')).toBe(200);
  });

  test('only a listed user can switch it on, but can then lock itself out', () => {
    const { cluster, admin } = start({ users });
    const root = adminOf(cluster, { as: 'root:right' });
    const on = { admin_api_require_auth: true };
    expect(root.put(on).body).toEqual({ admin_api_require_auth: 'No superusers defined' });
    expect(admin.put({ ...on, superusers: ['root'] }).body.admin_api_require_auth).toMatch(/only be set by/);
    expect(root.put({ ...on, superusers: ['root'] }).status).toBe(200);
    expect(root.put({ superusers: ['guest'] }).status).toBe(200);
    expect(statusAs(cluster, 'root:right')).toBe(403);
  });
});

describe.skipIf(lacks('upstream'))('with every published property', () => {
  test('all 577 load, the deprecated ones are hidden, and each default has its type', () => {
    const properties = publishedProperties();
    const { admin } = start({ properties });
    expect(properties).toHaveLength(577);
    const shown = admin.get();
    expect(Object.keys(shown)).toHaveLength(566);
    const writable = properties.filter((each) => !each.deprecated && each.name !== 'cluster_id');
    const defaults = Object.fromEntries(writable.map((each) => [each.name, each.default]));
    expect(admin.put(defaults).body).toEqual({ config_version: 1 });
  });
});
