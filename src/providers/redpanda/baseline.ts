import { isObject, tryParseJson, type Json } from '../../data/json.ts';
import { field, secretField, type Field } from '../../sdk/fields.ts';
import { get } from '../../sdk/kube/client.ts';
import { CONFIG_MAPS, type ConfigMap } from '../../sdk/kube/objects.ts';
import { markSecret, type Reads } from '../../sdk/requests.ts';
import { failed, Problem } from '../../sdk/verdict.ts';
import type { Live } from './live.ts';
import { merge, secretsIn, type Compared, type Merged } from './merge.ts';
import { skipped } from './notices.ts';
import { booleanOf, textOf, yamlOf } from './scalars.ts';
import { byPrimaryName, primaryName, propertiesOf, type Properties, type Schema } from './schema.ts';
import { sameValue, typed } from './values.ts';

const LAST_APPLIED = 'redpanda.vectorized.io/last-applied-configuration';
export const TEMPLATE = '.bootstrap.json.in';
export const FIXUPS = 'bootstrap.yaml.fixups';

/** What the operator or the chart means the configuration to be. It may hold secrets in clear text. */
export interface Baseline {
  /** Until 2025 the operator kept an annotation of JSON values; since then, a template of YAML texts. */
  source: 'annotation' | 'template';
  values: Properties;
  /** These are completed from Secrets and with further users, so the template is not the whole value. */
  incomplete: string[];
}

/** The ConfigMap is read from the API: relating it would have Metacontroller cache every one in the cluster. */
export function* readBaseline(
  namespace: string,
  name: string,
  parse = baselineIn,
): Reads<{ configMap: ConfigMap; baseline: Baseline }> {
  const configMap = yield* get<ConfigMap>(CONFIG_MAPS, namespace, name);
  const baseline = configMap && parse(configMap);
  if (baseline) return { configMap, baseline };
  const fault = configMap ? 'holds no configuration in a known form' : 'does not exist';
  throw new Problem(skipped('NoBaseline', `there is no baseline, as ConfigMap ${name} ${fault}`));
}

export function invalidBaseline({ metadata }: ConfigMap, fault: string): Problem {
  return new Problem(
    failed(
      'InvalidBaseline',
      `In ConfigMap ${metadata.name}, ${fault}; have the operator or Helm write it again`,
    ),
  );
}

export function hasBaseline({ metadata, data }: ConfigMap): boolean {
  return (data?.[TEMPLATE] ?? metadata.annotations?.[LAST_APPLIED]) !== undefined;
}

/** Undefined when the ConfigMap has neither form. */
export function baselineIn(configMap: ConfigMap): Baseline | undefined {
  const { metadata, data = {} } = configMap;
  // One release has a template in another format, and no fixups.
  if (data[FIXUPS] !== undefined) {
    const template = tryParseJson(data[TEMPLATE] ?? '');
    if (!isObject(template)) throw invalidBaseline(configMap, `${TEMPLATE} is not a JSON object`);
    const incomplete = fixedFields(tryParseJson(data[FIXUPS]));
    if (!incomplete) throw invalidBaseline(configMap, `${FIXUPS} is not a JSON list of fixups`);
    return { source: 'template', values: propertiesOf(template), incomplete };
  }

  const annotation = metadata.annotations?.[LAST_APPLIED];
  if (annotation === undefined) return undefined;
  const applied = tryParseJson(annotation);
  if (!isObject(applied)) throw invalidBaseline(configMap, `annotation ${LAST_APPLIED} is not a JSON object`);
  return { source: 'annotation', values: propertiesOf(applied), incomplete: [] };
}

export interface Comparison {
  merged: Merged;
  fields: Field[];
  /** Masked secrets, and what the baseline does not give whole. */
  unverifiable: string[];
}

export function* compareWith(baseline: Baseline, { schema, values: live }: Live): Reads<Comparison> {
  const incomplete = new Set(baseline.incomplete.map((name) => primaryName(name, schema)));
  const desired = new Map<string, Json>();
  for (const [name, readings] of readingsOf(baseline, schema)) {
    const isLive = (reading: Json): boolean =>
      sameValue(name, reading, live.get(name) ?? null, schema.get(name));
    if (!incomplete.has(name)) desired.set(name, readings.find(isLive) ?? readings[0] ?? null);
  }
  const merged = merge(desired, live, [], [], schema);
  yield* markSecret(...secretsIn(merged));
  const unverifiable = [...merged.unverifiable, ...baseline.incomplete].sort();
  return { merged, fields: merged.compared.map(fieldOf), unverifiable };
}

/**
 * By primary name. Operator releases and the chart's Job differ in how they turn one text into a value, and a
 * signal about that would be answered with the same value for ever. So any of their readings counts.
 */
export function readingsOf({ values, source }: Baseline, schema: Schema): Map<string, Json[]> {
  const readings = new Map<string, Json[]>();
  for (const [name, stored] of byPrimaryName(values, schema)) {
    const property = schema.get(name);
    const value = source === 'template' ? decoded(stored, property?.type) : stored;
    const isList = property?.type === 'array';
    readings.set(
      name,
      isList ? listReadings(name, stored, typed(name, value, property)) : [value, ...retyped(stored)],
    );
  }
  return readings;
}

export const namesIn = ({ values, incomplete }: Baseline): string[] => [...values.keys(), ...incomplete];

export function turnsOn({ values }: Baseline, name: string): boolean {
  return booleanOf(decoded(values.get(name) ?? false, 'boolean')) === true;
}

/** Applying edits is someone else's job, so any difference is drift. */
function fieldOf({ name, desired, live, outcome, secret }: Compared): Field {
  const matches = outcome !== 'different';
  const compared = secret ? secretField(name, 'baseline', matches) : field(name, desired, live, matches);
  return { ...compared, edited: false };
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
