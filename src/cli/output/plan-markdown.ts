import type { PlanEntry } from '../../commands/plan/entries.ts';
import type { Plan } from '../../commands/plan/plan.ts';
import { printable, shorten } from '../../data/words.ts';
import { counts, linesOf, shownEntries, takeoversLine } from './plan-text.ts';

// All that a manifest or an upstream has a say in stands in fenced blocks, where nothing is a tag, a link or a mention.

/** GitHub takes 65,536 characters. The rest of 60,000 is for the headings and the counts. */
const ROOM = 56_000;
const NOTES_ROOM = 6000;
/** So that no one object crowds the others out. */
const MAX_LINES = 40;
const MAX_LINE_LENGTH = 1200;
/** With more in a row, a line would need a longer fence. */
const BACKTICKS = /`{9,}/g;
const FENCE = '`'.repeat(10);

/** A pull request's comment. */
export function planMarkdown(plan: Plan): string {
  const entries = shownEntries(plan);
  const isFirst = ({ destructive, removed, action }: PlanEntry): boolean =>
    Boolean(destructive || removed || action === 'delete');
  const notes = fitting([...plan.notes.map(printable), ...takeoversLine(plan)], cut, NOTES_ROOM);
  const removals = fitting(
    entries.filter(isFirst).sort((a, b) => urgency(a) - urgency(b)),
    block,
    ROOM - notes.size,
  );
  const others = entries.filter((entry) => !isFirst(entry)).sort((a, b) => urgency(a) - urgency(b));
  // A deletion is never left out to make room for something less.
  const rest = fitting(others, block, removals.leftOut.length > 0 ? 0 : ROOM - notes.size - removals.size);
  const leftOut = [...removals.leftOut, ...rest.leftOut];

  const sections = [
    `### Hawser plan: ${counts(plan.objects)}`,
    plan.result === 'error' && '**This plan is incomplete.** What is unknown may be destructive.',
    removals.texts.length > 0 &&
      `#### Deletions and other destructive changes\n\n${fenced('diff', removals.texts)}`,
    notes.texts.length > 0 && `#### Notes\n\n${fenced('text', notes.texts)}`,
    notes.leftOut.length > 0 && `Notes left out for length: ${notes.leftOut.length}.`,
    rest.texts.length > 0 &&
      `<details><summary>Other changes (${rest.texts.length})</summary>\n\n${fenced('diff', rest.texts)}\n\n</details>`,
    leftOut.length > 0 &&
      `**Left out for length:** ${counts(leftOut, { withZero: false })}. The text and the JSON of the plan have them all.`,
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

function urgency({ destructive, action }: PlanEntry): number {
  if (destructive || action === 'delete') return 0;
  return action === 'unknown' ? 1 : action === 'blocked' ? 2 : 3;
}

function block(entry: PlanEntry): string {
  const lines = linesOf(entry);
  const more = lines.length - MAX_LINES;
  return [...lines.slice(0, MAX_LINES).map(cut), ...(more > 0 ? [`    and ${more} more lines`] : [])].join(
    '\n',
  );
}

function cut(line: string): string {
  return shorten(line, MAX_LINE_LENGTH).replace(BACKTICKS, (run) => `${run.slice(0, 7)}…`);
}

/** The first items that there is room for. */
function fitting<T>(
  items: readonly T[],
  show: (item: T) => string,
  room: number,
): { texts: string[]; leftOut: T[]; size: number } {
  const texts: string[] = [];
  let size = 0;
  for (const item of items) {
    const text = show(item);
    if (size + text.length + 2 > room) break;
    size += text.length + 2;
    texts.push(text);
  }
  return { texts, leftOut: items.slice(texts.length), size };
}

function fenced(language: string, texts: readonly string[]): string {
  return `${FENCE}${language}\n${texts.join('\n\n')}\n${FENCE}`;
}
