import type { TOptional, TString } from 'typebox';
import { isObject } from '../../data/json.ts';
import type { Snapshot } from '../../sdk/kind.ts';
import type { KubeObject } from '../../sdk/kube/objects.ts';
import { optionalText } from '../../sdk/schema.ts';
import { ready, waiting, type Verdict } from '../../sdk/verdict.ts';
import { CHARTS } from './resources.ts';

export const PARKED = 'uninitialized';
export const DEPLOYED = 'deployed';

export const targetState = (what: string): TOptional<TString> =>
  optionalText(`\`uninitialized\` parks it until ${what} enables it. Any other value, or none, deploys.`);

/** By upstream's convention, a chart of such a name is only ever another's dependency. */
export function isLibrary({ kind, metadata }: KubeObject): boolean {
  return kind === CHARTS.kind && metadata.name.includes('-htk');
}

export function isParked(object: KubeObject): boolean {
  return targetOf(object) === PARKED;
}

function targetOf(object: KubeObject): string {
  const target = isObject(object.spec) ? object.spec.target_state : undefined;
  if (typeof target === 'string' && target !== '') return target;
  return isLibrary(object) ? PARKED : DEPLOYED;
}

/** Not ready, so that nobody who waits for a rollout takes it for done. To a plan it is in sync. */
export function parked({ object, dryRun }: Snapshot<unknown, { release?: object }>): Verdict {
  if (isLibrary(object)) return ready('Library', 'It is a dependency of other charts, and is not installed');
  const stays = object.status?.release ? ', and its release stays installed' : '';
  const message = `Parked until target_state is ${DEPLOYED}${stays}`;
  return dryRun ? ready('Parked', message) : waiting('Parked', message, Infinity);
}

export function targetWarnings(object: KubeObject): string[] {
  const known = [PARKED, DEPLOYED].includes(targetOf(object));
  return known ? [] : [`spec.target_state is neither ${PARKED} nor ${DEPLOYED}, so it means ${DEPLOYED}`];
}
