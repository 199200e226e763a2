import type { Action } from '../kind.ts';
import { patch } from './client.ts';
import { nameOf, type KubeObject, type Resource } from './objects.ts';
import { CHILD_LABEL } from './children.ts';

/** The action that changes a Kubernetes object, if that is still as it was seen. */
export function patchAction(
  summary: string,
  resource: Resource,
  seen: KubeObject,
  changes: { metadata?: object; [field: string]: unknown },
): Action<never> {
  return {
    summary,
    affects: { object: seen, metadata: changes.metadata },
    *run() {
      yield* patch(resource, seen, changes);
    },
  };
}

/** Has Metacontroller take an object that exists already for this parent's child. */
export function takeOver(resource: Resource, orphan: KubeObject, parent: KubeObject): Action<never> {
  return patchAction(`take over ${nameOf(orphan)}`, resource, orphan, {
    metadata: { labels: { [CHILD_LABEL]: parent.metadata.uid } },
  });
}
