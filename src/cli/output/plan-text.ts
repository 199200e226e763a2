import { styleText } from 'node:util';
import { PLAN_ACTIONS, type PlanAction, type PlanEntry } from '../../commands/plan/entries.ts';
import type { Plan } from '../../commands/plan/plan.ts';
import { listSome, printable } from '../../data/words.ts';
import type { Change } from '../../engine/plan.ts';
import { NOT_SET } from '../../engine/status/conditions.ts';
import type { Loss } from '../../sdk/kind.ts';
import { nameOf } from '../../sdk/kube/objects.ts';

type Colour = Parameters<typeof styleText>[0];

const LOOKS: Record<PlanAction, { mark: string; colour: Colour; counted: string }> = {
  create: { mark: '+', colour: 'green', counted: 'to create' },
  update: { mark: '~', colour: 'yellow', counted: 'to update' },
  delete: { mark: '-', colour: 'red', counted: 'to delete' },
  drift: { mark: '!', colour: 'magenta', counted: 'drifted and left' },
  blocked: { mark: '!', colour: 'red', counted: 'blocked' },
  unknown: { mark: '?', colour: 'cyan', counted: 'unknown' },
  skipped: { mark: '=', colour: 'gray', counted: 'skipped' },
  none: { mark: '>', colour: 'cyan', counted: 'in sync' },
};

const ONLY_REMOVED = 'removed without a deletion';
const MAX_NAMES = 20;

export function planText(plan: Plan): string {
  const blocks = shownEntries(plan).map((entry) => {
    const [title = '', ...lines] = linesOf(entry);
    return [styleText(LOOKS[entry.action].colour, title), ...lines].join('\n');
  });
  return (
    [...blocks, ...takeoversLine(plan), styleText('bold', `Plan: ${counts(plan.objects)}.`)].join('\n\n') +
    '\n'
  );
}

/** Those that there is something to say about. */
export function shownEntries({ objects, clusterRead }: Plan): PlanEntry[] {
  // With no cluster to say which objects are applied already, each would look like a takeover.
  const entries = clusterRead ? objects : objects.map((entry) => ({ ...entry, takesOver: undefined }));
  return entries.filter(
    ({ action, takesOver, sameThingAs, removed, remarks }) =>
      action !== 'none' || takesOver || sameThingAs || removed || remarks,
  );
}

export function takeoversLine({ objects, clusterRead }: Plan): string[] {
  const found = clusterRead ? [] : objects.flatMap(({ takesOver }) => takesOver ?? []);
  const line = `No cluster was read. These exist already, and any new object takes over its own: ${listSome(found)}`;
  return found.length > 0 ? [printable(line)] : [];
}

/** `1 to create, 2 in sync`. It holds no word of a manifest's. */
export function counts(entries: readonly PlanEntry[], { withZero = true } = {}): string {
  const wordsFor = ({ action, removed }: PlanEntry): string =>
    removed && action === 'none' ? ONLY_REMOVED : LOOKS[action].counted;
  const order = PLAN_ACTIONS.map((action) => LOOKS[action].counted).toSpliced(-1, 0, ONLY_REMOVED);
  return order
    .map((words) => ({ words, count: entries.filter((entry) => wordsFor(entry) === words).length }))
    .filter(({ words, count }) => count > 0 || (words === LOOKS.none.counted && withZero))
    .map(({ words, count }) => `${count} ${words}`)
    .join(', ');
}

/** A title, and indented lines. */
export function linesOf(entry: PlanEntry): string[] {
  const { kind, action, steps, changes, message, takesOver, sameThingAs = [] } = entry;
  const { removed, deletedWith, destroys, leftBehind } = entry;
  const { mark, counted } = LOOKS[action];
  const cause = deletedWith
    ? `deleted with ${nameOf({ kind: deletedWith.kind, metadata: deletedWith })}`
    : 'removed';
  const outcome = action !== 'none' ? action : removed ? 'deletes nothing itself' : counted;
  const title = `${mark} ${nameOf({ kind, metadata: entry })}: ${outcome}${removed ? ` (${cause})` : ''}`;
  const duplicates = sameThingAs.map(
    (metadata) => `${nameOf({ kind, metadata })} names the same external resource`,
  );
  const lines = [
    ...(takesOver ? [`take over the ${takesOver}, which exists already`] : []),
    ...steps,
    ...(destroys
      ? [`${action === 'blocked' ? 'at stake' : 'goes with it'}: ${destroys.map(inNumbers).join(', ')}`]
      : []),
    ...changes.map((change) => `  ${describe(change, action)}`),
    ...duplicates.filter((line) => !message?.startsWith(line)),
    ...(message ? [leftBehind ? `${message}. Nobody will manage what stays` : message] : []),
    ...(entry.remarks ?? []),
  ];
  return [title, ...lines.map((line) => `    ${line}`)].map(printable);
}

function inNumbers({ what, count, names }: Loss): string {
  if (count === undefined) return `an unknown number of ${what}`;
  const amount = `${count.toLocaleString('en')} ${count === 1 ? what.replace(/s$/, '') : what}`;
  return names ? `${amount} (${listSome(names, MAX_NAMES)})` : amount;
}

function describe({ path, desired, observed, cause, applied }: Change, action: PlanAction): string {
  if (action === 'create' && (observed ?? NOT_SET) === NOT_SET) return `${path}: ${desired ?? '(secret)'}`;
  const values = desired === undefined ? '(secret) differs' : `${observed} -> ${desired}`;
  const remarks = [cause === 'drift' && 'drift', !applied && 'left as it is'].filter(Boolean);
  return `${path}: ${values}${remarks.length > 0 ? `  (${remarks.join(', ')})` : ''}`;
}
