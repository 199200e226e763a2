import type { ConditionChange } from './conditions.ts';
import type { Controls } from './controls.ts';
import type { Manifest } from './objects.ts';
import type { Comparison } from './report.ts';
import type { Verdict } from './verdict.ts';

/** What a call found and did, before it is put into a status. */
export interface Outcome {
  /** Absent: nothing was checked, and the last verdict stands. */
  verdict?: Verdict;
  /** Absent when the annotations could not be read. */
  controls?: Controls;
  comparison?: Comparison;
  status?: object;
  conditions?: ConditionChange[];
  children?: Manifest[];
  finalized?: boolean;
}
