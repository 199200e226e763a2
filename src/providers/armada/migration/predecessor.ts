import { get, list } from '../../../sdk/kube/client.ts';
import { annotateCommand, nameOf } from '../../../sdk/kube/objects.ts';
import { annotation } from '../../../sdk/object-options.ts';
import { note, problem, type Finding } from '../../../sdk/tooling/findings.ts';
import type { Predecessor } from '../../../sdk/tooling/predecessor.ts';
import { Problem } from '../../../sdk/verdict.ts';
import type { Chart } from '../kinds/chart/spec.ts';
import type { V1Chart } from '../kinds/v1/spec.ts';
import { translate } from '../kinds/v1/translate.ts';
import { CHARTS, oldFinalizerOf, SERVICE_ACCOUNTS, V1_CHARTS } from '../resources.ts';
import { readOptions } from '../settings.ts';
import { isLibrary, isParked } from '../target-state.ts';

export const predecessor: Predecessor = {
  name: 'Armada operator',
  // Unrelated projects also publish an `armada-operator`.
  image: /(keleustes|airshipit)\/armada-operator/,
  isFinalizer: (name, resource) => name === oldFinalizerOf(resource),

  *examine(settings) {
    const { serviceAccount, v1 } = readOptions(settings);
    const charts = (yield* list<Chart>(v1 ? V1_CHARTS : CHARTS)).filter(
      (chart) => v1 || !(isLibrary(chart) && isParked(chart)),
    );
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
    if (v1) return [...findings, ...(charts as V1Chart[]).flatMap(examineV1)];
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

  *handBack({ status, ...object }) {
    const finalizers = [oldFinalizerOf(object) ?? []].flat();
    const note = 'its release stays installed, and the old operator will neither upgrade nor uninstall it';
    return { finalizers, notes: status?.release ? [note] : [] };
  },
};

function examineV1(chart: V1Chart): Finding[] {
  try {
    const { warnings } = translate(chart);
    return warnings.map((warning) =>
      note('NotActedOn', `${nameOf(chart)}: ${warning}`, 'Remove it, or do without.'),
    );
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return [
      problem(
        'InvalidChart',
        `${nameOf(chart)} would stall: ${error.message}`,
        "Fix it in the site's documents.",
      ),
    ];
  }
}

/** Only Hawser's statuses have a generation. */
function needsAdoption(chart: Chart): boolean {
  const { status } = chart;
  const isOld = status?.actual_state === 'deployed' && status.observedGeneration === undefined;
  return isOld && annotation(chart, 'adopt') === undefined;
}
