import { unlessForbidden } from '../../../../sdk/kube/client.ts';
import { isSameObject, type KubeObject } from '../../../../sdk/kube/objects.ts';
import { mayBeRetained } from '../../../../sdk/object-options.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { listInScope } from '../../lookup.ts';
import { readHistory, type Place } from '../../release/history.ts';
import { CHARTS } from '../../resources.ts';
import type { Options } from '../../settings.ts';
import { inheritedBy } from '../order/ownership.ts';
import { leavesWithItsLists } from '../order/removal.ts';
import { Site } from '../order/site.ts';
import { wantedPlace } from './place.ts';
import type { Chart } from './spec.ts';

/** The charts that could have a release where this one has. */
export function listPeers(chart: Chart, options: Options, { metadataOnly = false } = {}): Reads<Chart[]> {
  const scope = { ...options, crossNamespace: options.targetNamespaces };
  return listInScope<Chart>(CHARTS, chart.metadata.namespace, scope, { metadataOnly });
}

/** Another chart that names the release, has access to it, and expects it to stay. */
export function* findHeir(chart: Chart, place: Place, options: Options): Reads<KubeObject | undefined> {
  for (const other of yield* listPeers(chart, options)) {
    const theirs = isSameObject(other, chart) ? undefined : placeIfNamed(other, chart, place, options);
    if (!theirs || !(yield* expectsItToStay(other, options))) continue;
    if (theirs.as === place.as || (yield* unlessForbidden(readHistory(theirs)))) return other;
  }
  return undefined;
}

/** The release under the other chart's identity, if that names it. */
function placeIfNamed(other: Chart, chart: Chart, place: Place, options: Options): Place | undefined {
  // An object without a spec passes the CRD.
  const theirs = (other.spec as Chart['spec'] | undefined) && wantedPlace(other, options);
  if (theirs?.namespace !== place.namespace) return undefined;
  // A new member has no prefix until its list has adopted it.
  const mayGetPrefix = !inheritedBy(other).prefix && !other.status?.release;
  const isNamed =
    theirs.release === place.release || (mayGetPrefix && other.spec.release === chart.spec.release);
  return isNamed ? theirs : undefined;
}

/** Of two stages of one release, the earlier is still there while their group removes the later. */
function* expectsItToStay(chart: Chart, options: Options): Reads<boolean> {
  if (mayBeRetained(chart, options)) return true;
  if (chart.metadata.deletionTimestamp) return false;
  return !leavesWithItsLists(chart, yield* Site.read(chart.metadata.namespace, options));
}
