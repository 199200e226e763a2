import { findCondition } from './conditions.ts';
import type { Controls } from './controls.ts';
import type { Snapshot } from './kind.ts';
import type { Memory } from './memory.ts';
import type { Pass } from './pass.ts';
import { oldOperatorSucceeded } from './report.ts';
import type { Report } from './report.ts';
import type { Fault } from './validation.ts';
import { invalidSpec } from './verdict.ts';
import type { Problem } from './verdict.ts';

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

export function hasExisted(report: Report & { id?: unknown }, memory: Memory): boolean {
  const evidence = memory.id ?? memory.ledger?.applied ?? findCondition(report, 'Drifted') ?? report.id;
  return Boolean(evidence) || oldOperatorSucceeded(report);
}

/** An id that came with a copied or restored annotation may name a thing that the original still runs. */
export function isUnadopted(memory: Memory, adopt: string | undefined): boolean {
  return memory.inherited && memory.id !== undefined && adopt !== memory.id;
}

export function specProblem(faults: readonly Fault[]): Problem {
  return invalidSpec(faults.map(({ message }) => message).join('; '));
}
