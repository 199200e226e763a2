import { hash } from 'node:crypto';
import { canonicalJson } from './json.ts';

/** Short and stable, for values that are no secret. */
export function digest(value: unknown): string {
  return hash('sha256', canonicalJson(value)).slice(0, 16);
}
