import { isObject } from '../../../engine/json.ts';
import { mask, spellingsOf } from '../../../engine/redaction.ts';
import type { ChartSpec } from './spec.ts';

const LONGEST_QUOTE = 500;

/**
 * Helm and the API server quote what they reject, and any value may be a password. So every value goes
 * from their words, as written, escaped or in base64, except one that only repeats a name in `names`.
 */
export function withoutValues(text: string, { values }: ChartSpec, names: string[]): string {
  const forms = leaves(values)
    .filter((value) => !names.includes(value))
    .flatMap((value) => [value, ...value.split('\n').map((line) => line.trim())])
    .flatMap(spellingsOf);
  const clean = mask(text, forms, '[value]').replace(/\s+/g, ' ');
  return clean.length > LONGEST_QUOTE ? `${clean.slice(0, LONGEST_QUOTE)}…` : clean;
}

function leaves(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(leaves);
  if (isObject(value)) return Object.values(value).flatMap(leaves);
  return ['string', 'number', 'bigint'].includes(typeof value) ? [String(value)] : [];
}
