import { isInstalled } from '../../sdk/kube/client.ts';
import { isA, type KubeObject } from '../../sdk/kube/objects.ts';
import { annotation } from '../../sdk/object-options.ts';
import type { Reads } from '../../sdk/requests.ts';
import type { Audit, AuditSource } from '../../sdk/tooling/audit.ts';
import { chartKind } from './kinds/chart/kind.ts';
import { listReleases, type FoundRelease } from './kinds/chart/list.ts';
import { wantedPlace } from './kinds/chart/place.ts';
import type { Chart } from './kinds/chart/spec.ts';
import { CHARTS } from './resources.ts';
import { readOptions } from './settings.ts';

const SYSTEM = "the cluster's Helm releases";

/** The releases whose chart is gone, and all others in the namespaces where charts install. */
export function* auditReleases(objects: readonly KubeObject[], source: AuditSource): Reads<Audit[]> {
  const options = readOptions(source.settings);
  const charts = objects.filter((one) => isA(one, CHARTS) && one.spec) as Chart[];
  if (charts.length === 0 && (source.isFromFiles || !(yield* isInstalled(CHARTS)))) return [];
  if (!source.hasCluster) return [{ system: SYSTEM, resources: [], errors: ['There is no kubeconfig'] }];

  const places = charts.map((chart) => ({ chart, wanted: wantedPlace(chart, options) }));
  const isDeclared = ({ place, ownerUid }: FoundRelease): boolean =>
    places.some(({ chart, wanted }) => {
      if (ownerUid === chart.metadata.uid) return true;
      const isNamed = wanted?.release === place.release && wanted.namespace === place.namespace;
      return isNamed && annotation(chart, 'adopt') === place.release;
    });
  const kind = chartKind(options);
  const resources = (yield* listReleases(charts, options))
    // Files say nothing of the charts of other namespaces.
    .filter(
      ({ place }) =>
        !source.isFromFiles || places.some(({ wanted }) => wanted?.namespace === place.namespace),
    )
    .map((found) => ({
      ...found,
      kind,
      shown: { kind: CHARTS.kind, name: found.place.release, namespace: found.place.namespace },
      isDeclared: isDeclared(found),
    }));
  const notes = source.isFromFiles
    ? []
    : resources.flatMap((one) => (one.isDeclared ? [] : (one.notes ?? [])));
  return [{ system: SYSTEM, resources, notes }];
}
