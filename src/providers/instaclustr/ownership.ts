import { BLANK_MEMORY, readMemory } from '../../engine/memory.ts';
import type { Memory } from '../../engine/memory.ts';
import { allowsNamespace } from '../../engine/objects.ts';
import type { KubeObject } from '../../engine/objects.ts';
import { Problem } from '../../engine/verdict.ts';
import type { Options } from './settings.ts';

/** Another object's memory. One that cannot be read gives that object no rights, and stalls nobody else. */
export function memoryOf(object: KubeObject): Memory {
  try {
    return readMemory(object);
  } catch (error) {
    if (error instanceof Problem) return { ...BLANK_MEMORY, inherited: true };
    throw error;
  }
}

/** The cluster that an object stands for. The replaced operator's objects have only their status to say. */
export function namedId(cluster: KubeObject<unknown, { id?: string }>): string | undefined {
  return memoryOf(cluster).id ?? (cluster.status?.id || undefined);
}

/** The cluster that an object may change: none, for a copy that has not adopted it. */
export function ownedId(cluster: KubeObject<unknown, { id?: string }>): string | undefined {
  return memoryOf(cluster).inherited ? undefined : namedId(cluster);
}

export function mayRefer(options: Options, namespace: string, target: KubeObject): boolean {
  return options.allowsCrossNamespace || allowsNamespace(target, namespace);
}
