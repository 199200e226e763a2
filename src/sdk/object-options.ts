import { parseDuration } from '../data/duration.ts';
import { matchesGlob } from '../data/globs.ts';
import { isObject } from '../data/json.ts';
import { commaList } from '../data/lists.ts';
import { adoptionOf } from './adoption.ts';
import type { KubeObject } from './kube/objects.ts';
import { Problem, stall } from './verdict.ts';

/** To the engine `signal` is `report`. The kind tells whoever does the repairs, and marks no field as `edited`. */
export type DriftPolicy = 'correct' | 'report' | 'block' | 'signal';
/** `guarded` deletes too, but no queue that holds a message, and no data that the object did not make. */
export type DeletionPolicy = 'guarded' | 'delete' | 'retain';

export const DELETION_POLICIES: DeletionPolicy[] = ['guarded', 'delete', 'retain'];
export const DEFAULT_DELETION_POLICY: DeletionPolicy = 'guarded';
export const DEFAULT_INTERVAL = 60_000;
export const MIN_INTERVAL = 1000;

/** What the object's `hawser.dev/` annotations ask for, over the service's defaults. */
export interface ObjectOptions {
  driftPolicy: DriftPolicy;
  deletionPolicy: DeletionPolicy;
  /** Globs for the paths that are no drift. */
  ignoreDrift: string[];
  paused: boolean;
  /** In milliseconds. */
  interval: number;
  reconcileRequestedAt?: string;
  /** Absent for one that only came along with a copy. */
  adopt?: string;
}

export interface Defaults {
  interval: number;
  deletionPolicy: DeletionPolicy;
  /** For the kinds that offer it. */
  driftPolicy?: DriftPolicy;
}

interface KindDefaults {
  driftPolicies: DriftPolicy[];
  narrowDriftPolicies?(object: KubeObject): DriftPolicy[] | undefined;
  interval?: number;
}

const PREFIX = 'hawser.dev/';
const KEYS = [
  'drift-policy',
  'deletion-policy',
  'ignore-drift',
  'paused',
  'interval',
  'reconcile-requested-at',
  'adopt',
  'allowed-namespaces',
] as const;
type Key = (typeof KEYS)[number];

/** A misspelling stalls the object: read as "not set", `retian` would mean `delete`. */
export function readObjectOptions(object: KubeObject, kind: KindDefaults, defaults: Defaults): ObjectOptions {
  const driftPolicies = kind.narrowDriftPolicies?.(object) ?? kind.driftPolicies;
  const unknown = unknownKey(object);
  if (unknown) throw invalid(`${unknown} is not known; after ${PREFIX} the choices are ${KEYS.join(', ')}`);

  const defaultDriftPolicy = driftPolicies.find((one) => one === defaults.driftPolicy) ?? driftPolicies[0];
  choice(object, 'deletion-policy', DELETION_POLICIES);
  return {
    driftPolicy: choice(object, 'drift-policy', driftPolicies) ?? defaultDriftPolicy ?? 'correct',
    deletionPolicy: deletionPolicyOf(object, defaults),
    ignoreDrift: commaList(annotation(object, 'ignore-drift')),
    paused: choice(object, 'paused', ['true', 'false']) === 'true',
    interval: interval(object) ?? kind.interval ?? defaults.interval,
    reconcileRequestedAt: annotation(object, 'reconcile-requested-at'),
    adopt: adoptionOf(object),
  };
}

/** Each annotation that an object may have, with its values where there are only a few. */
export function annotationChoices({ driftPolicies }: KindDefaults): Map<string, string[] | undefined> {
  const choices: Partial<Record<Key, string[]>> = {
    'drift-policy': driftPolicies,
    'deletion-policy': DELETION_POLICIES,
    paused: ['true', 'false'],
  };
  return new Map(KEYS.map((key) => [PREFIX + key, choices[key]]));
}

/**
 * Needs nothing else about the object to be valid, so that `retain` is always a way out.
 * `spec.deletionPolicy` is read for every kind, since objects judge each other's policy without knowing the
 * kind. Its `delete` asks for nothing, since the CRD fills it in.
 */
export function deletionPolicyOf(
  object: KubeObject,
  defaults: Pick<Defaults, 'deletionPolicy'>,
): DeletionPolicy {
  if (isObject(object.spec) && object.spec.deletionPolicy === 'retain') return 'retain';
  const asked = annotation(object, 'deletion-policy') ?? defaults.deletionPolicy;
  return DELETION_POLICIES.find((policy) => policy === asked) ?? 'guarded';
}

export function isRetained(object: KubeObject, defaults: Pick<Defaults, 'deletionPolicy'>): boolean {
  return deletionPolicyOf(object, defaults) === 'retain';
}

/** For another object's deletion, which must not take a misspelt `retain` on this one for `delete`. */
export function mayBeRetained(object: KubeObject, defaults: Pick<Defaults, 'deletionPolicy'>): boolean {
  const asked = annotation(object, 'deletion-policy');
  const isMisspelt = asked !== undefined && !DELETION_POLICIES.some((policy) => policy === asked);
  return isMisspelt || unknownKey(object) !== undefined || isRetained(object, defaults);
}

/** For another object's deletion, which must take a misspelt value for a pause too. */
export function mayBePaused(object: KubeObject): boolean {
  return (annotation(object, 'paused') ?? 'false') !== 'false';
}

export function isIgnored({ ignoreDrift }: Pick<ObjectOptions, 'ignoreDrift'>, path: string): boolean {
  return ignoreDrift.some((glob) => matchesGlob(glob, path));
}

export function annotation(object: KubeObject, key: Key): string | undefined {
  return object.metadata.annotations?.[PREFIX + key];
}

/** Kubernetes accepts capitals in an annotation's prefix. Other tools have a deletion policy too, under their own. */
export function unknownKey(
  { apiVersion, metadata }: KubeObject,
  alsoKnown: string[] = [],
): string | undefined {
  const known = [...KEYS.map((key) => PREFIX + key), ...alsoKnown];
  const [group = ''] = apiVersion.split('/');
  function isMeantForHawser(key: string): boolean {
    const [prefix = '', name] = key.toLowerCase().split('/');
    const isNear = prefix.startsWith('hawser') || `.${group}`.endsWith(`.${prefix}`);
    return `${prefix}/` === PREFIX || (name === 'deletion-policy' && isNear);
  }
  return Object.keys(metadata.annotations ?? {}).find((key) => isMeantForHawser(key) && !known.includes(key));
}

function choice<T extends string>(object: KubeObject, key: Key, choices: T[]): T | undefined {
  const value = annotation(object, key);
  if (value === undefined || choices.includes(value as T)) return value as T | undefined;
  throw invalid(`${PREFIX}${key} is ${JSON.stringify(value)}; the choices are ${choices.join(', ')}`);
}

function interval(object: KubeObject): number | undefined {
  const value = annotation(object, 'interval');
  if (value === undefined) return undefined;
  const duration = parseDuration(value);
  if (duration !== undefined && duration >= MIN_INTERVAL) return duration;
  throw invalid(`${PREFIX}interval is ${JSON.stringify(value)}; it must be 1s or more, such as 90s or 5m`);
}

function invalid(fault: string): Problem {
  return stall('InvalidAnnotation', `Annotation ${fault}`);
}
