import { posix } from 'node:path';
import { quoted, Refusal } from './faults.ts';

export type Ignores = (path: string, isFolder: boolean) => boolean;

/** A star, or a test of one character. */
type Term = '*' | RegExp;

const ALWAYS = 'templates/.?*';

/**
 * A `.helmignore` as Helm applies it to a folder. Helm cannot be left to do that, since it would apply
 * it to the packaged dependencies that are put into that folder as well.
 */
export function helmIgnore(text: string): Ignores {
  const lines = text.split('\n').map((line) => line.trim());
  const rules = [...lines.filter((line) => line !== '' && !line.startsWith('#')), ALWAYS].map(ruleOf);
  return (path, isFolder) => rules.some((ignores) => ignores(path, isFolder));
}

/** Unlike git's, a `!` brings nothing back: it ignores all that does not match. */
function ruleOf(line: string): Ignores {
  const negated = line.startsWith('!');
  const pattern = line.replace(/^!/, '').replace(/\/$/, '');
  const terms = termsOf(pattern.replace(/^\//, ''), line);
  return (path, isFolder) => {
    const subject = pattern.includes('/') ? path : posix.basename(path);
    return negated !== ((isFolder || !line.endsWith('/')) && matches(terms, subject));
  };
}

/** By the rules of Go's `filepath.Match`. */
function termsOf(pattern: string, line: string): Term[] {
  const literal = (char: string): string =>
    `\\u{${char
      .replace(/^\\(?=.)/, '')
      .codePointAt(0)
      ?.toString(16)}}`;
  const unfit = new Refusal(`.helmignore has the pattern ${quoted(line)}, which Helm refuses`);
  if (pattern.includes('**')) throw unfit;
  return (pattern.match(/\\.|\[(?:\\.|[^\]\\])+\]|./gu) ?? []).map((term) => {
    if (term === '*') return term;
    if (term === '?') return /[^/]/u;
    if (term === '[' || term === '\\') throw unfit;
    const members = (): string =>
      term.slice(1, -1).replace(/^\^|-|(\\?.)/gu, (mark, char?: string) => (char ? literal(char) : mark));
    try {
      return new RegExp(term.startsWith('[') ? `[${members()}]` : literal(term), 'u');
    } catch {
      throw unfit;
    }
  });
}

/** Follows every way through the pattern at once. As one expression, a tenant's stars would take hours. */
function matches(terms: readonly Term[], subject: string): boolean {
  const past = (at: number): number[] => (terms[at] === '*' ? [at, at + 1] : [at]);
  let reached = past(0);
  for (const char of subject) {
    const next = reached.flatMap((at) => {
      const term = terms[at];
      if (term === '*') return char === '/' ? [] : past(at);
      return term?.test(char) ? past(at + 1) : [];
    });
    reached = [...new Set(next)];
  }
  return reached.includes(terms.length);
}
