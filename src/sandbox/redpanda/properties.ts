import type { Json } from '../../data/json.ts';

/** What a broker knows of one cluster property. */
export interface Property {
  name: string;
  /** A JSON type, or a custom name whose values are strings. */
  type: string;
  default: Json;
  nullable?: boolean;
  needsRestart?: boolean;
  secret?: boolean;
  /** Accepted, and then invisible. */
  deprecated?: boolean;
  units?: 'ms' | 's';
  /** Holds any negative value as null, prints that as -1, and cannot parse null. */
  retentionDuration?: boolean;
  aliases?: string[];
  /** The values that a string, or each item of a list, may have. */
  choices?: string[];
  /** The type of an array's items; `string` by default. */
  items?: string;
  example?: string;
  /** What the integer's C type holds; 64 signed bits by default. */
  range?: readonly [bigint, bigint];
  bounds?: { min?: bigint; max?: bigint; align?: bigint; odd?: boolean };
  /** The values that need a licence. */
  enterprise?: Json[];
}

export const INT64 = [-(2n ** 63n), 2n ** 63n - 1n] as const;
export const UINT64 = [0n, 2n ** 64n - 1n] as const;
const INT32 = [-(2n ** 31n), 2n ** 31n - 1n] as const;
const INT16 = [-32768n, 32767n] as const;

type Details = Partial<Property>;

const property = (name: string, type: string, initial: Json, details: Details = {}): Property => ({
  name,
  type,
  default: initial,
  nullable: initial === null,
  ...details,
});

const storage = (name: string, details: Details = {}): Property =>
  property(`cloud_storage_${name}`, 'string', null, { needsRestart: true, ...details });

/** A sample with at least one property of each behaviour. A real broker has several hundred. */
export const PROPERTIES: Property[] = [
  property('admin_api_require_auth', 'boolean', false),
  property('append_chunk_size', 'integer', 16384, {
    needsRestart: true,
    range: UINT64,
    bounds: { min: 4096n, max: 33554432n, align: 4096n },
  }),
  property('auto_create_topics_enabled', 'boolean', false),
  storage('access_key'),
  storage('azure_container'),
  storage('azure_shared_key', { secret: true, needsRestart: false }),
  storage('azure_storage_account'),
  storage('bucket'),
  property('cloud_storage_enabled', 'boolean', false, { needsRestart: true, enterprise: [true] }),
  storage('region'),
  storage('secret_key', { secret: true }),
  property('cloud_storage_segment_max_upload_interval_sec', 'integer', 3600, { nullable: true, units: 's' }),
  property('cluster_id', 'string', null),
  property('compaction_ctrl_p_coeff', 'number', -12.5, { needsRestart: true }),
  property('default_leaders_preference', 'leaders_preference', 'none'),
  property('default_topic_partitions', 'integer', 1, { range: INT32 }),
  property('default_topic_replications', 'integer', 1, { range: INT16, bounds: { min: 1n, odd: true } }),
  property('disable_metrics', 'boolean', false, { needsRestart: true }),
  property('enable_auto_rebalance_on_node_add', 'boolean', false, { deprecated: true }),
  property('enable_idempotence', 'boolean', true, { needsRestart: true }),
  property('enable_rack_awareness', 'boolean', false),
  property('enable_sasl', 'boolean', false),
  property('group_topic_partitions', 'integer', 16, { range: INT32 }),
  property('http_authentication', 'array', ['BASIC'], { choices: ['BASIC', 'OIDC'] }),
  property('kafka_client_group_byte_rate_quota', 'array', [], { items: 'config::client_group_quota' }),
  property('kafka_enable_authorization', 'boolean', null),
  property('kafka_mtls_principal_mapping_rules', 'array', null),
  property('kafka_nodelete_topics', 'array', ['_redpanda.audit_log', '__consumer_offsets', '_schemas']),
  property('kafka_throughput_control', 'array', [], { items: 'throughput_control_group' }),
  property('log_cleanup_policy', 'string', 'delete'),
  property('log_compression_type', 'string', 'producer', {
    choices: ['none', 'gzip', 'snappy', 'lz4', 'zstd', 'producer'],
  }),
  property('log_retention_ms', 'integer', 604800000, {
    nullable: true,
    units: 'ms',
    retentionDuration: true,
    aliases: ['delete_retention_ms'],
  }),
  property('log_segment_size', 'integer', 134217728, {
    range: UINT64,
    bounds: { min: 1048576n },
    example: '2147483648',
  }),
  property('partition_autobalancing_mode', 'partition_autobalancing_mode', 'node_add', {
    choices: ['off', 'node_add', 'continuous'],
    enterprise: ['continuous'],
  }),
  property('retention_bytes', 'integer', null, { range: UINT64 }),
  property('sasl_kerberos_principal_mapping', 'array', ['DEFAULT']),
  property('segment_appender_flush_timeout_ms', 'integer', 1000, { units: 'ms' }),
  property('superusers', 'array', []),
  property('write_caching_default', 'string', 'false', { choices: ['true', 'false', 'disabled'] }),
];

/** Before v23.3, retention had only the name that is now its alias. */
export const PROPERTIES_BEFORE_23_3: Property[] = PROPERTIES.map((each) =>
  each.retentionDuration ? { ...each, name: 'delete_retention_ms', aliases: undefined } : each,
);

/** Finds a property by its name or an alias. */
export function indexProperties(properties: Property[]): ReadonlyMap<string, Property> {
  return new Map(
    properties.flatMap((each) => [each.name, ...(each.aliases ?? [])].map((name) => [name, each] as const)),
  );
}

/** The entry that `GET /v1/cluster_config/schema` gives. */
export function describeProperty(each: Property): Json {
  return {
    type: each.type,
    description: `The simulated ${each.name}.`,
    nullable: each.nullable ?? false,
    needs_restart: each.needsRestart ?? false,
    is_secret: each.secret ?? false,
    visibility: 'user',
    units: each.units,
    example: each.example,
    enum_values: each.type === 'array' ? undefined : each.choices,
    items: each.type === 'array' ? { type: each.items ?? 'string' } : undefined,
    aliases: each.aliases,
  };
}
