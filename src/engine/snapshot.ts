import type { Snapshot } from '../sdk/kind.ts';
import type { Memory } from '../sdk/memory.ts';
import type { ObjectOptions } from '../sdk/object-options.ts';
import { hasExisted } from '../sdk/status.ts';
import type { Fault } from '../sdk/validation.ts';
import { invalidSpec, type Problem } from '../sdk/verdict.ts';
import type { Reconciliation } from './reconciliation.ts';

export function takeSnapshot(
  { kind, request, now, runtime, latest }: Reconciliation,
  spec: unknown,
  objectOptions: ObjectOptions,
  memory: Memory,
): Snapshot<unknown> {
  return {
    object: { ...latest, spec },
    children: request.children,
    related: request.related,
    objectOptions,
    memory,
    existed: hasExisted(latest.status ?? {}, memory, kind.predecessor),
    dryRun: request.dryRun,
    deleted: request.deleted,
    now,
    randomBytes: runtime.io.randomBytes,
  };
}

export function specProblem(faults: readonly Fault[]): Problem {
  return invalidSpec(faults.map(({ message }) => message).join('; '));
}
