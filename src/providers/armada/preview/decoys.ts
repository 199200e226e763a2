import { isObject, memberOf, sameJson, type Json, type JsonObject } from '../../../data/json.ts';
import { mapValues } from '../../../data/lists.ts';
import { splitPasswords } from '../passwords.ts';
import type { Revision } from '../release/history.ts';
import type { Inputs } from '../inputs/inputs.ts';
import { leaves } from '../kinds/chart/secrecy.ts';
import { merge, mergeValues, pathsSetBy, type Layer } from '../inputs/values.ts';

// Which values a plan must not show. `own` is always the spec's `values`.

/** The next revision's values, with others in the place of the secret ones. */
export function decoyValues(own: JsonObject, { layers }: Inputs): JsonObject {
  return mergeValues(merge(own, scramble(splitPasswords(own).passwords)), layers.map(scrambleLayer));
}

export function currentSecrets(own: JsonObject, { layers }: Inputs): string[] {
  return leaves([
    splitPasswords(own).passwords,
    layers.map((layer) => ('text' in layer ? layer.text : layer.values)),
  ]);
}

/** Of the values that `revision` was made with. Its record does not say which were referenced. */
export function formerSecrets(
  own: JsonObject,
  inputs: Inputs,
  revision: Revision,
  values: JsonObject,
): string[] {
  const passwords = leaves(splitPasswords(values).passwords);
  if (!revision.byHand && revision.referenced === undefined) return passwords;
  if (revision.byHand || revision.referenced !== inputs.referenced)
    return [...passwords, ...leavesOutside(values, own)];
  const member = (within: unknown, step: string | number): unknown =>
    Array.isArray(within) ? within[Number(step)] : memberOf(within, String(step));
  return [
    ...passwords,
    ...leaves(inputs.layers.flatMap(pathsSetBy).map((path) => path.reduce(member, values))),
  ];
}

/** Those that the manifest does not show anyway. */
function leavesOutside(values: unknown, own: unknown): string[] {
  if (!isObject(values)) return sameJson(values, own) ? [] : leaves(values);
  return Object.entries(values).flatMap(([key, value]) => leavesOutside(value, memberOf(own, key)));
}

function scrambleLayer(layer: Layer): Layer {
  return 'text' in layer ? { ...layer, text: scramble(layer.text) } : { values: scramble(layer.values) };
}

/** Other values of the same types and lengths, so that a chart's schema is likely to take them. */
function scramble<T extends Json | undefined>(value: T): T {
  if (Array.isArray(value)) return value.map(scramble) as T;
  if (isObject(value)) return mapValues(value, scramble) as T;
  if (typeof value === 'boolean') return !value as T;
  if (typeof value === 'number') return (value + 1) as T;
  if (typeof value === 'bigint') return (value - 1n) as T;
  if (typeof value !== 'string') return value;
  const next = (char: string): string =>
    ({ z: 'a', Z: 'A', 9: '1' })[char] ?? String.fromCharCode(char.charCodeAt(0) + 1);
  const other = value.replace(/[a-z\d]/gi, next);
  return (other === value && value !== '' ? `${value}x` : other) as T;
}
