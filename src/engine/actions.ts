import type { Action } from './kind.ts';
import { patch } from './kube.ts';
import type { KubeObject, Resource } from './objects.ts';

/** The action that changes a Kubernetes object, if that is still as it was seen. */
export function amend(
  summary: string,
  resource: Resource,
  seen: KubeObject,
  changes: { metadata?: object; [field: string]: unknown },
): Action<never> {
  return {
    summary,
    *run() {
      yield* patch(resource, seen, changes);
    },
  };
}
