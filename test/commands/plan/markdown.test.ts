import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { planMarkdown } from '../../../src/cli/output/plan-markdown.ts';

const entry = (name, action, more = {}) => ({
  kind: 'Queue',
  namespace: 'default',
  name,
  action,
  steps: [`${action} it`],
  changes: [],
  ...more,
});
const deletion = (name, more = {}) => entry(name, 'delete', { removed: true, destructive: true, ...more });
const comment = (objects, more = {}) =>
  planMarkdown({ result: 'differences', clusterRead: true, notes: [], objects, ...more });
const many = (length, make) => Array.from({ length }, (_, index) => make(`queue-${index}`));

/** What is left to be read as Markdown, by CommonMark's rule for fences. */
function outsideFences(text) {
  let fence;
  return text.split(/\r\n|\r|\n/).filter((line) => {
    const [, marks, rest] = /^ {0,3}(`{3,})(.*)$/s.exec(line) ?? [];
    if (!fence) return !(fence = marks);
    if (marks?.length >= fence.length && rest.trim() === '') fence = undefined;
    return false;
  });
}

describe("a pull request's comment", () => {
  it('has the counts, then what destroys, and folds the rest', () => {
    const text = comment([
      entry('new', 'create'),
      entry('rekeyed', 'update', { destructive: true }),
      deletion('old'),
      entry('same', 'none'),
    ]);
    expect(text).toMatch(
      /^### Hawser plan: 1 to create, 1 to update, 1 to delete, 1 in sync\n.*rekeyed.*old.*<details>.*new.*<\/details>\n$/s,
    );
    expect(text).not.toContain('same');
  });

  it('says when it is incomplete', () => {
    expect(comment([entry('q', 'unknown')], { result: 'error' })).toContain('This plan is incomplete');
  });

  it.each([
    ['creates', [...many(5000, (name) => entry(name, 'create')), deletion('last')], 'create'],
    ['deletions', many(5000, deletion), 'delete'],
  ])('stays short with thousands of %s, and counts what it leaves out', (_, objects, action) => {
    const text = comment(objects, { notes: many(500, (name) => name.repeat(100)) });
    const shown = text.split(`: ${action}`).length - 1;
    expect(text.length).toBeLessThan(60_000);
    expect(text).toContain(`**Left out for length:** ${5000 - shown} to ${action}.`);
    expect(text).toMatch(/^- Queue default\/(last|queue-0): delete/m);
  });

  it('lets no text of a manifest out of a code block', () => {
    const pieces = [
      '\n',
      '\r',
      '```',
      '`'.repeat(12),
      '~~~',
      '</details>',
      '<img src=x>',
      '@all',
      '[a](b)',
      '|',
      ' ',
      '#1',
    ];
    const hostile = fc.array(fc.constantFrom(...pieces)).map((some) => some.join(''));
    const around = (text) =>
      outsideFences(
        comment(
          [
            deletion(text, { message: `.${text}`, destroys: [{ what: 'queues', count: 1, names: [text] }] }),
            entry('q', 'create', { steps: [text] }),
          ],
          { notes: [text] },
        ),
      );
    fc.assert(
      fc.property(hostile, (text) => {
        expect(around(text)).toEqual(around('plain'));
      }),
    );
  });
});
