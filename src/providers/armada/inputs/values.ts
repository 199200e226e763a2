import { isObject, memberOf, textIn, tryParseJson, type Json, type JsonObject } from '../../../data/json.ts';
import { readHelmYaml } from '../../../sdk/helm/yaml.ts';
import { get } from '../../../sdk/kube/client.ts';
import { CONFIG_MAPS, nameOf, SECRETS, type ConfigMap } from '../../../sdk/kube/objects.ts';
import { secretNotFound } from '../../../sdk/kube/secrets.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { invalidSpec, Problem, stall, waiting } from '../../../sdk/verdict.ts';
import { deployerOf } from '../kinds/chart/place.ts';
import type { Chart, ChartSpec } from '../kinds/chart/spec.ts';
import type { Options } from '../settings.ts';

const MAX_VALUES = 250_000;
const KEY = String.raw`(?:[^.[\]\\]|\\.)+`;
const INDEX = String.raw`\[(\d{1,3})\]`;
const PATH = new RegExp(`^${KEY}(?:\\.${KEY}|${INDEX}){0,100}$`);

type Path = (string | number)[];

/** What one entry of `values_from` holds. */
export type Layer = { values: JsonObject } | { path: Path; text: string };

interface Referenced {
  layers: Layer[];
  /**
   * The Secrets' uids. They go into every digest of the values, so that only someone who may read the
   * Secrets can try guesses against one. A version would make an upgrade of each change to a label.
   */
  salt: string[];
}

export function* readReferenced(chart: Chart, options: Options): Reads<Referenced> {
  const { namespace } = chart.metadata;
  const referenced: Referenced = { layers: [], salt: [] };
  const paths = targetPaths(chart.spec);
  for (const [index, { kind, name, values_key: given, optional }] of (
    chart.spec.values_from ?? []
  ).entries()) {
    const holder = yield* get<ConfigMap>(kind === 'Secret' ? SECRETS : CONFIG_MAPS, namespace, name, {
      as: deployerOf(chart, options),
    });
    if (!holder && optional) continue;
    if (!holder && kind === 'Secret') throw secretNotFound(namespace, name);
    if (!holder)
      throw new Problem(waiting('ConfigMapNotFound', `Waiting for ConfigMap ${namespace}/${name}`));

    const [key, path] = [given || 'values.yaml', paths[index]];
    const text = textAt(holder, key);
    referenced.layers.push(path ? { path, text } : { values: parse(text, holder, key) });
    if (kind === 'Secret') referenced.salt.push(holder.metadata.uid);
  }
  return referenced;
}

/** In Flux's order: whole documents, then the spec's own values, then single ones. */
export function mergeValues(own: JsonObject, layers: readonly Layer[]): JsonObject {
  const documents = layers.flatMap((layer) => ('values' in layer ? [layer.values] : []));
  return layers.reduce(
    (values, layer) => ('path' in layer ? (withValue(values, layer.path, layer.text) as JsonObject) : values),
    [...documents, own].reduce(merge),
  );
}

/** As Helm merges two files: maps key by key, and all else whole. */
export function merge(under: JsonObject, over: JsonObject): JsonObject {
  const merged = Object.entries(over).map(([key, value]) => {
    const other = memberOf(under, key);
    return [key, isObject(value) && isObject(other) ? merge(other, value) : value];
  });
  return { ...under, ...Object.fromEntries(merged) };
}

export function pathsSetBy(layer: Layer): Path[] {
  const pathsIn = (value: unknown): Path[] =>
    isObject(value)
      ? Object.keys(value)
          .sort()
          .flatMap((key) => pathsIn(value[key]).map((rest) => [key, ...rest]))
      : [[]];
  return 'path' in layer ? [layer.path] : pathsIn(layer.values);
}

/** The steps of each entry's `target_path`, which is written as for Helm's `--set`. */
export function targetPaths({ values_from: entries = [] }: ChartSpec): (Path | undefined)[] {
  return entries.map(({ target_path: path }, index) => {
    if (!path) return undefined;
    if (!PATH.test(path))
      throw invalidSpec(
        `spec.values_from[${index}].target_path must be like a.b[0].c, with \\. for a dot in a key`,
      );
    const steps = [...path.matchAll(new RegExp(`${INDEX}|${KEY}`, 'g'))];
    return steps.map(([key, position]) => (position ? Number(position) : key.replace(/\\(.)/g, '$1')));
  });
}

function withValue(within: unknown, [step, ...rest]: Path, text: string): Json {
  if (step === undefined) return text;
  if (typeof step === 'string')
    return { ...(isObject(within) && within), [step]: withValue(memberOf(within, step), rest, text) };
  const items: Json[] = Array.isArray(within) ? within : [];
  return Array.from({ length: Math.max(items.length, step + 1) }, (_, at) =>
    at === step ? withValue(items[at], rest, text) : (items[at] ?? null),
  );
}

function textAt(holder: ConfigMap, key: string): string {
  const isSecret = holder.kind === 'Secret';
  const plain = isSecret ? undefined : memberOf(holder.data, key);
  if (typeof plain === 'string') return plain;
  const encoded = memberOf(memberOf(holder, isSecret ? 'data' : 'binaryData'), key);
  if (encoded === undefined) throw invalid(holder, key, 'is missing');
  const bytes = Buffer.from(textIn(encoded), 'base64');
  if (!bytes.equals(Buffer.from(bytes.toString()))) throw invalid(holder, key, 'is not UTF-8 text');
  return bytes.toString();
}

function parse(text: string, holder: ConfigMap, key: string): JsonObject {
  let left = MAX_VALUES;
  try {
    const values =
      tryParseJson(text) ??
      readHelmYaml(text, (_, count) => {
        if ((left -= count) < 0) throw new RangeError();
      });
    if (values === null || isObject(values)) return values ?? {};
  } catch {
    // The parser's words quote the text.
  }
  const fault =
    left < 0
      ? `is past the limit of ${MAX_VALUES} values`
      : 'is not one YAML map. For a single value, give target_path';
  throw invalid(holder, key, fault);
}

function invalid(holder: ConfigMap, key: string, fault: string): Problem {
  return stall('InvalidValues', `The key ${key} of ${nameOf(holder)} ${fault}`);
}
