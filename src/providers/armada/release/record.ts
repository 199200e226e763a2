import { gunzipSync, gzipSync } from 'node:zlib';
import { isObject, MAX_BYTES, parseJson, stringifyJson, textIn } from '../../../engine/json.ts';
import type { JsonObject } from '../../../engine/json.ts';
import { secretValue } from '../../../engine/objects.ts';
import type { Manifest, Secret } from '../../../engine/objects.ts';
import { Problem, stalled } from '../../../engine/verdict.ts';
import { Allowance, parseManifest, TooLarge } from './manifest.ts';

/** What Helm stores of one revision, in a Secret. */
export interface ReleaseRecord {
  /** When the revision was begun, in milliseconds since the epoch. */
  deployedAt: number;
  /** Zero until it is uninstalled. */
  deletedAt: number;
  objects: Manifest[];
  tests: TestHook[];
  /** Of the YAML that these came from. */
  size: number;
}

interface TestHook {
  object: Manifest;
  passed: boolean;
}

export function decodeRecord(secret: Secret): ReleaseRecord {
  const allowance = new Allowance('release');
  try {
    const { info, manifest, hooks } = payloadOf(secret);
    const { last_deployed: deployedAt, deleted } = isObject(info) ? info : {};
    return {
      deployedAt: Date.parse(textIn(deployedAt)) || 0,
      deletedAt: Math.max(Date.parse(textIn(deleted)) || 0, 0),
      objects: parseManifest(textIn(manifest), allowance),
      tests: (Array.isArray(hooks) ? hooks : []).filter(isObject).flatMap((hook) => testsIn(hook, allowance)),
      size: allowance.characters,
    };
  } catch (error) {
    throw error instanceof TooLarge
      ? unreadable(secret, `is past the limit of ${error.message}`)
      : unreadable(secret);
  }
}

/** The patch that unlocks a release whose Helm died. Helm believes the payload, and lists by the label. */
export function markedFailed(secret: Secret, description: string): { metadata: object; data: object } {
  const payload = payloadOf(secret);
  const info = { ...(isObject(payload.info) ? payload.info : {}), status: 'failed', description };
  const encoded = gzipSync(stringifyJson({ ...payload, info })).toString('base64');
  return {
    metadata: { labels: { status: 'failed' } },
    data: { release: Buffer.from(encoded).toString('base64') },
  };
}

function payloadOf(secret: Secret): JsonObject {
  try {
    const zipped = Buffer.from(secretValue(secret, 'release') ?? '', 'base64');
    const payload = parseJson(gunzipSync(zipped, { maxOutputLength: MAX_BYTES }).toString());
    if (isObject(payload)) return payload;
  } catch {
    // Neither zlib's words nor the parser's would help, and the payload holds the values.
  }
  throw unreadable(secret);
}

function testsIn({ events, manifest, last_run: lastRun }: JsonObject, allowance: Allowance): TestHook[] {
  if (!Array.isArray(events) || !events.includes('test')) return [];
  const passed = isObject(lastRun) && lastRun.phase === 'Succeeded';
  return parseManifest(textIn(manifest), allowance).map((object) => ({ object, passed }));
}

function unreadable(
  { metadata }: Secret,
  fault = 'is not a Helm record, or is past the limit of 32 MiB unpacked',
): Problem {
  return new Problem(stalled('UnreadableRelease', `Secret ${metadata.name} ${fault}`));
}
