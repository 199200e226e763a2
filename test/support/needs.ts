import { existsSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';

export const ROOT = resolve(import.meta.dirname, '../..');
const UPSTREAM = process.env.UPSTREAM_DIR ?? resolve(ROOT, '../shared/upstream');

/** No package registry has these, so they alone may be missing in CI. */
const BUILT_BY_HAND = ['metacontroller', 'topology-operator'];

/** A path among the replaced operators' CRDs, examples and recorded requests. */
export const upstream = (...parts) => join(UPSTREAM, ...parts);

export const programPath = (name) =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));

/**
 * For `describe.skipIf(lacks('helm', 'upstream'))`. A need is a program on PATH, or `upstream` for the
 * upstream files. Says what is missing; under `.ci/run`, which supplies them, that is a failure.
 */
export function lacks(...needs) {
  const missing = needs.filter((need) => (need === 'upstream' ? !existsSync(UPSTREAM) : !programPath(need)));
  if (missing.length === 0) return false;
  if (process.env.REQUIRE_ALL_TESTS && missing.some((need) => !BUILT_BY_HAND.includes(need))) {
    throw new Error(`These tests must run here, but this is missing: ${missing.join(', ')}`);
  }
  process.stderr.write(`SKIPPING tests that need: ${missing.join(', ')}\n`);
  return true;
}
