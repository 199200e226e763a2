import { isInstalled } from '../../../sdk/kube/client.ts';
import { crdName } from '../../../sdk/kube/objects.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { CHARTS, V1_CHARTS } from '../resources.ts';

/** The API server refuses either CRD over the other, since each lacks the version that the other has stored. */
export function* namesake(): Reads<{ message: string; remedy: string } | undefined> {
  if (!(yield* isInstalled(V1_CHARTS))) return undefined;
  return {
    message:
      `The CRD ${crdName(CHARTS)} is that of airshipit/armada-operator, at version v1. ` +
      "Hawser reads its objects only under --armada-v1, and Hawser's CRD cannot be applied over it",
    remedy:
      'To replace that operator in place, give this command and the service --armada-v1, which in the chart is providers.armada.settings.armada-v1. ' +
      'To keep it, leave armada out of --providers, and turn providers.armada off in the chart.',
  };
}

export function* v1Namesake(): Reads<{ message: string; remedy: string } | undefined> {
  if (!(yield* isInstalled(CHARTS))) return undefined;
  return {
    message: `The CRD ${crdName(CHARTS)} is at version v1alpha1, whose objects Hawser does not read under --armada-v1`,
    remedy: 'Leave --armada-v1 out.',
  };
}
