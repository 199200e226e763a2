import { isObject } from '../../../../data/json.ts';
import { findCondition } from '../../../../sdk/kube/conditions.ts';
import type { KubeObject } from '../../../../sdk/kube/objects.ts';
import { changedAt, isBrokenState, type Stored } from '../../status.ts';
import { DEPLOYED, isParked } from '../../target-state.ts';

/** A chart in a group, or a group in a manifest. */
export type Member = KubeObject<unknown, Stored>;

/** `skipped` is broken, with leave for the rollout to go on. */
type MemberState = 'parked' | 'working' | 'ready' | 'skipped' | 'broken';

export function stateOf(member: Member): MemberState {
  const { metadata, status = {} } = member;
  // A status about an earlier spec says nothing: believing it is how upgrades lose their order.
  if (metadata.deletionTimestamp !== undefined || status.observedGeneration !== metadata.generation) {
    return 'working';
  }
  if (isParked(member)) return 'parked';
  if (isBrokenState(status.actual_state)) return maySkip(member) ? 'skipped' : 'broken';
  return status.actual_state === DEPLOYED ? 'ready' : 'working';
}

export function isPassed(member: Member): boolean {
  return ['ready', 'skipped'].includes(stateOf(member));
}

function maySkip({ spec, status }: Member): boolean {
  if (findCondition(status, 'Ready')?.reason === 'MemberSkipped') return true;
  const continues = isObject(spec) && isObject(spec.protected) && spec.protected.continue_processing === true;
  // Leave to go past a failed release is not leave to go past one that was never tried.
  return continues && status?.reason !== 'ReconcileError';
}

export interface Progress {
  /** Parked members whose turn it is. */
  due: Member[];
  /** The first that the rollout has not got past. */
  awaited: Member | undefined;
  broken: Member[];
  skipped: Member[];
}

export function progressOf(members: readonly Member[], sequenced: boolean): Progress {
  const awaited = members.find((member) => !isPassed(member));
  const inReach = sequenced ? members.filter((member) => member === awaited) : members;
  return {
    due: inReach.filter((member) => stateOf(member) === 'parked'),
    awaited,
    broken: members.filter((member) => stateOf(member) === 'broken'),
    skipped: members.filter((member) => stateOf(member) === 'skipped'),
  };
}

/**
 * Until when a parked member must wait although all before it are ready. Files are applied one object
 * at a time, so an earlier one whose readiness is older than this parking may be about to change too.
 */
export function settlesAt(member: Member, earlier: readonly Member[], settle: number): number {
  const parkedAt = changedAt(member.status, 'Initializing') ?? 0;
  const readyFromBefore = earlier.some((one) => passedAt(one) < parkedAt);
  return readyFromBefore ? parkedAt + settle : 0;
}

function passedAt({ status }: Member): number {
  return Math.max(changedAt(status, 'Ready') ?? 0, changedAt(status, 'Initializing') ?? 0);
}
