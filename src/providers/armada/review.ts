import { isA, type KubeObject, type Resource } from '../../sdk/kube/objects.ts';
import {
  inOwnWords,
  objectThing,
  stallsOf,
  type Link,
  type Objection,
  type Reference,
  type Reviewer,
  type Thing,
} from '../../sdk/review.ts';
import { specWarnings } from './inputs/inputs.ts';
import { sourceOf } from './inputs/source.ts';
import { requirePlace } from './kinds/chart/place.ts';
import { awaited, deletedBeforeUpgrade } from './kinds/chart/selection.ts';
import type { Chart } from './kinds/chart/spec.ts';
import { isSequenced, memberNames, type List } from './kinds/order/spec.ts';
import type { V1Chart } from './kinds/v1/spec.ts';
import { translate } from './kinds/v1/translate.ts';
import { candidates } from './lookup.ts';
import { CHARTS, GROUPS, MANIFESTS, V1_CHARTS } from './resources.ts';
import type { Options } from './settings.ts';
import { isLibrary, targetWarnings } from './status.ts';

export function reviewer(options: Options): Reviewer {
  return {
    runsDown: true,
    check: (object) => [
      ...(isA(object, CHARTS) ? checkChart(object as Chart, options) : []),
      ...stallsOf(() => isA(object, V1_CHARTS) && translate(object as V1Chart)),
      ...targetWarnings(object).map(asWarning),
    ],
    outline: (object) => ({
      declares: [objectThing(object, object.metadata)],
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
      () => deletedBeforeUpgrade(spec),
    ),
    ...specWarnings(chart, options).map(asWarning),
  ];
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
function links(objects: readonly KubeObject[], { crossNamespace }: Options): Link[] {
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
      return ((object as Chart).spec.dependencies ?? []).map((name) => {
        const from = resolve(CHARTS, object, name).thing;
        return { from, to: own(object), object, label: 'subchart of', isAside: true };
      });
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
