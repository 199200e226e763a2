import { isObject, objectIn, textIn, type Json, type JsonObject } from '../../data/json.ts';
import { nearest, suggestion } from '../../data/spelling.ts';
import { DNS_LABEL, DNS_SUBDOMAIN } from '../../sdk/kube/names.ts';
import { groupOf, SECRETS, type KubeObject } from '../../sdk/kube/objects.ts';
import { annotationChoices, readObjectOptions, type Defaults } from '../../sdk/object-options.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import { shown } from '../../sdk/tooling/review.ts';
import type { Fault } from '../../sdk/validation.ts';
import { Problem } from '../../sdk/verdict.ts';
import { examineSpec } from './spec.ts';

/** What the API server would say of a document, and the service of its annotations. */
export interface Admission {
  faults: Fault[];
  /** Set if the object can be looked into further, whatever its faults. */
  usable?: { kind: ServedKind; spec: unknown; hasBlanks?: boolean };
}

const OBJECT_FIELDS = ['apiVersion', 'kind', 'metadata', 'spec', 'status'];
const METADATA_FIELDS = (
  'name namespace labels annotations finalizers ownerReferences generateName uid resourceVersion generation ' +
  'creationTimestamp deletionTimestamp deletionGracePeriodSeconds managedFields selfLink'
).split(' ');
const LABEL_TEXT = /^([a-z\d]([\w.-]{0,61}[a-z\d])?)?$/i;
const LABEL_RULE = 'at most 63 letters, digits and inner - _ .';
const BASE64 = /^[A-Za-z\d+/]*={0,2}$/;

const isObjectName = (name: string): boolean => DNS_SUBDOMAIN.test(name);

/** An empty one stands for the default. */
export function isNamespaceName(name: string): boolean {
  return name === '' || DNS_LABEL.test(name);
}

/** Undefined for a document that is no named Kubernetes object and does not look like one of ours. */
export function admit(value: Json, kinds: readonly ServedKind[], defaults: Defaults): Admission | undefined {
  if (!isObject(value)) return undefined;
  const { apiVersion, kind: kindName, metadata } = value;
  const kind = kinds.find(({ resource }) => resource.kind === kindName && resource.apiVersion === apiVersion);
  const misnamed = kind ? undefined : misnaming(value, kinds);
  if (misnamed) return { faults: [misnamed] };

  const isSecret = apiVersion === SECRETS.apiVersion && kindName === SECRETS.kind;
  const nameless = [
    ...(isObject(metadata) && (metadata.name ?? undefined) !== undefined
      ? []
      : [{ keys: ['metadata'], message: 'metadata.name is required' }]),
    ...notText(metadata, ['metadata'], ['name', 'namespace']),
  ];
  const faults = [
    ...nameless,
    ...['labels', 'annotations'].flatMap((key) => notText(objectIn(metadata)[key], ['metadata', key])),
    ...(isSecret ? ['data', 'stringData'].flatMap((key) => notText(value[key], [key])) : []),
  ];
  if (isSecret) return { faults: [...faults, ...notBase64(value.data)] };
  if (!kind) return textIn(apiVersion) && textIn(kindName) && faults.length === 0 ? { faults } : undefined;

  const { spec, hasBlanks, faults: specFaults } = examineSpec(kind, value.spec);
  return {
    faults: [
      ...faults,
      ...metadataFaults(objectIn(metadata)),
      // Another operator's CRD may have its fields outside `spec`.
      ...(kind.crd !== 'foreign' && kind.crd.isPredecessors ? [] : unknownFields(value, [], OBJECT_FIELDS)),
      ...specFaults,
      ...annotationFaults(objectIn(objectIn(metadata).annotations), value.spec, kind, defaults),
    ],
    usable: nameless.length === 0 && spec !== undefined ? { kind, spec, hasBlanks } : undefined,
  };
}

/** Our groups hold other projects' kinds too, so only a slip for one of ours is a fault. */
function misnaming({ apiVersion, kind }: JsonObject, kinds: readonly ServedKind[]): Fault | undefined {
  const group = typeof apiVersion === 'string' ? apiVersion.split('/')[0] : undefined;
  const resources = kinds
    .map(({ resource }) => resource)
    .filter((one) => [undefined, groupOf(one)].includes(group));
  if (!kind)
    return group !== undefined && resources.length > 0
      ? { keys: [], message: 'kind is required' }
      : undefined;
  const plain = textIn(kind).normalize('NFKC').trim().toLowerCase();
  const meant = resources.find((one) => one.kind.toLowerCase() === plain);
  if (meant)
    return {
      keys: ['apiVersion'],
      message: `this must be apiVersion ${meant.apiVersion}, kind ${meant.kind}`,
    };
  const near =
    group &&
    nearest(
      textIn(kind),
      resources.map((one) => one.kind),
    );
  return near
    ? { keys: ['kind'], message: `${group} has no kind ${shown(kind)}; did you mean "${near}"?` }
    : undefined;
}

function metadataFaults(metadata: JsonObject): Fault[] {
  const names = Object.entries({ name: isObjectName, namespace: isNamespaceName })
    .filter(([key, isValid]) => typeof metadata[key] === 'string' && !isValid(metadata[key]))
    .map(([key]) => ({
      keys: ['metadata', key],
      message: `metadata.${key} must be a DNS name: lower-case letters, digits and inner hyphens, not ${shown(metadata[key])}`,
    }));
  const labels = ['labels', 'annotations'].flatMap((map) =>
    Object.entries(objectIn(metadata[map])).flatMap(([key, value]) => {
      const keys = ['metadata', map, key];
      if (!isKey(map === 'labels' ? key : key.toLowerCase()))
        return {
          keys,
          message: `metadata.${map} has the key ${shown(key)}; a key is an optional DNS name and /, and then ${LABEL_RULE}`,
        };
      const isFit = map === 'annotations' || LABEL_TEXT.test(textIn(value));
      return isFit ? [] : { keys, message: `${keys.join('.')} is ${shown(value)}; a label is ${LABEL_RULE}` };
    }),
  );
  return [...unknownFields(metadata, ['metadata'], METADATA_FIELDS), ...names, ...labels];
}

function isKey(key: string): boolean {
  const [, prefix, name] = /^(?:([^/]*)\/)?([^/]+)$/.exec(key) ?? [];
  return name !== undefined && LABEL_TEXT.test(name) && (prefix === undefined || isObjectName(prefix));
}

function unknownFields(map: JsonObject, path: string[], known: string[]): Fault[] {
  return Object.keys(map)
    .filter((key) => !known.includes(key))
    .map((key) => ({
      keys: [...path, key],
      message: `${[...path, key].join('.')} is not a known field${suggestion(key, known)}`,
    }));
}

/** One at a time, since the service stops at the first. */
function annotationFaults(
  annotations: JsonObject,
  spec: unknown,
  kind: ServedKind,
  defaults: Defaults,
): Fault[] {
  return Object.entries(annotations).flatMap(([key, given]) => {
    // kubectl 1.32 drops a key without a value, and 1.34 stores it empty.
    const value = given ?? '';
    try {
      const object = {
        apiVersion: kind.resource.apiVersion,
        metadata: { annotations: { [key]: value } },
        spec,
      };
      if (typeof value === 'string') readObjectOptions(object as KubeObject, kind, defaults);
      return [];
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      const known = annotationChoices(kind);
      const hint = known.has(key) ? suggestion(value, known.get(key) ?? []) : suggestion(key, known.keys());
      return { keys: ['metadata', 'annotations', key], message: error.message + hint };
    }
  });
}

function notBase64(data: Json | undefined): Fault[] {
  return Object.entries(objectIn(data))
    .map(([key, value]) => [key, textIn(value).replace(/[\r\n]/g, '')] as const)
    .filter(([, value]) => value.length % 4 !== 0 || !BASE64.test(value))
    .map(([key]) => ({
      keys: ['data', key],
      message: `data.${key} is not base64; plain text goes in stringData`,
    }));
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
