import type { HelmDeploy } from '../../../sdk/helm/requests.ts';
import { list, patch, remove } from '../../../sdk/kube/client.ts';
import { SECRETS, type Manifest } from '../../../sdk/kube/objects.ts';
import { pause, type Reads, type Script } from '../../../sdk/requests.ts';
import { crdsOf, renderRevision, type Inputs } from '../inputs/inputs.ts';
import type { Release } from '../kinds/chart/place.ts';
import { deletedBeforeUpgrade } from '../kinds/chart/selection.ts';
import { timeouts, type Chart, type ChartSnapshot } from '../kinds/chart/spec.ts';
import { addedKeys, filledKeys, holdsData } from '../release/blanks.ts';
import { installCrds } from '../release/crds.ts';
import {
  describe,
  isPending,
  isUnfinished,
  labelsAfter,
  latestTries,
  readHistory,
  readRevision,
  type Place,
  type Revision,
} from '../release/history.ts';
import { parseManifest } from '../release/manifest.ts';
import { discloseNames, nameOnly, readObjects, type ReleaseObject } from '../release/objects.ts';
import { preserving } from '../release/preserve.ts';
import { markedFailed, type ReleaseRecord } from '../release/record.ts';
import type { Saved } from '../release/saved.ts';
import { isIrreplaceable, keep, leaving } from '../release/storage.ts';
import { correctList, prune, readRecords, repeats, straysOf } from '../release/upkeep.ts';
import type { Run } from './attempts.ts';
import { helm, helmError, removeAll, type Doomed } from './runs.ts';

const DEFAULT_HISTORY = 10;
const CRD_POLL = 200;

/** An upgrade once a revision has been deployed. Until then each try is an install, with its hooks. */
export function deploy(snapshot: ChartSnapshot, release: Release, inputs: Inputs): Run {
  const { place, latest, base } = release;
  const [verb, reason] = base ? (['upgrade', 'Upgrading'] as const) : (['install', 'Installing'] as const);
  const wasTried = latest && isUnfinished(latest) && latest.digest === inputs.digest;
  return {
    summary: `${verb} ${describe(place)}`,
    doing: { reason, message: `${reason} release ${place.release}` },
    subject: inputs.digest,
    failsAs: base ? 'UpdateError' : 'InstallError',
    guarded: true,
    leftUndone: wasTried ? `Revision ${latest.number} was left ${latest.status}` : undefined,
    script: () => makeRevision(snapshot, release, inputs),
  };
}

function* makeRevision(
  { object: chart, objectOptions, memory }: ChartSnapshot,
  release: Release,
  inputs: Inputs,
): Script<void> {
  const { place, latest, base } = release;
  const { spec, metadata } = chart;
  const budget = timeouts(spec).deploy;
  const limit = Math.max(spec.revisionHistoryLimit ?? DEFAULT_HISTORY, 0);
  yield* discloseNames(place, []);
  const policy = spec.crd_policy ?? (base ? 'skip' : 'create');
  const crds = policy === 'skip' ? [] : yield* awaitCrds(chart, place, inputs);
  yield* installCrds(place, crds, policy === 'update');

  const history = yield* unlock(release);
  const tries = latestTries(history);
  const current = history.find(({ number }) => number === base?.number) ?? tries[0];
  // A failed try does not count where there is better: it may have failed by its method.
  const [record] = yield* readRecords(place, current ? [current] : []);
  const tried = yield* readRecords(
    place,
    tries.filter((one) => !repeats(history).includes(one)),
  );
  const before: ReleaseObject[] = [];
  for (const revision of new Set([current, tries[0]]))
    if (revision) before.push(...(yield* correctList(place, revision)));
  if (limit > 0) yield* prune(place, repeats(history), history.length + 1 - limit);
  if (base && record && spec.remediation?.rollback) yield* keepDropped(place, [record, ...tried], inputs);

  const waited = current ? yield* removeAll(place, yield* selectedForDeletion(chart, place), budget) : 0;
  const replace = base !== undefined && spec.upgrade?.options?.force === true;
  const isSettled = latest?.owner === metadata.uid && latest.status === 'deployed';
  // Helm does not prune in an install, and would forget what failed tries have made.
  // Nor would it spare the revision that a rollback needs.
  const helmPrunes = base !== undefined && tries.length === 0 && !spec.remediation?.rollback;
  const takeOwnership = objectOptions.adopt === place.release && !isSettled;
  const command = base ? 'upgrade' : 'install';
  const blanked = yield* newlyBlanked(place, inputs, command, takeOwnership ? undefined : before);
  const run = helm(inputs, place, Math.max(budget - waited, 1), {
    command,
    chart: inputs.tree,
    digest: inputs.files,
    values: inputs.values,
    labels: labelsAfter(latest, { ...inputs, owner: metadata.uid }),
    historyMax: helmPrunes ? limit : 0,
    serverSide: !replace && (record?.serverSide ?? true),
    wait: spec.wait?.native?.enabled === true,
    hooks: !(base && spec.upgrade?.no_hooks),
    replace,
    takeOwnership,
  });
  yield* preserving(place, before, objectOptions, run, blanked);
  if (helmPrunes || !latest) return;

  const [made, ...earlier] = yield* readHistory(place);
  if (made?.status !== 'deployed') return;
  const wanted = [...(yield* readRecords(place, [made])), { objects: crds, unread: [] }];
  for (const { resource, live } of yield* straysOf(place, tried, wanted))
    if (resource && live) yield* remove(resource, live, { as: place.as });
  const fallback = spec.remediation?.rollback && (memory.facts.fallback ?? base?.number);
  const spare = earlier.filter(({ number }) => number !== fallback);
  if (limit > 0) yield* prune(place, spare, earlier.length + 1 - limit);
}

/** Marks a revision failed whose Helm died, and returns the history as it is then. */
export function* unlock({ place, history, latest }: Release): Script<Revision[]> {
  if (!latest || !isPending(latest)) return history;
  const secret = yield* readRevision(place, latest);
  const changes = markedFailed(secret, 'Interrupted: Helm ended before it was done');
  yield* patch(SECRETS, secret, changes, { as: place.as });
  return yield* readHistory(place);
}

/** The old revision would come back to an empty database or claim, or to one that goes as soon as its Pod lets go of it. */
function* keepDropped(place: Place, records: ReleaseRecord[], inputs: Inputs): Script<void> {
  const listed = records.flatMap(({ objects }) => objects);
  if (!(yield* readObjects(place, listed)).some(isIrreplaceable)) return;
  const next = yield* nextObjects(place, inputs, 'upgrade');
  yield* keep(place, leaving(place, listed, next), isIrreplaceable);
}

/**
 * The keys of others that the next revision is the first to leave blank. Only a rendering tells which those are.
 * @param before the release's objects. Undefined for an adoption, which can take any object.
 */
function* newlyBlanked(
  place: Place,
  inputs: Inputs,
  command: HelmDeploy['command'],
  before: readonly ReleaseObject[] | undefined,
): Reads<Saved[]> {
  if (before?.every((one) => addedKeys(one).length === 0)) return [];
  const next = yield* nextObjects(place, inputs, command);
  return (yield* readObjects(place, next.filter(holdsData))).map((one) => {
    const known = before?.filter(({ live }) => live?.metadata.uid === one.live?.metadata.uid);
    const isOthers = (key: string): boolean => known?.every((old) => addedKeys(old).includes(key)) ?? true;
    return {
      object: nameOnly(one.manifest),
      keys: filledKeys(one).filter(({ key }) => isOthers(key)),
      paths: [],
    };
  });
}

function* nextObjects(place: Place, inputs: Inputs, command: HelmDeploy['command']): Reads<Manifest[]> {
  const reply = yield* renderRevision(place, inputs, { command });
  if (!reply.ok) throw yield* helmError(reply.message, inputs, place, 'Helm says: ');
  return parseManifest(reply.manifest).objects;
}

function* awaitCrds(chart: Chart, place: Place, inputs: Inputs): Reads<Manifest[]> {
  for (;;) {
    const reply = yield* crdsOf(chart, inputs);
    if (reply.state === 'ready') return reply.objects;
    if (reply.state === 'unavailable') throw yield* helmError(reply.message, inputs, place, 'Helm says: ');
    yield* pause(CRD_POLL);
  }
}

function* selectedForDeletion({ spec }: Chart, { namespace, as }: Place): Script<Doomed[]> {
  const doomed: Doomed[] = [];
  for (const { resource, labelSelector } of deletedBeforeUpgrade(spec)) {
    const objects = yield* list(resource, { namespace, labelSelector, metadataOnly: true, as });
    doomed.push(...objects.map((object) => ({ resource, object })));
  }
  return doomed;
}
