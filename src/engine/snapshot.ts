import type { Snapshot } from '../sdk/kind.ts';
import type { ObjectOptions } from '../sdk/object-options.ts';
import { hasExisted } from '../sdk/status.ts';
import type { Fault } from '../sdk/validation.ts';
import { invalidSpec, type Problem } from '../sdk/verdict.ts';
import type { Reconciliation } from './reconciliation.ts';

export function takeSnapshot(
  reconciliation: Reconciliation,
  spec: unknown,
  objectOptions: ObjectOptions,
): Snapshot<unknown> {
  const { call, memory, now, runtime, latest } = reconciliation;
  return {
    object: { ...latest, spec },
    children: call.children,
    related: call.related,
    objectOptions,
    memory,
    existed: hasExisted(latest.status ?? {}, memory),
    now,
    randomBytes: runtime.io.randomBytes,
  };
}

export function specProblem(faults: readonly Fault[]): Problem {
  return invalidSpec(faults.map(({ message }) => message).join('; '));
}
