import type { ConditionChange } from '../sdk/kube/conditions.ts';
import type { Manifest } from '../sdk/kube/objects.ts';
import type { ObjectOptions } from '../sdk/object-options.ts';
import { Postponed, Problem, type Verdict } from '../sdk/verdict.ts';
import type { Reconciliation } from './reconciliation.ts';
import type { Comparison } from './status/conditions.ts';
import type { Notice } from './status/events.ts';

/** What a check found and did, before it is put into a status. */
export interface Outcome {
  /** Absent: nothing was checked, and the last verdict stands. */
  verdict?: Verdict;
  /** The check was broken off. Only its events count. */
  postponed?: Postponed;
  /** Absent when the annotations could not be read. */
  objectOptions?: ObjectOptions;
  comparison?: Comparison;
  status?: object;
  conditions?: ConditionChange[];
  children?: Manifest[];
  /** Of what was done. They are posted whatever becomes of the status. */
  events?: Notice[];
  finalized?: boolean;
}

/** The outcome of a step that threw. */
export function interrupted(check: Reconciliation, error: unknown): Outcome {
  if (error instanceof Postponed) return { postponed: error };
  return {
    verdict: check.verdictFor(error),
    status: error instanceof Problem ? error.statusFields : undefined,
  };
}
