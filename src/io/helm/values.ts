import { isObject, type Json, type JsonObject } from '../../data/json.ts';

/** JSON leaves these as they are. To YAML they are line breaks, or not allowed. */
const UNFIT_FOR_YAML = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** Helm reads its input as YAML, and drops a last line of 4096 bytes that no newline ends. */
export function valuesText(values: JsonObject): string {
  return `${asYaml(values)}\n`;
}

/**
 * Helm reads every number in a file as a double, and exact integers only from `--set`. So those that
 * a double cannot hold, and no other values, are given again as arguments.
 */
export function exactIntegerFlags(value: Json | undefined, path: (string | number)[] = []): string[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => exactIntegerFlags(item, [...path, index]));
  if (isObject(value))
    return Object.entries(value).flatMap(([key, member]) => exactIntegerFlags(member, [...path, key]));
  if (typeof value !== 'bigint' || BigInt.asIntN(64, value) !== value) return [];
  if (path.some((step) => step === '' || String(step).includes('\0')))
    throw new Error('an integer past 2^53 would be rounded under a key that --set cannot name: quote it');
  const steps = path.map((step) =>
    typeof step === 'number' ? `[${step}]` : `.${step.replace(/\W/gu, '\\$&')}`,
  );
  return [`--set=${steps.join('').slice(1)}=${value}`];
}

function asYaml(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(asYaml).join(', ')}]`;
  if (isObject(value)) {
    // Without its `?`, a key may have no more than 1024 characters.
    const members = Object.entries(value).flatMap(([key, member]) =>
      member === undefined ? [] : [`? ${asYaml(key)} : ${asYaml(member)}`],
    );
    return `{${members.join(', ')}}`;
  }
  if (typeof value !== 'string') return String(value);
  const escape = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(UNFIT_FOR_YAML, escape);
}
