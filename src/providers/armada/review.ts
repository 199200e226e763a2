import { isVersionOrRange } from '../../sdk/helm/versions.ts';
import { CONFIG_MAPS, isA, SECRETS, type KubeObject, type Resource } from '../../sdk/kube/objects.ts';
import type { Reads } from '../../sdk/requests.ts';
import {
  inOwnWords,
  objectThing,
  shown,
  stallsOf,
  warning,
  type Link,
  type Objection,
  type Reference,
  type Reviewer,
  type Thing,
} from '../../sdk/tooling/review.ts';
import { specWarnings } from './inputs/inputs.ts';
import { sourceOf } from './inputs/source.ts';
import { targetPaths } from './inputs/values.ts';
import { requirePlace } from './kinds/chart/place.ts';
import { awaited, deletedBeforeUpgrade } from './kinds/chart/selection.ts';
import type { Chart } from './kinds/chart/spec.ts';
import { isSequenced, memberNames, type List } from './kinds/order/spec.ts';
import type { V1Chart } from './kinds/v1/spec.ts';
import { translate } from './kinds/v1/translate.ts';
import { candidates } from './lookup.ts';
import { CHARTS, GROUPS, MANIFESTS } from './resources.ts';
import type { Options } from './settings.ts';
import { isLibrary, targetWarnings } from './target-state.ts';

export function reviewer(options: Options): Reviewer {
  if (options.v1) return { check: (object) => checkV1(object as V1Chart) };
  return {
    runsDown: true,
    check: (object) => [
      ...(isA(object, CHARTS) ? checkChart(object as Chart, options) : []),
      ...targetWarnings(object).map(asWarning),
    ],
    outline: (object) => ({
      declares: [thingOf(object)],
      // The files need not hold every namespace.
      refers: options.crossNamespace ? [] : referencesOf(object),
    }),
    links: (objects) => links(objects, options),
  };
}

function checkChart(chart: Chart, options: Options): Objection[] {
  const { spec } = chart;
  const sourceFaults = stallsOf(() => sourceOf(spec, '')).map((fault) => ({
    ...fault,
    keys: ['spec', 'source', /\bsource\.(\w+)/.exec(fault.message)?.[1] ?? ''],
  }));
  // Of a library only the source is used.
  if (isLibrary(chart)) return sourceFaults;
  return [
    ...sourceFaults,
    ...stallsOf(
      () => requirePlace(chart, options),
      () => awaited(spec),
      () => targetPaths(spec),
      () => deletedBeforeUpgrade(spec),
    ),
    ...specWarnings(chart, options).map(asWarning),
    ...doubtfulVersion(chart),
  ];
}

/** Only a warning, since an index or a tag may hold any text. */
function doubtfulVersion({ spec: { source } }: Chart): Objection[] {
  const version = source.version?.trim() || '*';
  const isTagOrDigest = source.type === 'oci' && /^\w[\w.+:-]*$/.test(version);
  if (!['helm', 'oci'].includes(source.type) || isTagOrDigest || isVersionOrRange(version)) return [];
  return [
    warning(
      ['spec', 'source', 'version'],
      `is ${shown(version)}, which is neither a version nor a range such as ">=1.2, <2"`,
    ),
  ];
}

function checkV1(object: V1Chart): Objection[] {
  const faults = stallsOf(() => translate(object));
  if (faults.length > 0) return faults;
  const { chart, warnings } = translate(object);
  return [
    ...stallsOf(() => sourceOf(chart.spec, '')).map((fault) => ({
      ...fault,
      keys: ['data', 'source', 'location'],
    })),
    ...warnings.map(asWarning),
  ];
}

/** A chart's caption has no `location`, which may hold a password. */
function thingOf(object: KubeObject): Thing {
  const thing = objectThing(object, object.metadata);
  const source = isA(object, CHARTS) ? (object as Chart).spec.source : undefined;
  const version = source?.type === 'git' ? source.reference : source?.version;
  return version ? { ...thing, caption: `${thing.caption}, ${source?.type} ${version}` } : thing;
}

/** From the Secrets and ConfigMaps that it reads. They are seldom among the files, so none counts as missing. */
function inputsOf(chart: Chart): Link[] {
  const { source, values_from: entries = [] } = chart.spec;
  const read = entries.map(({ kind, name }) => ({
    resource: kind === 'Secret' ? SECRETS : CONFIG_MAPS,
    name,
    label: 'values',
  }));
  if (source.secret_ref) read.push({ resource: SECRETS, name: source.secret_ref.name, label: 'login' });
  return read.map(({ resource, name, label }) => {
    const from = { ...objectThing(resource, { namespace: chart.metadata.namespace, name }), isBuiltIn: true };
    return { from, to: thingOf(chart), object: chart, label, isAside: true };
  });
}

function asWarning(message: string): Objection {
  return { ...inOwnWords(message), isWarning: true };
}

function referencesOf(object: KubeObject): Reference[] {
  const field = isA(object, CHARTS) ? 'dependencies' : isA(object, GROUPS) ? 'chart_group' : 'chart_groups';
  const { namespace } = object.metadata;
  return ((object.spec as Record<string, string[] | undefined>)[field] ?? []).map((name, index) => ({
    thing: objectThing(isA(object, MANIFESTS) ? GROUPS : CHARTS, { namespace, name }),
    keys: ['spec', field, `${index}`],
    // A chart may vendor its dependency, or a chart root hold it.
    isOftenElsewhere: isA(object, CHARTS),
  }));
}

/** Each link leads to what starts next: from a group to its charts, and from its last ones to the next group. */
function* links(objects: readonly KubeObject[], { crossNamespace }: Options): Reads<Link[]> {
  const pools = new Map(
    [CHARTS, GROUPS].map((resource) => [resource, objects.filter((one) => isA(one, resource))]),
  );
  const own = (object: KubeObject): Thing => objectThing(object, object.metadata);

  function resolve(resource: Resource, { metadata: { namespace } }: KubeObject, name: string) {
    const [found, rival] = candidates(pools.get(resource) ?? [], namespace, name);
    const object = !rival && (crossNamespace || found?.metadata.namespace === namespace) ? found : undefined;
    return { object, thing: object ? own(object) : objectThing(resource, { namespace, name }) };
  }
  const chartsOf = (group: KubeObject): Thing[] =>
    memberNames(group as List).map((name) => resolve(CHARTS, group, name).thing);

  return objects.flatMap((object): Link[] => {
    if (isA(object, CHARTS)) {
      const subcharts = ((object as Chart).spec.dependencies ?? []).map((name) => {
        const from = resolve(CHARTS, object, name).thing;
        return { from, to: own(object), object, label: 'subchart of', isAside: true };
      });
      return [...subcharts, ...inputsOf(object as Chart)];
    }
    if (isA(object, GROUPS)) {
      const charts = chartsOf(object);
      return charts.map((to, at) => {
        const earlier = isSequenced(object as List) ? charts[at - 1] : undefined;
        return { from: earlier ?? own(object), to, object, label: earlier && 'then' };
      });
    }
    let last = [own(object)];
    return (isA(object, MANIFESTS) ? memberNames(object as List) : []).flatMap((name, at) => {
      const { object: group, thing: to } = resolve(GROUPS, object, name);
      const entering = last.map((from) => ({ from, to, object, label: at > 0 ? 'then' : undefined }));
      const charts = group ? chartsOf(group).slice(isSequenced(group as List) ? -1 : 0) : [];
      last = charts.length > 0 ? charts : [to];
      return entering;
    });
  });
}
