import { createHash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import {
  isObject,
  MAX_BYTES,
  objectIn,
  parseJson,
  stringifyJson,
  textIn,
  type JsonObject,
} from '../../../data/json.ts';
import type { Templates } from '../../../sdk/helm/requests.ts';
import { secretValue, type Manifest, type Secret } from '../../../sdk/kube/objects.ts';
import { stall } from '../../../sdk/verdict.ts';
import { Allowance, amendManifest, parseManifest, type Amendment, type Rendered } from './manifest.ts';

/** What Helm stores of one revision, in a Secret. */
export interface ReleaseRecord extends Rendered {
  /** When the revision was begun, in milliseconds since the epoch. */
  deployedAt: number;
  /** Zero until it is uninstalled. */
  deletedAt: number;
  /** It failed only because Helm was stopped. */
  wasInterrupted: boolean;
  serverSide: boolean;
  values: JsonObject;
  tests: Hook[];
  postDelete: Hook[];
  /** Of the text that these came from. */
  size: number;
}

interface Hook {
  object: Manifest;
  passed: boolean;
}

export function decodeRecord(secret: Secret): ReleaseRecord {
  const allowance = new Allowance('release');
  const { info, manifest, hooks, config, apply_method: method } = payloadOf(secret);
  const { last_deployed: deployedAt, deleted, description } = objectIn(info);
  const hooksOf = (event: string): Hook[] =>
    (Array.isArray(hooks) ? hooks : []).filter(isObject).flatMap((hook) => hooksIn(hook, event, allowance));
  return {
    deployedAt: Date.parse(textIn(deployedAt)) || 0,
    deletedAt: Math.max(Date.parse(textIn(deleted)) || 0, 0),
    wasInterrupted: /^Interrupted|context canceled/.test(textIn(description)),
    ...parseManifest(textIn(manifest), allowance),
    // Helm 3 wrote none.
    serverSide: method === 'ssa',
    values: objectIn(config),
    tests: hooksOf('test'),
    postDelete: hooksOf('post-delete'),
    size: allowance.characters + stringifyJson(objectIn(config)).length,
  };
}

/** Its objects, and its hooks of every event. */
export function renderedIn(secret: Secret): Manifest[] {
  const allowance = new Allowance('release');
  const payload = payloadOf(secret);
  return [payload, ...[payload.hooks].flat().filter(isObject)].flatMap(
    ({ manifest }) => parseManifest(textIn(manifest), allowance).objects,
  );
}

export function templatesIn(secret: Secret): Templates {
  const files = [objectIn(payloadOf(secret).chart).templates].flat().filter(isObject);
  const hashOf = (data: unknown): string => createHash('sha256').update(textIn(data), 'base64').digest('hex');
  return Object.fromEntries(files.map(({ name, data }) => [textIn(name), hashOf(data)]));
}

/** Helm records no templates of a subchart, and `tpl` makes a template of any value or file. */
export function mayHaveLookedUp(secret: Secret): boolean {
  const { chart, config, manifest } = payloadOf(secret);
  const { templates, files, values, metadata } = objectIn(chart);
  const texts = [templates, files]
    .flat()
    .map((file) => Buffer.from(textIn(objectIn(file).data), 'base64').toString());
  return (
    objectIn(metadata).dependencies !== undefined ||
    /^# Source: [^/]+\/charts\//m.test(textIn(manifest)) ||
    [...texts, stringifyJson([values, config])].some((text) => /\blookup\b/.test(text))
  );
}

/** The patch that unlocks a release whose Helm died. Helm believes the payload, and lists by the label. */
export function markedFailed(secret: Secret, description: string): { metadata: object; data: object } {
  const payload = payloadOf(secret);
  const info = { ...objectIn(payload.info), status: 'failed', description };
  return { metadata: { labels: { status: 'failed' } }, data: dataOf({ ...payload, info }) };
}

/** The patch that changes which objects a revision lists. */
export function amended(secret: Secret, amendment: Amendment): { data: object } {
  const payload = payloadOf(secret);
  return { data: dataOf({ ...payload, manifest: amendManifest(textIn(payload.manifest), amendment) }) };
}

function dataOf(payload: JsonObject): { release: string } {
  const encoded = gzipSync(stringifyJson(payload)).toString('base64');
  return { release: Buffer.from(encoded).toString('base64') };
}

function payloadOf(secret: Secret): JsonObject {
  try {
    const zipped = Buffer.from(secretValue(secret, 'release') ?? '', 'base64');
    const payload = parseJson(gunzipSync(zipped, { maxOutputLength: MAX_BYTES }).toString());
    if (isObject(payload)) return payload;
  } catch {
    // Neither zlib's words nor the parser's would help, and the payload holds the values.
  }
  const fault = 'is not a Helm record, or is past the limit of 32 MiB unpacked';
  throw stall('UnreadableRelease', `Secret ${secret.metadata.name} ${fault}; restore or delete it`);
}

function hooksIn(
  { events, manifest, last_run: lastRun }: JsonObject,
  event: string,
  allowance: Allowance,
): Hook[] {
  if (!Array.isArray(events) || !events.includes(event)) return [];
  const passed = isObject(lastRun) && lastRun.phase === 'Succeeded';
  return parseManifest(textIn(manifest), allowance).objects.map((object) => ({ object, passed }));
}
