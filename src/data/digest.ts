import { createHash } from 'node:crypto';
import { canonicalJson } from './json.ts';

/** Short and stable, for values that are no secret. */
export function digest(value: unknown): string {
  return createHash('sha256').update(canonicalJson(value)).digest('hex').slice(0, 16);
}
