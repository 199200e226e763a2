import { isObject, tryParseJson, type Json } from '../../../../data/json.ts';
import type { ConfigMap } from '../../../../sdk/kube/objects.ts';
import { failed, Problem } from '../../../../sdk/verdict.ts';
import type { Live } from '../../live.ts';
import { REQUIRE_AUTH } from '../../repair.ts';
import { booleanOf, textOf, yamlOf } from '../../scalars.ts';
import { byPrimaryName, primaryName, propertiesOf, type Properties } from '../../schema.ts';
import { sameValue, typed } from '../../values.ts';

const LAST_APPLIED = 'redpanda.vectorized.io/last-applied-configuration';
const TEMPLATE = '.bootstrap.json.in';
const FIXUPS = 'bootstrap.yaml.fixups';

/** What the operator means the configuration to be. It may hold secrets in clear text. */
export interface Baseline {
  /** Until 2025 the operator kept an annotation of JSON values; since then, a template of YAML texts. */
  source: 'annotation' | 'template';
  values: Properties;
  /** The operator completes these from Secrets and its own users, so the template is not the whole value. */
  incomplete: string[];
}

/** Undefined when the ConfigMap has neither form. */
export function baselineIn({ metadata, data = {} }: ConfigMap): Baseline | undefined {
  const malformed = (what: string): Problem =>
    new Problem(failed('InvalidBaseline', `In ConfigMap ${metadata.name}, ${what}`));

  // One release has a template in another format, and no fixups.
  if (data[FIXUPS] !== undefined) {
    const template = tryParseJson(data[TEMPLATE] ?? '');
    if (!isObject(template)) throw malformed(`${TEMPLATE} is not a JSON object`);
    const incomplete = fixedFields(tryParseJson(data[FIXUPS]));
    if (!incomplete) throw malformed(`${FIXUPS} is not a JSON list of fixups`);
    return { source: 'template', values: propertiesOf(template), incomplete };
  }

  const annotation = metadata.annotations?.[LAST_APPLIED];
  if (annotation === undefined) return undefined;
  const applied = tryParseJson(annotation);
  if (!isObject(applied)) throw malformed(`annotation ${LAST_APPLIED} is not a JSON object`);
  return { source: 'annotation', values: propertiesOf(applied), incomplete: [] };
}

/**
 * The values to hold the cluster to. Operator releases differ in how they turn one text into a value, and a
 * signal about that would be answered with the same value for ever. So any of their readings counts.
 */
export function desiredBy(
  baseline: Baseline,
  { schema, values: live }: Pick<Live, 'schema' | 'values'>,
): Properties {
  const incomplete = new Set(baseline.incomplete.map((name) => primaryName(name, schema)));
  const desired = new Map<string, Json>();
  for (const [name, stored] of byPrimaryName(baseline.values, schema)) {
    if (incomplete.has(name)) continue;
    const property = schema.get(name);
    const isLive = (reading: Json): boolean => sameValue(name, reading, live.get(name) ?? null, property);
    const value = baseline.source === 'template' ? decoded(stored, property?.type) : stored;
    const readings =
      property?.type === 'array'
        ? listReadings(name, stored, typed(name, value, property))
        : [value, ...retyped(stored)];
    desired.set(name, readings.find(isLive) ?? readings[0] ?? value);
  }
  return desired;
}

export function requiresLogin({ values }: Baseline): boolean {
  return booleanOf(decoded(values.get(REQUIRE_AUTH) ?? false, 'boolean')) === true;
}

function decoded(text: Json, type: string | undefined): Json {
  if (typeof text !== 'string') return text;
  const value = yamlOf(text) ?? text;
  // The operator reads booleans as Go does.
  if (type === 'boolean' && typeof value === 'string' && /^[01tf]$/i.test(value)) {
    return /[1t]/i.test(value);
  }
  return isObject(value) && type !== 'array' ? text : value;
}

/** Read as YAML 1.1 and printed again, `1.10` is sent as "1.1" and `yes` as "true". */
function retyped(stored: Json): Json[] {
  const text = typeof stored === 'string' ? textOf(yamlOf(stored, 'yaml-1.1')) : undefined;
  return text === undefined ? [] : [text];
}

/** The one to show and write comes first. */
function listReadings(name: string, stored: Json, list: Json): Json[] {
  const lists = [...splitAtSpaces(stored), list];
  const sorted = lists.flatMap((one) =>
    Array.isArray(one) && one.every((item) => typeof item === 'string') ? [one.toSorted()] : [],
  );
  // Sent as it is stored, the text `[a, b]` makes one superuser of that name.
  return [...lists, ...sorted, ...(name === 'superusers' && typeof stored === 'string' ? [[stored]] : [])];
}

/** Go prints a list as `[a b]`, so the operator tries a list of one again with commas for its spaces. */
function splitAtSpaces(stored: Json): Json[] {
  if (typeof stored !== 'string') return [];
  const [whole, split] = [yamlOf(stored), yamlOf(stored.replaceAll(' ', ','))];
  return Array.isArray(whole) && whole.length === 1 && Array.isArray(split) && split.length > 1
    ? [split]
    : [];
}

function fixedFields(fixups: Json | undefined): string[] | undefined {
  if (fixups === null) return [];
  if (!Array.isArray(fixups)) return undefined;
  const fields = fixups.map((fixup) => (isObject(fixup) ? fixup.field : undefined));
  return fields.every((field) => typeof field === 'string') ? [...new Set(fields)] : undefined;
}
