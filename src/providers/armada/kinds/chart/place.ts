import { digest } from '../../../../data/digest.ts';
import { readLock, type Lock } from '../../../../sdk/kube/lease.ts';
import { DNS_LABEL, DNS_SUBDOMAIN, truncateName } from '../../../../sdk/kube/names.ts';
import { versionOf, type KubeObject } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { invalidSpec, Postponed, stall } from '../../../../sdk/verdict.ts';
import { isPending, lastDeployed, readHistory, type Place, type Revision } from '../../release/history.ts';
import type { Options } from '../../settings.ts';
import { inheritedBy } from '../order/ownership.ts';
import type { Chart, ChartSnapshot, ChartSpec } from './spec.ts';

const isReleaseName = (name: string): boolean => name.length <= 53 && DNS_SUBDOMAIN.test(name);

/** A release as one call saw it. */
export interface Release {
  place: Place;
  /** Latest first. */
  history: Revision[];
  latest: Revision | undefined;
  /** The last revision that was deployed, unless it has been uninstalled since. */
  base: Revision | undefined;
  lock: Lock;
}

/** The latest revision, if the release is this chart's and has not been uninstalled. */
export function ownRevision({ latest }: Release, chart: KubeObject): Revision | undefined {
  return latest?.owner === chart.metadata.uid && latest.status !== 'uninstalled' ? latest : undefined;
}

/** Where the spec puts the release. Undefined when no release could be there. */
export function wantedPlace(chart: KubeObject<ChartSpec>, options: Options): Place | undefined {
  const { prefix } = options.releasePrefix ? inheritedBy(chart) : {};
  const release = prefix ? `${prefix}-${chart.spec.release}` : chart.spec.release;
  const namespace = (options.targetNamespaces && chart.spec.namespace) || chart.metadata.namespace;
  return placeAt(release, namespace, chart, options);
}

export function requirePlace(chart: Chart, options: Options): Place {
  const place = wantedPlace(chart, options);
  if (place) return place;
  throw invalidSpec(
    isReleaseName(chart.spec.release)
      ? 'spec.namespace, or spec.release with its prefix, is not a valid name'
      : 'spec.release must be at most 53 lower-case letters, digits, dashes and dots',
  );
}

/** Where this object last ran Helm. */
export function rememberedPlace({ object, memory }: ChartSnapshot, options: Options): Place | undefined {
  const { release } = memory.facts;
  if (!release) return undefined;
  // A tenant can edit the annotation, so it opens no namespace that the spec could not name.
  if (release.namespace !== object.metadata.namespace && !options.targetNamespaces) {
    const message = `Its release is in ${release.namespace}, so give Hawser --armada-target-namespaces`;
    throw stall('ReleaseMoved', message);
  }
  return placeAt(release.name, release.namespace, object, options);
}

/** The release that this object is about. One that it made under another name is neither stranded nor removed. */
export function* findRelease(snapshot: ChartSnapshot, options: Options): Reads<Release> {
  const release = yield* locate(snapshot, options);
  const { from = 0, upTo = 0 } = snapshot.memory.facts.rollback ?? {};
  for (const one of release.history) if (one.number > from && one.number <= upTo) one.byHand = false;
  return release;
}

function* locate(snapshot: ChartSnapshot, options: Options): Reads<Release> {
  const { object, now } = snapshot;
  const wanted = requirePlace(object, options);
  const earlier = rememberedPlace(snapshot, options);
  if (earlier && (earlier.release !== wanted.release || earlier.namespace !== wanted.namespace)) {
    const old = yield* readRelease(earlier, options, now);
    if (ownRevision(old, object) || old.lock.held) {
      // Only the prefix differs, and that is for new releases.
      if (
        snapshot.memory.facts.release?.asked === object.spec.release &&
        earlier.namespace === wanted.namespace
      )
        return old;
      const command = `helm uninstall ${earlier.release} -n ${earlier.namespace}`;
      const message = `It made release ${earlier.release}, which is still installed: change the spec back, or run ${command}`;
      throw stall('ReleaseMoved', message);
    }
  }
  return yield* readRelease(wanted, options, now);
}

export function* readRelease(place: Place, options: Options, now: number): Reads<Release> {
  const history = yield* readHistory(place);
  const [latest] = history;
  const name = `armada-${truncateName(place.release, 38)}-${digest([place.namespace, place.release])}`;
  const lock = yield* readLock(options.leaseNamespace, name, now);
  // A run that ended between the two reads would pass for one that died.
  if (latest && isPending(latest) && !lock.held) yield* confirmLatest(place, latest);
  return { place, history, latest, base: yield* lastDeployed(place, history), lock };
}

export function* confirmLatest(place: Place, seen: Revision | undefined): Reads<void> {
  const [latest] = yield* readHistory(place);
  if ((latest && versionOf(latest.secret)) !== (seen && versionOf(seen.secret)))
    throw new Postponed('the release has moved', 200);
}

function placeAt(release: string, namespace: string, chart: KubeObject, options: Options): Place | undefined {
  if (!isReleaseName(release) || !DNS_LABEL.test(namespace)) return undefined;
  return { release, namespace, as: deployerOf(chart, options) };
}

/** Of the object's own namespace, wherever the release goes: that is whose word Hawser acts on. */
export function deployerOf({ metadata }: KubeObject, { serviceAccount }: Options): string | undefined {
  return serviceAccount && `system:serviceaccount:${metadata.namespace}:${serviceAccount}`;
}
