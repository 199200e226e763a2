import Type from 'typebox';
import type { Static } from 'typebox';
import type { Crd, StatusContext } from '../../sdk/kind.ts';
import { changeConditions, findCondition, type Condition } from '../../sdk/kube/conditions.ts';
import type { KubeObject } from '../../sdk/kube/objects.ts';
import type { Event } from '../../sdk/requests.ts';
import { optionalList, optionalText } from '../../sdk/schema.ts';
import type { Report } from '../../sdk/status.ts';
import type { Verdict } from '../../sdk/verdict.ts';
import { DEPLOYED, isParked, PARKED } from './target-state.ts';

/** The release is gone, and a `post-delete` hook has not done its work. */
export const HOOK_FAILED = 'HookFailed';

const sharedFields = {
  actual_state: Type.String({
    default: PARKED,
    description: '`uninitialized`, `pending`, `running`, `deployed`, `failed`, `error` or `uninstalled`.',
  }),
  satisfied: Type.Boolean({ default: false, description: 'Whether `actual_state` is the target state.' }),
  reason: Type.Optional(Type.String({ description: 'Set while the state is `failed` or `error`.' })),
  warnings: optionalList('What is not acted on, or looks like a mistake.', Type.String()),
};

export const ListStatus = Type.Object(sharedFields);

export const ChartStatus = Type.Object({
  ...sharedFields,
  release: Type.Optional(
    Type.Object(
      {
        name: Type.String({ description: "The release's name in Helm." }),
        namespace: Type.String({ description: 'Where it is installed.' }),
        revision: Type.Integer({ description: 'Its latest revision.' }),
        digest: Type.Optional(Type.String({ description: "A digest of that revision's files and values." })),
        commit: Type.Optional(Type.String({ description: 'The commit that a `git` source resolved to.' })),
        version: optionalText("The chart's version, from a `helm` or `oci` source."),
        source_digest: optionalText(
          "The digest of that version's archive in the repository, or of its manifest in the registry.",
        ),
      },
      { description: 'The Helm release, once there is one.' },
    ),
  ),
});

export type Status = Static<typeof ChartStatus>;
export type Stored = Partial<Status> & Report;

export function crd(shortName: string, status: Crd['status']): Crd {
  return {
    status,
    shortNames: [shortName],
    conditionFields: {
      resourceName: Type.Optional(Type.String({ description: "The release's name, or the object's own." })),
      resourceVersion: Type.Optional(Type.Integer({ format: 'int32', description: 'The Helm revision.' })),
    },
    columns: [
      { name: 'State', type: 'string', jsonPath: '.status.actual_state' },
      { name: 'Target State', type: 'string', jsonPath: '.spec.target_state' },
      { name: 'Satisfied', type: 'boolean', jsonPath: '.status.satisfied' },
    ],
  };
}

/** The replaced operator's conditions. At most one holds at a time, and it gives `actual_state`. */
const STATES = {
  Pending: 'pending',
  Running: 'running',
  Deployed: DEPLOYED,
  Failed: 'failed',
  Error: 'error',
  Irreconcilable: 'error',
};
type Phase = { type: keyof typeof STATES; reason: string; status?: 'False' };

const isPhase = ({ type }: Condition): boolean => type in STATES;

function phaseOf({ state, reason }: Verdict, status: Stored, deleting: boolean): Phase {
  const step = (status.release?.revision ?? 1) > 1 ? 'Update' : 'Install';
  if (state === 'ready') {
    if (!deleting) return { type: 'Deployed', reason: 'UnderlyingResourcesReady' };
    const outcome = reason === HOOK_FAILED ? 'UninstallError' : 'UninstallSuccessful';
    return { type: 'Deployed', reason: outcome, status: 'False' };
  }
  if (deleting && state !== 'waiting') return { type: 'Failed', reason: 'UninstallError' };
  switch (reason) {
    case 'Installing':
    case 'Upgrading':
    case 'RollingBack':
    case 'Testing':
    case 'Uninstalling':
      return { type: 'Running', reason };
    case 'WaitingForWorkloads':
    case 'WaitingForMember':
      return { type: 'Running', reason: `${step}Successful` };
    case 'InstallError':
    case 'UpdateError':
      return { type: 'Failed', reason };
    case 'RolledBack':
    case 'RollbackFailed':
      return { type: 'Failed', reason: 'UpdateError' };
    case 'TimedOut':
    case 'TestFailed':
      return { type: 'Failed', reason: `${step}Error` };
    case 'WorkloadFailed':
    case 'MemberBroken':
    case 'MemberSkipped':
      return { type: 'Error', reason: 'UnderlyingResourcesError' };
    default:
      return state === 'waiting'
        ? { type: 'Pending', reason }
        : { type: 'Irreconcilable', reason: 'ReconcileError' };
  }
}

/** Says in the replaced operator's words what the verdict says, and drops whatever no longer holds. */
export function formatStatus(status: Stored, { verdict, object, now }: StatusContext): Stored {
  const deleting = object.metadata.deletionTimestamp !== undefined;
  const parked = isParked(object) && !deleting;
  const resting = parked && (verdict.reason === 'Parked' || verdict.reason === 'Library');
  const phase = resting ? undefined : phaseOf(verdict, status, deleting);
  const subject = {
    resourceName: status.release?.name ?? object.metadata.name,
    resourceVersion: status.release?.revision,
  };

  // What was deployed stays so when it is parked.
  const stays = resting && status.actual_state === DEPLOYED;
  const kept = (status.conditions ?? []).filter(
    (condition) => !isPhase(condition) || condition.type === (stays ? 'Deployed' : phase?.type),
  );
  const conditions = changeConditions(
    kept,
    [
      // Its time tells a group how long ago a member was parked.
      { type: 'Initializing', ...(parked ? { status: 'False', reason: 'Parked' } : { status: 'True' }) },
      ...(phase ? [{ status: 'True', ...phase, message: verdict.message, ...subject }] : []),
    ],
    now,
  );

  const restingState = stays ? DEPLOYED : PARKED;
  const state = phase?.status === 'False' ? 'uninstalled' : phase ? STATES[phase.type] : restingState;
  return {
    ...status,
    conditions,
    actual_state: state,
    satisfied: state === (parked ? PARKED : DEPLOYED),
    reason: isBrokenState(state) ? phase?.reason : undefined,
  };
}

/** Whether the stored status says so of the spec as it is now. */
export function wasDeployed({ metadata, status }: KubeObject<unknown, Stored>): boolean {
  const isCurrent = findCondition(status, 'Ready')?.observedGeneration === metadata.generation;
  return isCurrent && status?.actual_state === DEPLOYED;
}

export function isBrokenState(state: string | undefined): boolean {
  return state === 'failed' || state === 'error';
}

/** As upstream: an event's reason is the condition's type, and its message the condition's reason. */
export function events(before: Stored, after: Stored): Event[] {
  const isTrouble =
    isBrokenState(after.actual_state) || findCondition(after, 'Ready')?.reason === HOOK_FAILED;
  const type = isTrouble ? 'Warning' : 'Normal';
  const entered = (after.conditions ?? []).filter(isPhase).filter((condition) => {
    const earlier = findCondition(before, condition.type);
    return condition.type !== 'Pending' && earlier?.reason !== condition.reason;
  });
  const warnings = (after.warnings ?? []).filter((warning) => !before.warnings?.includes(warning));
  return [
    ...entered.map((condition): Event => ({ type, reason: condition.type, message: condition.reason ?? '' })),
    ...warnings.map((message): Event => ({ type: 'Warning', reason: 'SpecWarning', message })),
  ];
}

/** When a condition last flipped, in milliseconds since the epoch. */
export function changedAt(status: Stored | undefined, type: string): number | undefined {
  return Date.parse(findCondition(status, type)?.lastTransitionTime ?? '') || undefined;
}

/** How soon to look again at something that nothing will announce: often at first, then less. */
export function pollAfter(since: number, now: number): number {
  return Math.min(Math.max((now - since) / 60, 300), 5_000);
}
