import { findCondition } from '../../sdk/kube/conditions.ts';
import type { Report } from '../../sdk/status.ts';

export const OLD_STATUS = {
  /** The operator stamps no generation on a condition, and one on the status only after a success. */
  hasApplied(this: void, status: Report): boolean {
    const readiness = findCondition(status, 'Ready');
    if (!readiness || readiness.observedGeneration !== undefined) return false;
    return readiness.status === 'True' || (status.observedGeneration ?? 0) > 0;
  },
};
