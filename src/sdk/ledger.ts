import { digest } from '../data/digest.ts';
import { unlessEmpty } from '../data/lists.ts';
import type { Field } from './fields.ts';
import type { Ledger } from './memory.ts';

// A generation cannot tell an edit from drift: a failed call is stamped with it too, and a changed
// Secret has none. So the ledger keeps, for each field, what was last seen to match and what was sent.

const ABSENT = digest(undefined);
const MAX_PENDING = 8;

const keyOf = ({ recordedAs, path }: Field): string => recordedAs ?? path;

/** With no record, a difference is drift. */
export function isEdit(ledger: Ledger | undefined, field: Field): boolean {
  if (isPending(ledger, field)) return true;
  const applied = appliedTo(ledger, keyOf(field));
  return applied !== undefined && applied[0] !== digest(field.desired);
}

/** Whether the upstream holds a value that came from the manifest at some time. */
export function isAccountedFor(ledger: Ledger | undefined, field: Field): boolean {
  if (field.secret) return isEdit(ledger, field);
  return (
    isPending(ledger, field) || (appliedTo(ledger, keyOf(field))?.includes(digest(field.observed)) ?? false)
  );
}

/** Promotes the fields that match, and gives a baseline to those that differ at first sight. */
export function afterReading(ledger: Ledger | undefined, fields: readonly Field[]): Ledger {
  const applied: Record<string, string[]> = {};
  const pending: Record<string, string[]> = {};
  for (const field of fields) {
    const { desired, observed, matches, edited } = field;
    const path = keyOf(field);
    const before = appliedTo(ledger, path);
    const now = matches
      ? [...new Set([digest(desired), digest(observed)])]
      : (before ?? [digest(edited ? observed : desired)]);
    if (now.length > 1 || now[0] !== ABSENT) applied[path] = now;

    // After a revert to the applied value, the write in between may still land.
    const promoted = now[0] !== before?.[0];
    const unconfirmed = promoted ? [] : (ledger?.pending?.[path] ?? []).filter((sent) => sent !== now[0]);
    if (unconfirmed.length > 0) pending[path] = unconfirmed;
  }
  return { applied, pending: unlessEmpty(pending) };
}

export function beforeWriting(ledger: Ledger | undefined, fields: readonly Field[]): Ledger {
  const pending = { ...ledger?.pending };
  for (const field of fields) {
    const [path, sent] = [keyOf(field), digest(field.desired)];
    if (ledger?.applied && appliedTo(ledger, path)?.[0] === sent) continue;
    pending[path] = [...(pending[path] ?? []).filter((earlier) => earlier !== sent), sent].slice(
      -MAX_PENDING,
    );
  }
  return { applied: ledger?.applied, pending: unlessEmpty(pending) };
}

/** Until the first read, what the resource was created with counts as applied. */
function appliedTo(ledger: Ledger | undefined, path: string): string[] | undefined {
  if (ledger?.applied) return ledger.applied[path] ?? [ABSENT];
  return ledger?.pending && (ledger.pending[path]?.slice(-1) ?? [ABSENT]);
}

function isPending(ledger: Ledger | undefined, field: Field): boolean {
  return ledger?.pending?.[keyOf(field)]?.includes(digest(field.observed)) ?? false;
}
