import { note, problem, type Finding } from '../../../sdk/findings.ts';
import { get, list } from '../../../sdk/kube/client.ts';
import { annotateCommand, nameOf } from '../../../sdk/kube/objects.ts';
import type { Predecessor } from '../../../sdk/predecessor.ts';
import type { Chart } from '../kinds/chart/spec.ts';
import { CHARTS, OLD_FINALIZERS, SERVICE_ACCOUNTS } from '../resources.ts';
import { readOptions } from '../settings.ts';
import { isLibrary, isParked } from '../status.ts';

export const predecessor: Predecessor = {
  name: 'keleustes Armada operator',
  // Two unrelated projects also publish an `armada-operator`.
  image: /keleustes\/armada-operator/,
  isFinalizer: (name, { kind }) => name === OLD_FINALIZERS[kind],

  *examine(settings) {
    const { serviceAccount } = readOptions(settings);
    const charts = (yield* list<Chart>(CHARTS)).filter((chart) => !(isLibrary(chart) && isParked(chart)));
    const findings: Finding[] = [];
    for (const namespace of new Set(charts.map(({ metadata }) => metadata.namespace))) {
      if (!serviceAccount || (yield* get(SERVICE_ACCOUNTS, namespace, serviceAccount))) continue;
      findings.push(
        problem(
          'MissingServiceAccount',
          `Namespace ${namespace} has ArmadaCharts, and no ServiceAccount ${serviceAccount} for Helm to act as`,
          `Run: kubectl create serviceaccount ${serviceAccount} -n ${namespace}, and bind it to a role that ` +
            'covers Secrets and whatever the charts create.',
        ),
      );
    }
    for (const chart of charts.filter(needsAdoption)) {
      findings.push(
        note(
          'NotAdopted',
          `${nameOf(chart)} was deployed by the old operator, which left no Helm record, so Helm will refuse its objects`,
          `Run: ${annotateCommand(CHARTS, chart, `hawser.dev/adopt=${chart.spec.release}`)}`,
        ),
      );
    }
    return findings;
  },

  *handBack({ kind, status }) {
    const finalizers = [OLD_FINALIZERS[kind] ?? []].flat();
    const note = 'its release stays installed, and the old operator will neither upgrade nor uninstall it';
    return { finalizers, notes: status?.release ? [note] : [] };
  },
};

/** Only Hawser's statuses have a generation. */
function needsAdoption({ metadata, status }: Chart): boolean {
  const isOld = status?.actual_state === 'deployed' && status.observedGeneration === undefined;
  return isOld && metadata.annotations?.['hawser.dev/adopt'] === undefined;
}
