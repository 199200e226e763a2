import { timestamp } from './objects.ts';

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
  observedGeneration?: number;
}

/** Without a status, the condition is removed. */
export type ConditionChange = Omit<Condition, 'status' | 'lastTransitionTime'> & { status?: string };

type HasConditions = { conditions?: Condition[] } | undefined;

export function findCondition(status: HasConditions, type: string): Condition | undefined {
  return status?.conditions?.find((condition) => condition.type === type);
}

/** The condition as it is now, if its message is news. */
export function changedCondition(
  before: HasConditions,
  after: HasConditions,
  type: string,
): Condition | undefined {
  const condition = findCondition(after, type);
  return condition?.message === findCondition(before, type)?.message ? undefined : condition;
}

export function isTrue(status: HasConditions, type: string): boolean {
  return findCondition(status, type)?.status === 'True';
}

/** Keeps each condition's place, and moves `lastTransitionTime` only when its status flips. */
export function changeConditions(
  conditions: readonly Condition[] | undefined,
  changes: readonly ConditionChange[],
  now: number,
): Condition[] {
  const byType = new Map(conditions?.map((condition) => [condition.type, condition]));
  for (const { status, message, ...change } of changes) {
    const before = byType.get(change.type);
    if (status === undefined) {
      byType.delete(change.type);
      continue;
    }
    const lastTransitionTime = (before?.status === status && before.lastTransitionTime) || timestamp(now);
    byType.set(change.type, { ...change, status, message: message || undefined, lastTransitionTime });
  }
  return [...byType.values()];
}
