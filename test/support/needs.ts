import { existsSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';

export const ROOT = resolve(import.meta.dirname, '../..');
const UPSTREAM = process.env.UPSTREAM_DIR ?? resolve(ROOT, '../shared/upstream');

export const ONE_NODE = process.env.ONE_NODE ?? resolve(ROOT, '../shared/tools/one-node');
const IS_THERE = {
  upstream: () => existsSync(UPSTREAM),
  'one-node': () => existsSync(ONE_NODE),
  // macOS has only 127.0.0.1.
  '127.0.0.0/8': () => process.platform !== 'darwin',
};

/** Neither Debian nor conda-forge has these, so they may be missing in CI, as may those that it names. */
const MAY_LACK = [
  'metacontroller',
  'topology-operator',
  'one-node',
  'kubeconform',
  ...(process.env.MAY_LACK?.split(',') ?? []),
];

/** A path among the replaced operators' CRDs, examples and recorded requests. */
export const upstream = (...parts) => join(UPSTREAM, ...parts);

export const programPath = (name) =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));

/**
 * For `describe.skipIf(lacks('helm', 'upstream'))`. A need is a file on PATH or a key of `IS_THERE`.
 * Says what is missing; under `.ci/run`, which supplies them, that is a failure.
 */
export function lacks(...needs) {
  const missing = needs.filter((need) => !(IS_THERE[need] ?? programPath)(need));
  if (missing.length === 0) return false;
  if (process.env.REQUIRE_ALL_TESTS && missing.some((need) => !MAY_LACK.includes(need))) {
    throw new Error(`These tests must run here, but this is missing: ${missing.join(', ')}`);
  }
  process.stderr.write(`SKIPPING tests that need: ${missing.join(', ')}\n`);
  return true;
}
