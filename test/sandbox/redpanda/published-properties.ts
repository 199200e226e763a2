import { readFileSync } from 'node:fs';
import { parseJson } from '../../../src/data/json.ts';
import { INT64, UINT64 } from '../../../src/sandbox/redpanda/properties.ts';
import { upstream } from '../../support/needs.ts';

const UNITS = { 'std::chrono::milliseconds': 'ms', 'std::chrono::seconds': 's' };
const MILLISECONDS = { millisecond: 1, second: 1000, minute: 60_000, week: 604_800_000 };

/** Where the documentation data is not what a broker does. */
const CORRECTIONS = {
  log_retention_ms: { type: 'integer', nullable: true, units: 'ms', range: INT64, retentionDuration: true },
  http_authentication: { choices: ['BASIC', 'OIDC'] },
  default_leaders_preference: { type: 'leaders_preference' },
  sasl_mechanisms: { default: ['SCRAM'] },
  log_cleanup_policy: { choices: undefined },
  transaction_coordinator_cleanup_policy: { choices: undefined },
};

/** Every cluster property in Redpanda's published documentation data. Use it behind `lacks('upstream')`. */
export function publishedProperties() {
  const text = readFileSync(upstream('redpanda', 'redpanda-properties-v26.2.1.json'), 'utf8');
  return Object.values(parseJson(text).properties)
    .filter((entry) => entry.config_scope === 'cluster')
    .map((entry) => ({ ...toProperty(entry), ...CORRECTIONS[entry.name] }));
}

function toProperty(entry) {
  const range = entry.type === 'integer' ? rangeOf(entry) : undefined;
  return {
    name: entry.name,
    type: entry.type,
    default: range ? integerDefault(entry, range) : (entry.default ?? null),
    nullable: entry.nullable ?? true,
    needsRestart: entry.needs_restart,
    secret: entry.is_secret,
    deprecated: entry.is_deprecated,
    units: UNITS[entry.c_type],
    aliases: entry.aliases?.filter((alias) => alias !== entry.name),
    choices: entry.enum,
    items: entry.items?.type,
    example: entry.example?.replaceAll('`', ''),
    range,
  };
}

/** The file rounds the 64-bit limits up, as a double would. */
function rangeOf({ c_type, minimum, maximum }) {
  if (maximum === undefined) return /size_t|unsigned/.test(c_type) ? UINT64 : INT64;
  const [lowest, highest] = BigInt(minimum) < 0n ? INT64 : UINT64;
  return [
    BigInt(minimum) < lowest ? lowest : BigInt(minimum),
    BigInt(maximum) > highest ? highest : BigInt(maximum),
  ];
}

/** Some are prose: `15 minutes`, `200 KiB (204800)`, `Maximum value`. */
function integerDefault(entry, [, highest]) {
  if (typeof entry.default !== 'string') return entry.default ?? null;
  if (entry.default === 'Maximum value') return highest;
  const [, count, unit] = /^(\d+) (millisecond|second|minute|week)/.exec(entry.default) ?? [];
  if (!unit) return Number(/\((\d+)\)/.exec(entry.default)?.[1] ?? 0);
  return (count * MILLISECONDS[unit]) / (UNITS[entry.c_type] === 's' ? 1000 : 1);
}
