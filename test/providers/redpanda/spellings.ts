import { stringifyJson } from '../../../src/data/json.ts';
import { INT64 } from '../../../src/sandbox/redpanda/properties.ts';

const cases = (word) => [word, word.toUpperCase(), word[0].toUpperCase() + word.slice(1)];
const BOOLEANS = [true, false, ...['true', 'false', 'yes', 'no', 'on', 'off', 'y', 'n'].flatMap(cases)];

/** Switched on, these need other properties or credentials to go with them. */
const LEFT_OFF = ['admin_api_require_auth', 'cloud_storage_enabled'];

/** Values of a simulated property in every spelling that Redpanda accepts. */
export function spellingsOf(property) {
  const canBeNull = property.nullable && !property.retentionDuration;
  return [...nonNull(property), ...(canBeNull ? [null] : [])];
}

/** Every property at once, each in its spelling number `round`, and under an alias on odd rounds. */
export function configurationFor(properties, round) {
  return Object.fromEntries(
    properties.map((property) => {
      const spellings = spellingsOf(property);
      const name = (round % 2 === 1 && property.aliases?.[0]) || property.name;
      return [name, spellings[round % spellings.length]];
    }),
  );
}

export const roundsFor = (properties) => Math.max(...properties.map((each) => spellingsOf(each).length));

/** As today's operator stores a configuration: each value as a YAML text. */
export const asTemplate = (configuration) =>
  Object.fromEntries(Object.entries(configuration).map(([name, value]) => [name, stringifyJson(value)]));

function nonNull(property) {
  const { name, type, choices } = property;
  if (LEFT_OFF.includes(name)) return BOOLEANS.filter((each) => /^(f|n|of)/i.test(String(each)));
  if (name.endsWith('_cleanup_policy'))
    return ['compact', 'compact,delete', 'delete,compact', ' delete , compact'];
  if (name === 'log_compression_type') return [...choices, 'uncompressed'];
  if (name === 'write_caching_default') return [...choices, true, false];
  if (name === 'http_authentication') return [['BASIC'], ['OIDC', 'BASIC']];
  if (choices) return choices;
  if (type === 'leaders_preference') return ['none', 'racks:a,b', 'racks: b , a'];
  if (type === 'boolean') return BOOLEANS;
  if (type === 'integer') return integers(property);
  if (type === 'number') return [0.25, '0.25', 3, '3', '3.0', '-1.5e2', '.5', 1e-7];
  if (type === 'array') return lists(property);
  return ['eu-west-1', '007', 7, 1.5, true, 'yes', '', 'null', 'two words', '[a, b]', 'a: b', 'é#"\\'];
}

function integers({ range: [lowest, highest] = INT64, bounds, units }) {
  const values = bounds ? [bounds.min] : [7n, 0n, lowest, highest, highest - 1n];
  if (units) values.push(-1n, -7n);
  return values.flatMap((value) => [value, `${value}`, ...(value > 0n ? [`+${value}`] : [])]);
}

function lists({ name, items = 'string' }) {
  if (name.startsWith('kafka_client_group_')) {
    return [
      [],
      [
        { group_name: 'a', quota: 1 },
        { group_name: 'b', quota: '2' },
      ],
    ];
  }
  if (items !== 'string') return [[], [{ name: 'z', client_id: 7 }, { name: 'a' }]];
  const any = [[], ['b', 'a'], ['two words', 'a,b'], [7, '007', true], ['a', 'a']];
  return name === 'superusers' ? [...any, 'alice'] : any;
}
