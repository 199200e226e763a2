import { commaList } from '../../../../data/lists.ts';
import type { StatusContext } from '../../../../sdk/kind.ts';
import {
  changeConditions,
  findCondition,
  isTrue,
  type ConditionChange,
} from '../../../../sdk/kube/conditions.ts';
import { annotation, isIgnored } from '../../../../sdk/object-options.ts';
import type { Report } from '../../../../sdk/status.ts';
import { PASSWORD } from './guards.ts';

/** True only after a check that has seen the password, or set it. */
export function withPasswordSynced(status: Report, { object, now }: StatusContext): Report['conditions'] {
  const type = 'PasswordSynced';
  const set = (change: Omit<ConditionChange, 'type'>): Report['conditions'] =>
    changeConditions(status.conditions, [{ type, ...change }], now);
  if (status.drift?.some((one) => one.path === PASSWORD))
    return set({ status: 'False', reason: 'PasswordDiffers' });
  const ignoreDrift = commaList(annotation(object, 'ignore-drift'));
  if (isTrue(status, 'Ready') && !isIgnored({ ignoreDrift }, PASSWORD)) {
    return set({ status: 'True', reason: 'SuccessfulPasswordSync' });
  }
  return findCondition(status, type) ? set({ status: 'Unknown', reason: 'NotChecked' }) : status.conditions;
}
