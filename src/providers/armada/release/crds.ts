import { LRUCache } from 'lru-cache';
import { isObject, memberOf, objectIn, sameJson, textIn } from '../../../data/json.ts';
import { apply, create, discover, get, KubeRefusal } from '../../../sdk/kube/client.ts';
import {
  CRDS,
  isA,
  titleOf,
  type KubeObject,
  type Manifest,
  type Resource,
} from '../../../sdk/kube/objects.ts';
import { pause, type Reads, type Script } from '../../../sdk/requests.ts';
import { failed, Problem } from '../../../sdk/verdict.ts';
import type { Place } from './history.ts';
import { readObjects, takenBy } from './objects.ts';

/** As long as Helm would wait. */
const SERVED_WITHIN = 60_000;
const SERVED_POLL = 250;

/**
 * Makes the objects under `crds/` that are missing. A CRD that exists may be another release's, and holds
 * data, so it is applied again only on request, and never if that release has it among its templates.
 */
export function* installCrds(place: Place, objects: readonly Manifest[], updates: boolean): Script<void> {
  const written: Manifest[] = [];
  for (const definition of objects.filter((one) => isA(one, CRDS))) {
    const live = yield* createIfMissing(place, definition);
    const isDue = live && updates && isOutdated(place, definition, live);
    const manifest = { ...definition, metadata: { ...definition.metadata, namespace: undefined } };
    if (isDue) yield* apply(CRDS, manifest, { manager: 'hawser', as: place.as });
    if (isDue || !live) written.push(definition);
  }
  for (const definition of written) yield* untilServed(definition);
  for (const other of objects.filter((one) => !isA(one, CRDS))) yield* createIfMissing(place, other);
}

export function isOutdated(place: Place, definition: Manifest, live: KubeObject): boolean {
  return !takenBy(place, live) && !sameJson(meaningOf(definition.spec), meaningOf(live.spec));
}

/** The fields of `live` that `definition` has no room for, as `v1.spec.size`. */
export function droppedFields(definition: Manifest, live: KubeObject): string[] {
  const schemasOf = ({ spec }: Manifest | KubeObject): Map<string, unknown> =>
    new Map(
      [memberOf(spec, 'versions')]
        .flat()
        .map((one) => [textIn(memberOf(one, 'name')), memberOf(memberOf(one, 'schema'), 'openAPIV3Schema')]),
    );
  const next = schemasOf(definition);
  // The API server refuses to drop a version that objects are stored in.
  return [...schemasOf(live)].flatMap(([name, old]) =>
    next.has(name) ? lost(name, old, next.get(name)) : [],
  );
}

function lost(path: string, old: unknown, next: unknown): string[] {
  const keepsAll = (schema: unknown): boolean =>
    memberOf(schema, 'x-kubernetes-preserve-unknown-fields') === true;
  const others = memberOf(next, 'additionalProperties');
  const named = Object.entries(objectIn(memberOf(old, 'properties'))).flatMap(([key, schema]) => {
    const successor = memberOf(memberOf(next, 'properties'), key) ?? others;
    if (successor) return lost(`${path}.${key}`, schema, successor);
    return keepsAll(next) ? [] : [`${path}.${key}`];
  });
  const nested = ['items', 'additionalProperties'].flatMap((key) =>
    memberOf(old, key) && memberOf(next, key)
      ? lost(`${path}[*]`, memberOf(old, key), memberOf(next, key))
      : [],
  );
  const wasOpen = keepsAll(old) || memberOf(old, 'additionalProperties');
  return [...named, ...nested, ...(wasOpen && !keepsAll(next) && !others ? [`${path}.*`] : [])];
}

/** Returns what was there already. */
function* createIfMissing(place: Place, rendered: Manifest): Script<KubeObject | undefined> {
  const [{ manifest, resource, live } = {}] = yield* readObjects(place, [rendered]);
  const unknown = `The cluster has no ${rendered.kind} in ${rendered.apiVersion}, which crds/ holds`;
  if (!manifest || !resource) throw new Problem(failed('InstallError', unknown));
  if (!live) yield* create(resource, manifest, { as: place.as });
  return live;
}

function* untilServed(definition: Manifest): Reads<void> {
  const { spec } = definition;
  const versions = [memberOf(spec, 'versions')].flat().filter((one) => memberOf(one, 'served') === true);
  const plural = memberOf(memberOf(spec, 'names'), 'plural');
  const isIt = (one: Resource): boolean => one.plural === plural;
  for (const version of versions) {
    const apiVersion = `${textIn(memberOf(spec, 'group'))}/${textIn(memberOf(version, 'name'))}`;
    for (let waited = 0; !(yield* discover(apiVersion, 0)).some(isIt); waited += SERVED_POLL) {
      const late = `${titleOf(definition)} was written, and is not served after 60 s`;
      if (waited >= SERVED_WITHIN) throw new Problem(failed('InstallError', late));
      yield* pause(SERVED_POLL);
    }
  }
}

/** Tells which of a chart's CRDs the cluster has otherwise. */
export class CrdComparer {
  /** A CRD can have a megabyte, so it is read whole only once for each of its generations. */
  readonly #isAlike = new LRUCache<string, boolean>({ max: 10_000 });

  /** @param inputs stands for the chart's files and values. */
  *warnings(place: Place, objects: readonly Manifest[], inputs: string): Reads<string[]> {
    const warnings: string[] = [];
    for (const definition of objects.filter((one) => isA(one, CRDS))) {
      const fault = yield* this.#fault(place, definition, inputs);
      if (fault) warnings.push(`${titleOf(definition)} ${fault}`);
    }
    return warnings;
  }

  *#fault({ as }: Place, { metadata: { name }, spec }: Manifest, inputs: string): Reads<string | undefined> {
    try {
      const seen = yield* get(CRDS, undefined, name, { as, live: true, metadataOnly: true });
      if (!seen)
        return "is under the chart's crds/ and not in the cluster: apply it yourself, or have an upgrade do so under crd_policy";
      const pair = [inputs, seen.metadata.uid, seen.metadata.generation].join();
      const isAlike =
        this.#isAlike.get(pair) ??
        sameJson(meaningOf(spec), meaningOf((yield* get(CRDS, undefined, name, { as, live: true }))?.spec));
      this.#isAlike.set(pair, isAlike);
      return isAlike
        ? undefined
        : "differs from the one under the chart's crds/: apply it yourself, or have an upgrade do so under crd_policy: update";
    } catch (error) {
      if (!(error instanceof KubeRefusal) || error.status !== 403) throw error;
      return "cannot be compared with the one under the chart's crds/, since the deployer may not get it";
    }
  }
}

export function isAboutCrds(warning: string): boolean {
  return warning.startsWith(CRDS.kind);
}

/** Without what the API server fills in, or drops. A conversion webhook is often set by its operator. */
function meaningOf(spec: unknown): unknown {
  const { versions, scope, names } = objectIn(spec);
  const { kind, shortNames, categories } = objectIn(names);
  return withoutEmpty({ versions, scope, kind, shortNames, categories });
}

function withoutEmpty(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutEmpty);
  if (!isObject(value)) return value;
  const says = (key: string, member: unknown): boolean => {
    if (key === 'default') return member !== null;
    if (isObject(member))
      return Object.keys(member).length > 0 || !['properties', 'subresources'].includes(key);
    if (Array.isArray(member)) return member.length > 0;
    return Boolean(member) || (member === 0 && key !== 'priority');
  };
  const members = Object.entries(value).map(([key, member]) => [key, withoutEmpty(member)] as const);
  return Object.fromEntries(members.filter(([key, member]) => says(key, member)));
}
