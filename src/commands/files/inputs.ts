import { isObject, objectIn, sameJson, textIn, type Json, type JsonObject } from '../../data/json.ts';
import { mapValues } from '../../data/lists.ts';
import type { Document } from '../../io/yaml/documents.ts';
import { groupOf, isA, nameOf, SECRETS, type AnyObject } from '../../sdk/kube/objects.ts';
import { secretData } from '../../sdk/kube/secrets.ts';
import type { Defaults } from '../../sdk/object-options.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import type { Fault } from '../../sdk/validation.ts';
import { admit, type Admission } from './admission.ts';
import { encryptionOf } from './encryption.ts';

export interface Input {
  object: AnyObject;
  /** `file:line`. */
  origin: string;
  locate: Document['locate'];
  /** Set where only the object's name can be read: `is encrypted with SOPS`. */
  encryption?: string;
  /** Its file names no namespace. */
  isPlaced?: boolean;
}

/** An object of a served kind. One with faults lacks the fields that were refused. */
export interface Served extends Input {
  kind: ServedKind;
  faults: Fault[];
  /** It lacks a required field, or an earlier object has its name, so it only counts for its faults. */
  isVoid?: boolean;
}

export interface Reading {
  kinds: readonly ServedKind[];
  defaults: Defaults;
  /** For objects that name none. */
  namespace: string;
  /** Those of every provider, also of the ones that were not chosen. */
  allKinds?(this: void): Promise<ServedKind[]>;
}

/** The Kubernetes objects among the documents, as the API server would store them, and every fault. */
export function readInputs(
  documents: readonly Document[],
  reading: Reading,
): { inputs: Input[]; served: Served[]; faults: string[] } {
  const inputs = new Map<string, Input>();
  const served: Served[] = [];
  const faults: string[] = [];
  for (const { value: given, locate } of documents.flatMap(unwrapLists)) {
    const encryption = encryptionOf(given);
    if (encryption && isServed(given, reading)) {
      faults.push(`${locate()}: this object ${encryption}; decrypt it, and pipe it in`);
      continue;
    }
    const value = encryption ? identityOf(given) : given;
    const admission = admit(value, reading.kinds, reading.defaults);
    if (!admission) continue;
    const { faults: found, usable } = admission;
    for (const { keys, message } of found) faults.push(`${locate(keys)}: ${message}`);
    if (found.length > 0 && !usable) continue;

    const filed = value as unknown as AnyObject;
    const object = asStored(filed, usable, reading.namespace);
    const input = { object, origin: locate(), locate, encryption, isPlaced: !filed.metadata.namespace };
    const key = `${groupOf(object)} ${nameOf(object)}`;
    // A folder may hold both forms of a Secret, and then the decrypted one counts.
    if (encryption && inputs.has(key)) continue;
    const earlier = inputs.get(key)?.encryption ? undefined : inputs.get(key);
    const isRival = earlier && isRelevant(object, reading) && !sameJson(earlier.object, object);
    if (isRival) {
      faults.push(`${locate()}: ${nameOf(object)} is already defined differently at ${earlier.origin}`);
    }
    if (usable && (!earlier || isRival))
      served.push({ ...input, kind: usable.kind, faults: found, isVoid: isRival || usable.hasBlanks });
    if (found.length === 0) inputs.set(key, earlier ?? input);
  }
  return { inputs: [...inputs.values()], served, faults };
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
  const { name, namespace } = objectIn(metadata);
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

function asStored(given: AnyObject, served: Admission['usable'], namespace: string): AnyObject {
  const { stringData, ...object } = given as AnyObject & {
    data?: object;
    stringData?: Record<string, string | null>;
  };
  if (served) object.spec = served.spec as JsonObject;
  if (isA(object, SECRETS)) {
    object.data = {
      ...object.data,
      ...secretData(mapValues(stringData ?? {}, textIn)),
    };
  }
  const metadata = { ...object.metadata, namespace: object.metadata.namespace || namespace };
  // A status is never applied. Another operator's is kept, since it may be all that there is to go by.
  const keepsStatus = isObject(object.status) && (!served || served.kind.crd === 'foreign');
  return { ...object, metadata, status: keepsStatus ? object.status : undefined };
}

function isRelevant(object: AnyObject, { kinds }: Reading): boolean {
  return isA(object, SECRETS) || kinds.some(({ resource }) => isA(object, resource));
}
