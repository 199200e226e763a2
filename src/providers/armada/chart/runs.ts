import type { ChartTree } from '../../../engine/chart-source.ts';
import { runHelm } from '../../../engine/helm.ts';
import type { HelmCommand } from '../../../engine/helm.ts';
import { get, list, patch, remove } from '../../../engine/kube.ts';
import { SECRETS, titleOf } from '../../../engine/objects.ts';
import type { KubeObject, Resource } from '../../../engine/objects.ts';
import { pause } from '../../../engine/requests.ts';
import type { Script } from '../../../engine/requests.ts';
import { failed, Problem } from '../../../engine/verdict.ts';
import { repair } from '../release/drift.ts';
import type { Drifted } from '../release/drift.ts';
import { isPending, labelsAfter, readRevision } from '../release/history.ts';
import type { Place } from '../release/history.ts';
import { readObjects } from '../release/objects.ts';
import { markedFailed } from '../release/record.ts';
import type { ReleaseRecord } from '../release/record.ts';
import type { Run } from './attempts.ts';
import type { Release } from './place.ts';
import { withoutValues } from './secrecy.ts';
import { deletedBeforeUpgrade } from './selection.ts';
import { timeouts } from './spec.ts';
import type { Chart, ChartSnapshot } from './spec.ts';

const DEFAULT_HISTORY = 10;
const REMOVAL_POLL = 500;

/** What a revision is to be made from. */
export interface Inputs {
  tree: ChartTree;
  /** Of the files alone. */
  files: string;
  commit: string | undefined;
  /** Of the files and the values. */
  digest: string;
}

interface Doomed {
  resource: Resource;
  object: KubeObject;
}

export function deploy({ object: chart, controls }: ChartSnapshot, release: Release, inputs: Inputs): Run {
  const { place, history, latest } = release;
  const { spec, metadata } = chart;
  const exists = latest !== undefined && latest.status !== 'uninstalled';
  const isUpgrade = exists && history.some(({ status }) => status === 'deployed');
  const isSettled = latest?.owner === metadata.uid && latest.status === 'deployed';
  const [verb, reason] = isUpgrade ? ['upgrade', 'Upgrading'] : ['install', 'Installing'];
  const wasTried = exists && latest.status !== 'deployed' && latest.digest === inputs.digest;

  return {
    summary: `${verb} ${describe(place)}`,
    doing: { reason, message: `${reason} release ${place.release}` },
    subject: inputs.digest,
    failsAs: isUpgrade ? 'UpdateError' : 'InstallError',
    guarded: true,
    leftUndone: wasTried ? `Revision ${latest.number} was left ${latest.status}` : undefined,
    *script() {
      const budget = timeouts(spec).deploy;
      if (latest && isPending(latest)) {
        const secret = yield* readRevision(place, latest);
        yield* patch(SECRETS, secret, markedFailed(secret, 'Interrupted: Helm ended before it was done'), {
          as: place.as,
        });
      }
      const waited = exists ? yield* removeAll(place, yield* selectedForDeletion(chart, place), budget) : 0;
      yield* helm(chart, place, Math.max(budget - waited, 1), {
        command: 'upgrade',
        chart: inputs.tree,
        digest: inputs.files,
        values: spec.values ?? {},
        labels: labelsAfter(latest, { ...inputs, owner: metadata.uid }),
        historyMax: Math.max(spec.revisionHistoryLimit ?? DEFAULT_HISTORY, 0),
        wait: spec.wait?.native?.enabled === true,
        hooks: !(isUpgrade && spec.upgrade?.no_hooks),
        replace: isUpgrade && spec.upgrade?.options?.force === true,
        takeOwnership: controls.adopt === place.release && !isSettled,
      });
    },
  };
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
        yield* helm(chart, place, budget, { command: 'test' });
      } finally {
        if (chart.spec.test?.options?.cleanup) yield* removeEach(place, yield* testPods(place, record));
      }
    },
  };
}

export function correct(chart: Chart, { place, latest }: Release, drifted: Drifted[]): Run {
  return {
    summary: `restore ${drifted.map(({ manifest }) => titleOf(manifest)).join(', ')} of ${describe(place)}`,
    fixes: drifted.flatMap(({ fields }) => fields),
    doing: { reason: 'Repairing', message: `Repairing release ${place.release}` },
    subject: ['repair', latest?.number],
    failsAs: 'RepairFailed',
    quick: true,
    *script() {
      try {
        yield* repair(place, drifted);
      } catch (error) {
        throw error instanceof Problem ? quoting(error.message, chart, place) : error;
      }
    },
  };
}

export function uninstall(chart: Chart, { place }: Release, record: ReleaseRecord): Run {
  return {
    summary: `uninstall ${describe(place)}`,
    doing: { reason: 'Uninstalling', message: `Uninstalling release ${place.release}` },
    subject: 'uninstall',
    failsAs: 'UninstallError',
    *script() {
      // Helm would leave them for ever.
      yield* removeEach(place, yield* testPods(place, record));
      yield* helm(chart, place, timeouts(chart.spec).uninstall, { command: 'uninstall' });
    },
  };
}

export function describe({ release, namespace }: Place): string {
  return `release "${release}" in namespace "${namespace}"`;
}

function* helm(chart: Chart, place: Place, timeoutSeconds: number, command: HelmCommand): Script<void> {
  const { release, namespace, as } = place;
  const reply = yield* runHelm({ release, namespace, as, timeoutSeconds }, command);
  if (reply.ok) return;
  const isTaken = reply.message.includes('cannot be imported into the current release');
  const advice = `To take over existing objects, annotate this one hawser.dev/adopt=${release}. Helm says: `;
  throw quoting(reply.message, chart, place, isTaken ? advice : 'Helm says: ');
}

function quoting(words: string, { spec }: Chart, { release, namespace }: Place, lead = ''): Problem {
  return new Problem(failed('HelmError', lead + withoutValues(words, spec, [release, namespace])));
}

function* selectedForDeletion({ spec }: Chart, { namespace, as }: Place): Script<Doomed[]> {
  const doomed: Doomed[] = [];
  for (const { resource, labelSelector } of deletedBeforeUpgrade(spec)) {
    const objects = yield* list(resource, { namespace, labelSelector, metadataOnly: true, as });
    doomed.push(...objects.map((object) => ({ resource, object })));
  }
  return doomed;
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
function* removeAll(place: Place, doomed: readonly Doomed[], seconds: number): Script<number> {
  yield* removeEach(place, doomed);
  let waited = 0;
  for (const { resource, object } of doomed) {
    const { namespace, name, uid } = object.metadata;
    while (
      (yield* get(resource, namespace, name, { as: place.as, metadataOnly: true }))?.metadata.uid === uid
    ) {
      if (waited >= seconds * 1000) {
        throw new Problem(
          failed('TimedOut', `${titleOf(object)} was deleted, and is still there after ${seconds} s`),
        );
      }
      yield* pause(REMOVAL_POLL);
      waited += REMOVAL_POLL;
    }
  }
  return Math.floor(waited / 1000);
}
