import { clusterScoped, groupOf, type Resource } from '../sdk/kube/objects.ts';
import type { ServedKind } from '../sdk/provider.ts';

// A controller's type and name make up the finalizer stored on every object, so neither may ever change.

export type ControllerType = 'CompositeController' | 'DecoratorController';
export type Hook = 'sync' | 'finalize' | 'customize';

export const HOOKS: Hook[] = ['sync', 'finalize', 'customize'];

/** A decorator at rest costs the API server nothing, and its stale status is refused. */
export function controllerType(kind: ServedKind): ControllerType {
  return kind.children?.length ? 'CompositeController' : 'DecoratorController';
}

/** A composite also has its children to follow, and reads its parent on every call anyway. */
export function ignoresStatusChanges(kind: ServedKind): boolean {
  return Boolean(kind.ignoresStatusChanges) && controllerType(kind) === 'DecoratorController';
}

export function controllerResource(type: ControllerType): Resource {
  return clusterScoped('metacontroller.k8s.io/v1alpha1', type);
}

export const CONTROLLER_RESOURCES = (['CompositeController', 'DecoratorController'] as const).map(
  controllerResource,
);

export function controllerName(kind: ServedKind): string {
  return `hawser-${kind.provider}-${kind.controllerSuffix ?? kind.resource.plural}`;
}

export function finalizerOf(type: ControllerType, name: string): string {
  return `metacontroller.io/${type.toLowerCase()}-${name}`;
}

export function hookPath({ resource }: ServedKind, hook: Hook): string {
  return `/hooks/${groupOf(resource)}/${resource.plural}/${hook}`;
}
