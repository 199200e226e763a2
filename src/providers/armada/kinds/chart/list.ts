import { list } from '../../../../sdk/kube/client.ts';
import { SECRETS, type Secret } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { objectName } from '../../../../sdk/tooling/importer.ts';
import type { Found } from '../../../../sdk/tooling/inventory.ts';
import { describe, revisionOf, type Place } from '../../release/history.ts';
import type { Options } from '../../settings.ts';
import { wantedPlace } from './place.ts';
import type { Chart } from './spec.ts';

export interface FoundRelease extends Found {
  place: Omit<Place, 'as'>;
  /** Of the chart that made it. */
  ownerUid?: string;
}

/**
 * The releases that a chart has made, and all others where one of `charts` installs. It reads with the
 * caller's own rights, since a namespace whose charts are gone may have no deployer left.
 */
export function* listReleases(charts: readonly Chart[], options: Options): Reads<FoundRelease[]> {
  const secrets = yield* list<Secret>(SECRETS, { labelSelector: 'owner=helm', metadataOnly: true });
  const revisions = secrets.map(revisionOf).sort((a, b) => a.number - b.number);
  const latest = new Map(revisions.map((one) => [describe(one.place), one]));
  const namespaces = new Set(charts.map((chart) => chart.spec && wantedPlace(chart, options)?.namespace));
  return [...latest].flatMap(([what, { place, status, owner }]) => {
    const { release, namespace } = place;
    if (status === 'uninstalled' || (!owner && !namespaces.has(namespace))) return [];
    const isOrphan = owner !== undefined && !charts.some(({ metadata }) => metadata.uid === owner);
    return {
      what,
      place,
      ownerUid: owner,
      name: objectName(release),
      spec: { chart_name: release, release, namespace },
      annotations: { 'hawser.dev/adopt': release },
      unfit: 'Helm does not record where a chart came from',
      notes: isOrphan ? [`The ArmadaChart that made the ${what} is gone`] : [],
    };
  });
}
