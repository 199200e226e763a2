import { listSome } from '../../../data/words.ts';
import { runHelm, type HelmCommand } from '../../../sdk/helm/requests.ts';
import { get, remove } from '../../../sdk/kube/client.ts';
import { titleOf, type KubeObject, type Resource } from '../../../sdk/kube/objects.ts';
import { pause, type Reads, type Script } from '../../../sdk/requests.ts';
import { failed, Postponed, Problem } from '../../../sdk/verdict.ts';
import type { Release } from '../kinds/chart/place.ts';
import { withoutSecrets, type HasValues } from '../kinds/chart/secrecy.ts';
import { timeouts, type Chart } from '../kinds/chart/spec.ts';
import { repair, type Drifted } from '../release/drift.ts';
import { describe, type Place } from '../release/history.ts';
import { discloseNames, readObjects } from '../release/objects.ts';
import { restore } from '../release/preserve.ts';
import type { ReleaseRecord } from '../release/record.ts';
import { findSaved } from '../release/saved.ts';
import { correctList, listKept, missedByUninstall } from '../release/upkeep.ts';
import type { Run } from './attempts.ts';

const NAMED_FAILURES = 10;
const REMOVAL_POLL = 500;

export interface Doomed {
  resource: Resource;
  object: KubeObject;
}

export function test(chart: Chart, { place, latest }: Release, record: ReleaseRecord): Run {
  const budget = timeouts(chart.spec).test;
  return {
    summary: `test ${describe(place)}`,
    doing: { reason: 'Testing', message: `Testing release ${place.release}` },
    subject: ['test', latest?.number],
    failsAs: 'TestFailed',
    guarded: true,
    *script() {
      yield* removeAll(place, yield* testPods(place, record), budget);
      try {
        yield* helm(record, place, budget, { command: 'test' });
      } finally {
        if (chart.spec.test?.options?.cleanup) yield* removeEach(place, yield* testPods(place, record));
      }
    },
  };
}

export function correct(record: ReleaseRecord, { place, latest }: Release, drifted: Drifted[]): Run {
  const manifests = drifted.map(({ manifest }) => manifest);
  return {
    summary: `restore ${manifests.map(titleOf).join(', ')} of ${describe(place)}`,
    fixes: drifted.flatMap(({ fields }) => fields),
    doing: { reason: 'Repairing', message: `Repairing release ${place.release}` },
    // With the objects, or the back-off of one that cannot be repaired would hold up the next that drifts.
    subject: ['repair', latest?.number, manifests.map(titleOf)],
    failsAs: 'RepairFailed',
    quick: true,
    *script() {
      yield* discloseNames(place, manifests);
      const failures: [title: string, why: string][] = [];
      let postponed: Postponed | undefined;
      for (const one of drifted) {
        try {
          yield* repair(place, one);
        } catch (error) {
          if (error instanceof Postponed) postponed = error;
          else if (error instanceof Problem) failures.push([titleOf(one.manifest), error.message]);
          else throw error;
        }
      }
      const titles = failures.map(([title]) => title);
      const lead = `Could not restore ${listSome(titles, NAMED_FAILURES)}: `;
      if (failures[0]) throw yield* helmError(failures[0][1], record, place, lead);
      if (postponed) throw postponed;
    },
  };
}

export function uninstall(chart: Chart, { place, history, latest }: Release, record: ReleaseRecord): Run {
  return {
    summary: `uninstall ${describe(place)}`,
    doing: { reason: 'Uninstalling', message: `Uninstalling release ${place.release}` },
    subject: 'uninstall',
    failsAs: 'UninstallError',
    *script() {
      const missed = yield* missedByUninstall(place, history);
      if (latest) yield* correctList(place, yield* listKept(place, latest), missed);
      // Helm would leave them for ever.
      yield* removeEach(place, yield* testPods(place, record));
      const saved = yield* findSaved(place);
      if (saved) yield* restore(place, saved);
      yield* helm(record, place, timeouts(chart.spec).uninstall, { command: 'uninstall' });
    },
  };
}

export function* helm(
  given: HasValues,
  place: Place,
  timeoutSeconds: number,
  command: HelmCommand,
): Script<void> {
  const { release, namespace, as } = place;
  const reply = yield* runHelm({ release, namespace, as, timeoutSeconds }, command);
  if (reply.ok) return;
  const isTaken = reply.message.includes('cannot be imported into the current release');
  // An adoption is for taking a release, or making one. It is no lasting licence to take objects.
  const advice =
    command.command === 'install'
      ? `To take over existing objects, annotate this one hawser.dev/adopt=${release}`
      : "Drop the objects that are not this release's, or give them the label and annotations that Helm names";
  const lead = isTaken ? `${advice}. Helm says: ` : 'Helm says: ';
  throw yield* helmError(reply.message, given, place, lead);
}

export function* helmError(words: string, given: HasValues, place: Place, lead: string): Reads<Problem> {
  return new Problem(failed('HelmError', lead + (yield* withoutSecrets(words, given, place))));
}

function* testPods(place: Place, { tests }: ReleaseRecord): Script<Doomed[]> {
  const pods = tests.map(({ object }) => object).filter(({ kind }) => kind === 'Pod');
  const isTest = (live: KubeObject): boolean => live.metadata.annotations?.['helm.sh/hook'] !== undefined;
  return (yield* readObjects(place, pods)).flatMap(({ resource, live }) =>
    resource && live && isTest(live) ? [{ resource, object: live }] : [],
  );
}

function* removeEach({ as }: Place, doomed: readonly Doomed[]): Script<void> {
  for (const { resource, object } of doomed) yield* remove(resource, object, { as });
}

/** Deletes the objects and waits until they are gone, not their successors. Returns the seconds waited. */
export function* removeAll(place: Place, doomed: readonly Doomed[], seconds: number): Script<number> {
  yield* removeEach(place, doomed);
  let waited = 0;
  for (const { resource, object } of doomed) {
    const { namespace, name, uid } = object.metadata;
    while (
      (yield* get(resource, namespace, name, { as: place.as, metadataOnly: true }))?.metadata.uid === uid
    ) {
      if (waited >= seconds * 1000) {
        const message = `${titleOf(object)} was deleted, and is still there after ${seconds} s`;
        throw new Problem(failed('TimedOut', message));
      }
      yield* pause(REMOVAL_POLL);
      waited += REMOVAL_POLL;
    }
  }
  return Math.floor(waited / 1000);
}
