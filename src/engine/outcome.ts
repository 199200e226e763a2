import type { ConditionChange } from '../sdk/kube/conditions.ts';
import type { Manifest } from '../sdk/kube/objects.ts';
import type { ObjectOptions } from '../sdk/object-options.ts';
import type { Verdict } from '../sdk/verdict.ts';
import type { Comparison } from './status/conditions.ts';

/** What a call found and did, before it is put into a status. */
export interface Outcome {
  /** Absent: nothing was checked, and the last verdict stands. */
  verdict?: Verdict;
  /** Absent when the annotations could not be read. */
  objectOptions?: ObjectOptions;
  comparison?: Comparison;
  status?: object;
  conditions?: ConditionChange[];
  children?: Manifest[];
  finalized?: boolean;
}
