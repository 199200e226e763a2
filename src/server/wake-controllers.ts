import { CONTROLLER_RESOURCES } from '../engine/controller.ts';
import { list, patch } from '../sdk/kube/client.ts';
import type { KubeObject } from '../sdk/kube/objects.ts';
import type { Script } from '../sdk/requests.ts';
import { Postponed } from '../sdk/verdict.ts';

/** For Metacontroller's cache to see a changed Secret. */
export const CATCH_UP = 3000;

/**
 * Metacontroller does not watch the hook's Secret. Having found it empty, it waits twice as long each time,
 * up to 1,000 s, unless the controller object changes. The status has no fields and nobody reads it, so it
 * is what changes: the right to patch anything else would be all of Metacontroller's rights.
 */
export function* wakeControllers(labelSelector: string): Script<void> {
  for (const resource of CONTROLLER_RESOURCES) {
    for (const controller of yield* list<KubeObject>(resource, { labelSelector })) {
      try {
        yield* patch(
          resource,
          controller,
          { status: controller.status ? null : {} },
          { subresource: 'status' },
        );
      } catch (error) {
        // Another replica has just changed it, which does as well.
        if (!(error instanceof Postponed)) throw error;
      }
    }
  }
}
