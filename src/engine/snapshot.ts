import type { Snapshot } from '../sdk/kind.ts';
import type { Controls } from '../sdk/object-options.ts';
import { hasExisted } from '../sdk/status.ts';
import type { Fault } from '../sdk/validation.ts';
import { invalidSpec, type Problem } from '../sdk/verdict.ts';
import type { Pass } from './reconciliation.ts';

export function takeSnapshot(pass: Pass, spec: unknown, controls: Controls): Snapshot<unknown> {
  const { call, memory, now, runtime, latest } = pass;
  return {
    object: { ...latest, spec },
    children: call.children,
    related: call.related,
    controls,
    memory,
    existed: hasExisted(latest.status ?? {}, memory),
    now,
    randomBytes: runtime.world.randomBytes,
  };
}

export function specProblem(faults: readonly Fault[]): Problem {
  return invalidSpec(faults.map(({ message }) => message).join('; '));
}
