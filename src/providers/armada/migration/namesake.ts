import { isInstalled } from '../../../sdk/kube/client.ts';
import { crdName } from '../../../sdk/kube/objects.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { CHARTS } from '../resources.ts';

const NEWER_CHARTS = { ...CHARTS, apiVersion: 'armada.airshipit.org/v1' };

/** The API server refuses either CRD over the other, since each lacks the version that the other has stored. */
export function* namesake(): Reads<{ message: string; remedy: string } | undefined> {
  if (!(yield* isInstalled(NEWER_CHARTS))) return undefined;
  return {
    message:
      `The CRD ${crdName(CHARTS)} is that of airshipit/armada-operator, at version v1. ` +
      "Hawser does not read its objects, and Hawser's CRD cannot be applied over it",
    remedy:
      'To keep that operator, leave armada out of --providers, and turn providers.armada off in the chart. ' +
      'To replace it, stop it, save its ArmadaCharts and take their finalizers off, so that nothing is uninstalled. ' +
      "Only then delete its CRD and install Hawser's, and write each chart again as v1alpha1 with hawser.dev/adopt set to its release.",
  };
}
