import { isObject, sameJson, type Json, type JsonObject } from '../../data/json.ts';
import { mapValues } from '../../data/lists.ts';
import type { Document } from '../../io/yaml/documents.ts';
import { groupOf, isA, nameOf, SECRETS, type AnyObject } from '../../sdk/kube/objects.ts';
import { readObjectOptions, type Defaults } from '../../sdk/object-options.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import { checkSpec, type Fault } from '../../sdk/validation.ts';
import { Problem } from '../../sdk/verdict.ts';
import { overLive } from '../plan/applying.ts';
import { encryptionOf } from './encryption.ts';

export interface Input {
  object: AnyObject;
  /** `file:line`. */
  origin: string;
  /** Set where only the object's name can be read: `is encrypted with SOPS`. */
  encryption?: string;
  /** Its file names no namespace. */
  isPlaced?: boolean;
}

export interface Reading {
  kinds: readonly ServedKind[];
  defaults: Defaults;
  /** For objects that name none. */
  namespace: string;
}

const OBJECT_FIELDS = ['apiVersion', 'kind', 'metadata', 'spec', 'status'];
const METADATA_FIELDS = (
  'name namespace labels annotations finalizers ownerReferences generateName uid resourceVersion generation ' +
  'creationTimestamp deletionTimestamp deletionGracePeriodSeconds managedFields selfLink'
).split(' ');
const NAME_SHAPES = {
  name: /^(?!.{254})[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/,
  namespace: /^([a-z\d]([a-z\d-]{0,61}[a-z\d])?)?$/,
};
const BASE64 = /^[A-Za-z\d+/]*={0,2}$/;

/** The Kubernetes objects among the documents, as the API server would store them, and every fault. */
export function readInputs(
  documents: readonly Document[],
  context: Reading,
): { inputs: Input[]; faults: string[] } {
  const inputs = new Map<string, Input>();
  const faults: string[] = [];
  for (const { value: given, locate } of documents.flatMap(unwrapLists)) {
    const encryption = encryptionOf(given);
    if (encryption && isServed(given, context)) {
      faults.push(`${locate()}: this object ${encryption}; decrypt it for the plan`);
      continue;
    }
    const value = encryption ? identityOf(given) : given;
    const found = faultsOf(value, context);
    if (!found) continue;
    const lines = found.map(({ keys, message }) => `${locate(keys)}: ${message}`);
    for (const line of lines.sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))) faults.push(line);
    if (found.length > 0) continue;

    const object = asStored(value as unknown as AnyObject, context);
    const isPlaced = !(value as unknown as AnyObject).metadata.namespace;
    const key = `${groupOf(object)} ${nameOf(object)}`;
    // A folder may hold both forms of a Secret, and then the decrypted one counts.
    if (encryption && inputs.has(key)) continue;
    const earlier = inputs.get(key)?.encryption ? undefined : inputs.get(key);
    if (earlier && isRelevant(object, context) && !sameJson(earlier.object, object)) {
      faults.push(`${locate()}: ${nameOf(object)} is already defined differently at ${earlier.origin}`);
    }
    inputs.set(key, earlier ?? { object, origin: locate(), encryption, isPlaced });
  }
  return { inputs: [...inputs.values()], faults };
}

/** A misspelt kind or group looks like someone else's object, so those are at least named. */
export function passedOver(inputs: readonly Input[], kinds: readonly ServedKind[]): string[] {
  const others = inputs.filter(({ object, encryption }) => !encryption && !isRead(object, kinds));
  const firsts = new Map<string, string>();
  for (const { object, origin } of others) {
    const kind = `${object.kind} of ${object.apiVersion}`;
    firsts.set(kind, firsts.get(kind) ?? `${kind} (${origin})`);
  }
  const encrypted = inputs.flatMap(({ object, origin, encryption }) => {
    if (!encryption) return [];
    return isRead(object, kinds)
      ? `${nameOf(object)} (${origin}) ${encryption}, so the cluster's is used`
      : `Passed over ${origin}, which ${encryption}`;
  });
  return [
    ...(others.length > 0 ? [`Passed over other kinds: ${[...firsts.values()].join(', ')}`] : []),
    ...encrypted,
  ];
}

export function isNamespaceName(name: string): boolean {
  return NAME_SHAPES.namespace.test(name);
}

/** Whether a document holds anything that a plan reads. */
export function concerns(value: Json, kinds: readonly ServedKind[]): boolean {
  return unwrapLists({ value, locate: () => '' }).some(
    (one) => isObject(one.value) && isRead(one.value as unknown as AnyObject, kinds),
  );
}

function isRead(object: AnyObject, kinds: readonly ServedKind[]): boolean {
  return kinds.some(
    ({ resource, access }) => isA(object, resource) || access.some((one) => isA(object, one.resource)),
  );
}

function isServed(value: Json, { kinds }: Reading): boolean {
  return kinds.some(({ resource }) => isA(value as unknown as AnyObject, resource));
}

/** All that is of use in an encrypted document. */
function identityOf(value: Json): Json {
  const { apiVersion, kind, metadata } = value as JsonObject;
  const { name, namespace } = isObject(metadata) ? metadata : ({} as JsonObject);
  return { apiVersion, kind, metadata: { name, namespace } };
}

function unwrapLists({ value, locate }: Document): Document[] {
  const isList = isObject(value) && typeof value.kind === 'string' && value.kind.endsWith('List');
  const items = isList ? value.items : value;
  if (!Array.isArray(items)) return isList && !items ? [] : [{ value, locate }];
  return items.flatMap((item, index) => {
    const path = [...(isList ? ['items'] : []), String(index)];
    return unwrapLists({ value: item, locate: (keys = []) => locate([...path, ...keys]) });
  });
}

/** Undefined for a document that is no named Kubernetes object and does not look like one of ours. */
function faultsOf(value: Json, context: Reading): Fault[] | undefined {
  if (!isObject(value)) return undefined;
  const { apiVersion, kind: kindName, metadata } = value;
  const group = typeof apiVersion === 'string' ? apiVersion.split('/')[0] : undefined;
  const sameName = context.kinds.filter(
    ({ resource }) => resource.kind.toLowerCase() === text(kindName).toLowerCase(),
  );
  const meant = sameName.find(({ resource }) => group === undefined || groupOf(resource) === group);
  if (!kindName && context.kinds.some(({ resource }) => groupOf(resource) === group)) {
    return [{ keys: [], message: 'kind is required' }];
  }
  if (meant && (apiVersion !== meant.resource.apiVersion || kindName !== meant.resource.kind)) {
    const { resource } = meant;
    return [
      {
        keys: ['apiVersion'],
        message: `this must be apiVersion ${resource.apiVersion}, kind ${resource.kind}`,
      },
    ];
  }

  const isSecret = apiVersion === SECRETS.apiVersion && kindName === SECRETS.kind;
  const faults = [
    ...(isObject(metadata) && (metadata.name ?? undefined) !== undefined
      ? []
      : [{ keys: ['metadata'], message: 'metadata.name is required' }]),
    ...notText(metadata, ['metadata'], ['name', 'namespace']),
    ...['labels', 'annotations'].flatMap((key) =>
      notText(isObject(metadata) ? metadata[key] : {}, ['metadata', key]),
    ),
    ...(isSecret ? ['data', 'stringData'].flatMap((key) => notText(value[key], [key])) : []),
  ];
  if (meant)
    return [
      ...faults,
      ...metadataFaults(metadata),
      ...faultsAsKind(value, meant, context, faults.length === 0),
    ];
  if (isSecret) return [...faults, ...notBase64(value.data)];
  return text(apiVersion) && text(kindName) && faults.length === 0 ? faults : undefined;
}

function metadataFaults(metadata: Json | undefined): Fault[] {
  if (!isObject(metadata)) return [];
  const fault = (key: string, what: string): Fault => ({
    keys: ['metadata', key],
    message: `metadata.${key} ${what}`,
  });
  return [
    ...Object.keys(metadata)
      .filter((key) => !METADATA_FIELDS.includes(key))
      .map((key) => fault(key, 'is not a known field')),
    ...Object.entries(NAME_SHAPES)
      .filter(([key, shape]) => typeof metadata[key] === 'string' && !shape.test(text(metadata[key])))
      .map(([key]) => fault(key, 'must be a DNS name: lower-case letters, digits and inner hyphens')),
  ];
}

function notBase64(data: Json | undefined): Fault[] {
  return Object.entries(isObject(data) ? data : {})
    .map(([key, value]) => [key, text(value).replace(/[\r\n]/g, '')] as const)
    .filter(([, value]) => value.length % 4 !== 0 || !BASE64.test(value))
    .map(([key]) => ({
      keys: ['data', key],
      message: `data.${key} is not base64; plain text goes in stringData`,
    }));
}

function faultsAsKind(
  value: JsonObject,
  kind: ServedKind,
  { defaults }: Reading,
  hasMetadata: boolean,
): Fault[] {
  const unknown = Object.keys(value).filter((key) => !OBJECT_FIELDS.includes(key));
  const faults = [
    ...unknown.map((key) => ({ keys: [key], message: `${key} is not a known field` })),
    ...checkSpec(kind, value.spec).faults,
  ];
  try {
    if (hasMetadata) readObjectOptions(overLive(value as unknown as AnyObject, undefined), kind, defaults);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const key = /hawser\.dev\/\S+/.exec(error.message)?.[0] ?? '';
    faults.push({ keys: ['metadata', 'annotations', key], message: error.message });
  }
  return faults;
}

/** An unquoted `true` or `1234` is the usual cause, and kubectl refuses it too. */
function notText(map: Json | undefined, path: string[], keys?: string[]): Fault[] {
  if (map === undefined || map === null) return [];
  if (!isObject(map)) return [{ keys: path, message: `${path.join('.')} must be a map` }];
  return (keys ?? Object.keys(map))
    .filter((key) => typeof (map[key] ?? '') !== 'string')
    .map((key) => ({
      keys: [...path, key],
      message: `${[...path, key].join('.')} must be text; put it in quotes`,
    }));
}

function asStored(given: AnyObject, { kinds, namespace }: Reading): AnyObject {
  const { stringData, ...object } = given as AnyObject & {
    data?: object;
    stringData?: Record<string, string | null>;
  };
  const kind = kinds.find(({ resource }) => isA(object, resource));
  if (kind) object.spec = checkSpec(kind, object.spec).spec as JsonObject;
  if (isA(object, SECRETS)) {
    object.data = {
      ...object.data,
      ...mapValues(stringData ?? {}, (value) => Buffer.from(value ?? '').toString('base64')),
    };
  }
  const metadata = { ...object.metadata, namespace: object.metadata.namespace || namespace };
  // A status is never applied. Another operator's is kept, since it may be all that there is to go by.
  const keepsStatus = isObject(object.status) && (!kind || kind.crd === 'foreign');
  return { ...object, metadata, status: keepsStatus ? object.status : undefined };
}

function isRelevant(object: AnyObject, { kinds }: Reading): boolean {
  return isA(object, SECRETS) || kinds.some(({ resource }) => isA(object, resource));
}

function text(value: Json | undefined): string {
  return typeof value === 'string' ? value : '';
}
