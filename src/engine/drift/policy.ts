import { listSome } from '../../data/words.ts';
import { differences, field, pathsOf, type Field } from '../../sdk/fields.ts';
import { pathsFixedBy, type Action, type Decision, type Snapshot } from '../../sdk/kind.ts';
import { afterReading, beforeWriting, isAccountedFor, isEdit } from '../../sdk/ledger.ts';
import type { Ledger } from '../../sdk/memory.ts';
import { isIgnored } from '../../sdk/object-options.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import { appliedGeneration } from '../../sdk/status.ts';
import { stalled, waitingFor, type Verdict } from '../../sdk/verdict.ts';
import { claimState } from '../claims.ts';

export const MISSING = field('spec', 'present', 'missing');

/** What the drift policy makes of a decision. */
export interface PolicyResult {
  /** Differences that came from the upstream, and from the manifest. */
  drift: Field[];
  edits: Field[];
  /** Differences that no write may touch: the policy leaves them standing, or they are ignored or forbidden. */
  held: Field[];
  /** Differences at the paths of `hawser.dev/ignore-drift`, which are neither drift nor edits. */
  ignored: Field[];
  /** Differences that the kind has no action for, and is not waiting to act on. */
  unfixable: Field[];
  actions: Action<object>[];
  /** The actions that would run but for a missing prerequisite. */
  awaiting?: Action<object>[];
  /** The resource never existed, so making it is no repair. */
  isFirstCreate: boolean;
  /** Replaces the kind's verdict. */
  override?: Verdict;
  /** As it must be stored before the actions run. */
  ledger: Ledger | undefined;
}

export function applyDriftPolicy(
  kind: ServedKind,
  snapshot: Snapshot<unknown>,
  decision: Decision<object>,
): PolicyResult {
  const result = decision.missing
    ? applyToMissing(snapshot, decision)
    : applyToDifferences(kind, snapshot, decision);
  if (!decision.awaits?.length || result.override) return result;
  const names = decision.awaits.map(({ name }) => name).join(' and ');
  return {
    ...result,
    actions: [],
    awaiting: result.actions,
    override: waitingFor(names),
  };
}

function applyToMissing(snapshot: Snapshot<unknown>, decision: Decision<object>): PolicyResult {
  const { objectOptions, memory, existed, now } = snapshot;
  const { fields = [], actions = [], missing, verdict } = decision;
  const isFirstCreate = !existed || fields.some(({ edited }) => edited);
  const mayCreate = isFirstCreate || objectOptions.driftPolicy === 'correct';
  const canCreate = actions.some(
    ({ fixes, once }) => fixes && (!once || claimState(once, memory, now) !== 'done'),
  );
  const creates = mayCreate && canCreate;

  let override: Verdict | undefined;
  if (!mayCreate && canCreate) {
    override = stalled(
      'Missing',
      `The ${missing} is missing, and drift policy ${objectOptions.driftPolicy} leaves it so. Restore it, or set the policy to correct`,
    );
  } else if (!canCreate && verdict.state === 'ready') {
    override = stalled('Missing', `The ${missing} is missing`);
  }
  return {
    drift: isFirstCreate ? [] : [MISSING],
    edits: [],
    held: mayCreate ? [] : [MISSING],
    ignored: [],
    unfixable: [],
    actions: mayCreate ? actions : [],
    isFirstCreate,
    override,
    ledger: creates && keepsLedger(snapshot, fields) ? beforeWriting(memory.ledger, fields) : memory.ledger,
  };
}

function applyToDifferences(
  kind: ServedKind,
  snapshot: Snapshot<unknown>,
  decision: Decision<object>,
): PolicyResult {
  const policy = snapshot.objectOptions.driftPolicy;
  const { ledger } = snapshot.memory;
  const { fields, actions = [], verdict, conflict } = decision;
  const tracked = fields !== undefined && keepsLedger(snapshot, fields);
  const edited = (one: Field): boolean =>
    one.edited ?? (tracked ? isEdit(ledger, one) : looksEdited(kind, snapshot, one));
  const isDrift = (one: Field): boolean =>
    policy === 'block' ? !(one.edited ?? isAccountedFor(ledger, one)) : !edited(one);

  // What the kind knows to be an edit is never shown as drift, so a glob cannot have meant it.
  const ignored = differences(fields ?? []).filter(
    (one) => one.edited !== true && isIgnored(snapshot.objectOptions, one.path),
  );
  const ignoredPaths = pathsOf(ignored);
  const differing = differences(fields ?? []).filter(({ path }) => !ignoredPaths.has(path));
  const drift = differing.filter(isDrift);
  const edits = differing.filter((one) => !isDrift(one));
  const blocked = policy === 'block' && drift.length > 0;
  const left = policy === 'correct' ? [] : blocked ? differing : drift;
  const due = policy === 'correct' ? differing : blocked ? [] : edits;
  const refused = due.filter(({ forbidden }) => forbidden);
  const writable = due.filter(({ forbidden }) => !forbidden);

  const fixable = pathsFixedBy(actions);
  const unfixable = verdict.state === 'ready' ? differing.filter(({ path }) => !fixable.has(path)) : [];
  const conflicting = within(writable, pathsOf(unfixable));
  const writablePaths = pathsOf(writable);

  let override = refused[0]?.forbidden;
  if (blocked && differing.some(edited) && verdict.state !== 'stalled') {
    const advice = 'make the spec match or undo the change to the external resource';
    override = stalled('EditsBlocked', `Edits are held while ${listPaths(drift)} drifted: ${advice}`);
  } else if (conflicting.length > 0) {
    override = stalled(
      'Conflict',
      `Cannot change ${listPaths(conflicting)}${conflict ? `: ${conflict}` : ''}`,
    );
  }
  return {
    drift,
    edits,
    held: [...left, ...ignored, ...refused],
    ignored,
    unfixable,
    actions: actions.filter(({ fixes }) => !fixes || fixes.some(({ path }) => writablePaths.has(path))),
    isFirstCreate: false,
    override,
    // One that is no longer kept is dropped: it would be wrong by the time it was needed again.
    ledger: tracked
      ? beforeWriting(afterReading(ledger, fields), within(writable, fixable))
      : fields
        ? undefined
        : ledger,
  };
}

/** A value of the spec that is not acted on is never passed over in silence. */
export function mentionIgnored(verdict: Verdict, { ignored }: PolicyResult): Verdict {
  const unapplied = ignored.filter(({ desired, secret }) => secret || desired !== undefined);
  if (verdict.state !== 'ready' || unapplied.length === 0) return verdict;
  const note = `hawser.dev/ignore-drift leaves ${listPaths(unapplied)} unlike the spec`;
  return { ...verdict, message: verdict.message ? `${verdict.message}; ${note}` : note };
}

function keepsLedger({ objectOptions }: Snapshot<unknown>, fields: readonly Field[]): boolean {
  const undecided = fields.filter(({ edited }) => edited === undefined);
  if (objectOptions.driftPolicy === 'correct') return undecided.some(({ secret }) => secret);
  return undecided.length > 0 || fields.some(({ edited }) => edited);
}

/** Under `correct` both are written, and this only chooses the event, so a guess is good enough. */
function looksEdited(
  { predecessor }: ServedKind,
  { object: { metadata, status = {} } }: Snapshot<unknown>,
  { path }: Field,
): boolean {
  const applied = appliedGeneration(status, predecessor);
  return (
    applied !== undefined &&
    applied !== metadata.generation &&
    !status.drift?.some((one) => one.path === path)
  );
}

/** Tells whether one of the actions is for a difference. */
export function fixedBy(actions: readonly Action<object>[]): (one: Field) => boolean {
  const paths = pathsFixedBy(actions);
  return (one) => (one === MISSING ? actions.some(({ fixes }) => fixes) : paths.has(one.path));
}

function within(fields: readonly Field[], paths: Set<string>): Field[] {
  return fields.filter(({ path }) => paths.has(path));
}

function listPaths(fields: readonly Field[]): string {
  return listSome(fields.map(({ path }) => path));
}
