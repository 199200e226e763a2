import { isObject } from '../../../engine/json.ts';
import type { ChartSpec } from './spec.ts';

const SHORTEST_SECRET = 4;
const LONGEST_QUOTE = 500;

/**
 * Helm and the API server quote what they reject, and any value may be a password. So every value goes
 * from their words, as written, escaped or in base64, except one that only repeats a name in `names`.
 */
export function withoutValues(text: string, { values }: ChartSpec, names: string[]): string {
  const forms = leaves(values)
    .filter((value) => !names.includes(value))
    .flatMap((value) => [value, ...value.split('\n').map((line) => line.trim())])
    .filter((value) => value.length >= SHORTEST_SECRET)
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1), Buffer.from(value).toString('base64')]);

  // Marked first and cut later, so that one value inside another cannot split it.
  const hidden = new Uint8Array(text.length);
  for (const form of new Set(forms)) {
    for (let at = text.indexOf(form); at !== -1; at = text.indexOf(form, at + 1)) {
      hidden.fill(1, at, at + form.length);
    }
  }
  let clean = '';
  for (let at = 0; at < text.length; at++) {
    if (!hidden[at]) clean += text.charAt(at);
    else if (!hidden[at - 1]) clean += '[value]';
  }
  clean = clean.replace(/\s+/g, ' ');
  return clean.length > LONGEST_QUOTE ? `${clean.slice(0, LONGEST_QUOTE)}…` : clean;
}

function leaves(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(leaves);
  if (isObject(value)) return Object.values(value).flatMap(leaves);
  return ['string', 'number', 'bigint'].includes(typeof value) ? [String(value)] : [];
}
