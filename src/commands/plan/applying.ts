import { digest } from '../../data/digest.ts';
import { isObject, objectIn, sameJson, tryParseJson, type Json, type JsonObject } from '../../data/json.ts';
import {
  isA,
  nameOf,
  SECRETS,
  type AnyObject,
  type KubeObject,
  type Secret,
} from '../../sdk/kube/objects.ts';

/** No stored object has this version. */
const UNSTORED = '0';
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

type TextMap = Record<string, string>;

/** An entry of `metadata.managedFields`. */
interface Manager {
  manager?: string;
  operation?: string;
  subresource?: string;
  fieldsV1?: { 'f:metadata'?: { 'f:annotations'?: object } };
}

export function isStored({ metadata }: AnyObject): boolean {
  return metadata.resourceVersion !== UNSTORED;
}

export function keyOf(
  object: Pick<AnyObject, 'apiVersion' | 'kind'> & { metadata: { name: string; namespace?: string } },
): string {
  return `${object.apiVersion} ${nameOf(object)}`;
}

/** A file's object as it would be once applied: the live one keeps its identity, status and memory. */
export function overLive(given: AnyObject, live: AnyObject | undefined): AnyObject {
  const isServerSide = live !== undefined && appliersOf(live).some(({ operation }) => operation === 'Apply');
  const filed =
    given.spec && !isServerSide
      ? { ...given, spec: withoutNulls(given.spec, live?.spec) as JsonObject }
      : given;
  if (!live) {
    // A uid in a file is ignored on creation, so a remembered id in it is someone else's.
    const uid = `planned-${digest(keyOf(filed))}`;
    const { name, namespace, labels, annotations, ownerReferences } = filed.metadata;
    const maps = { labels: merged(labels), annotations: merged(annotations) };
    const identity = { uid, resourceVersion: UNSTORED, generation: 1 };
    return { ...filed, metadata: { name, namespace, ...maps, ownerReferences, ...identity } };
  }
  const content = ({
    apiVersion: _,
    kind: __,
    metadata,
    status,
    type,
    ...rest
  }: AnyObject & { type?: string }): object => rest;
  const applied = isA(filed, SECRETS) ? (withKeptKeys(filed, live) as AnyObject) : filed;
  const isSame = sameJson(content(applied), content(live));
  const { labels, annotations = {}, generation = 0, resourceVersion } = live.metadata;
  const state = Object.entries(annotations).filter(([key]) => key.startsWith('state.hawser.dev/'));
  return {
    ...applied,
    status: live.status ?? filed.status,
    metadata: {
      ...live.metadata,
      labels: merged(labels, filed.metadata.labels),
      annotations: merged(setByOtherMeans(live), filed.metadata.annotations, Object.fromEntries(state)),
      generation: generation + (isSame ? 0 : 1),
      resourceVersion: isSame ? resourceVersion : `${resourceVersion}+`,
    },
  };
}

/**
 * `kubectl apply` drops a key without a value at any depth, where `create` and a server-side apply store a null.
 * So one is kept where the live object has it.
 */
function withoutNulls(value: Json | undefined, live: Json | undefined): Json | undefined {
  if (Array.isArray(value))
    return value.map(
      (item, index) => withoutNulls(item, Array.isArray(live) ? live[index] : undefined) ?? null,
    );
  if (!isObject(value)) return value;
  const stored = new Map(Object.entries(objectIn(live)));
  return Object.fromEntries(
    Object.entries(value)
      .filter(([key, member]) => member !== null || stored.get(key) === null)
      .map(([key, member]) => [key, withoutNulls(member, stored.get(key))]),
  );
}

/** The later wins, and a key without a value removes the earlier. */
export function merged(...maps: (TextMap | undefined)[]): TextMap {
  const all: TextMap = Object.fromEntries(maps.flatMap((map) => Object.entries(map ?? {})));
  return Object.fromEntries(Object.entries(all).filter(([, value]) => typeof value === 'string'));
}

/** Applying removes the annotations that the manifest had last time, and leaves those of `kubectl annotate`. */
function setByOtherMeans(live: AnyObject): TextMap {
  const { annotations = {} } = live.metadata;
  const recorded = lastApplied(live)?.metadata?.annotations ?? {};
  const appliers = appliersOf(live);
  const wasApplied = (key: string): boolean => {
    const owners = managersOf(live).filter(
      (one) => `f:${key}` in (one.fieldsV1?.['f:metadata']?.['f:annotations'] ?? {}),
    );
    const isOwned = owners.length > 0 && owners.every((one) => appliers.includes(one));
    return isOwned || Object.hasOwn(recorded, key);
  };
  return Object.fromEntries(Object.entries(annotations).filter(([key]) => !wasApplied(key)));
}

/** Likewise a Secret's keys, except that those which it gave in `stringData` stay in `data` for ever. */
function withKeptKeys(filed: Secret, live: Secret): Secret {
  const last = lastApplied(live);
  const kept = Object.entries(live.data ?? {}).filter(([key]) => !Object.hasOwn(last?.data ?? {}, key));
  return last ? { ...filed, data: { ...Object.fromEntries(kept), ...filed.data } } : filed;
}

function lastApplied({ metadata }: KubeObject): Partial<Secret> | undefined {
  const last = tryParseJson(metadata.annotations?.[LAST_APPLIED] ?? '');
  return isObject(last) ? last : undefined;
}

function managersOf({ metadata }: AnyObject): Manager[] {
  return (metadata as { managedFields?: Manager[] }).managedFields ?? [];
}

/** Those that wrote the object's content, and remove what leaves the manifest: Helm, and any server-side apply. */
function appliersOf(live: AnyObject): Manager[] {
  return managersOf(live).filter(
    ({ manager, operation, subresource, fieldsV1 = {} }) =>
      (operation === 'Apply' || manager === 'helm') &&
      !subresource &&
      Object.keys(fieldsV1).some((key) => key !== 'f:metadata'),
  );
}
