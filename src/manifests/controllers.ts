import {
  controllerName,
  controllerType,
  hookPath,
  ignoresStatusChanges,
  type Hook,
} from '../engine/controller.ts';
import { resyncPeriod } from '../engine/status/schedule.ts';
import type { Manifest } from '../sdk/kube/objects.ts';
import type { ServedKind } from '../sdk/provider.ts';
import { LABELS, SHARD_LABEL, type LabelSelector } from './labels.ts';

export const DEFAULT_HOOK_URL = 'http://127.0.0.1:8080';

export interface ControllerOptions {
  hookUrl: string;
  /** Milliseconds. */
  interval: number;
  selector?: LabelSelector;
  /** Sets this shard's controllers apart from the others, by name and by label. */
  shard?: string;
  /** Without a finalize hook, Metacontroller takes its finalizer off every object. */
  finalizers?: boolean;
}

export function controllers(kinds: readonly ServedKind[], options: ControllerOptions): Manifest[] {
  return kinds.map((kind) => controllerFor(kind, options));
}

function controllerFor(kind: ServedKind, options: ControllerOptions): Manifest {
  const { hookUrl, interval, selector, shard, finalizers = true } = options;
  const webhook = (hook: Hook): object => {
    const url = new URL(hookUrl);
    url.pathname = url.pathname.replace(/\/$/, '') + hookPath(kind, hook);
    return { version: 'v2', webhook: { url: url.href } };
  };
  const parent = {
    apiVersion: kind.resource.apiVersion,
    resource: kind.resource.plural,
    labelSelector: selector,
    ...(ignoresStatusChanges(kind) && { ignoreStatusChanges: true }),
  };
  const childResources = kind.children?.map(({ resource, fixed }) => ({
    apiVersion: resource.apiVersion,
    resource: resource.plural,
    updateStrategy: { method: fixed ? 'OnDelete' : 'InPlace' },
  }));
  const type = controllerType(kind);
  return {
    apiVersion: 'metacontroller.k8s.io/v1alpha1',
    kind: type,
    metadata: {
      name: shard ? `${controllerName(kind)}-${shard}` : controllerName(kind),
      labels: { ...LABELS, ...(shard && { [SHARD_LABEL]: shard }) },
    },
    spec: {
      ...(type === 'CompositeController'
        ? { parentResource: parent, childResources, generateSelector: true }
        : { resources: [parent] }),
      resyncPeriodSeconds: Math.ceil(resyncPeriod(kind, interval) / 1000),
      hooks: {
        sync: webhook('sync'),
        ...(kind.finalize && finalizers && { finalize: webhook('finalize') }),
        ...(kind.related && { customize: webhook('customize') }),
      },
    },
  };
}
