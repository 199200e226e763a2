import { setImmediate as turn } from 'node:timers/promises';
import { RE2JS, RE2JSException } from 're2js';
import type { Matches, PatternMatch } from '../sdk/requests.ts';

// Tenants write these patterns, so the engine takes linear time, and the work is bounded too.

const MAX_LENGTH = 1000;
const MAX_INSTRUCTIONS = 2000;
/** In instructions times characters, which is what a match costs at worst. Each is some 20 ns. */
const WORK = { betweenTurns: 2e6, inAll: 5e8 };
/** RE2 has no lookahead, and `^(?!amq\.)` is how policies commonly spare some names. */
const LEADING_EXCEPTION = /^\^\(\?!([^()]*(?:\([^()]*\)[^()]*)*)\)(?![*+?{])([^|]*)$/;

/** As PCRE does without its flag for Unicode, a pattern sees the bytes of a name. */
const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

export async function matchPatterns({ groups }: PatternMatch): Promise<Matches[][]> {
  let [work, nextTurn] = [0, 0];
  async function match(pattern: string, names: string[]): Promise<Matches> {
    const compiled = work < WORK.inAll ? compile(asBytes(pattern)) : undefined;
    // A short pattern can take long to compile.
    work += WORK.betweenTurns / 8;
    const matches = new Uint8Array(compiled ? names.length : 0);
    for (const [index, name] of names.entries()) {
      if (work >= nextTurn) {
        nextTurn = work + WORK.betweenTurns;
        await turn();
      }
      if (!compiled || (work += compiled.size * name.length) > WORK.inAll) return undefined;
      matches[index] = Number(compiled.test(name));
    }
    return matches;
  }

  const results: Matches[][] = [];
  for (const { patterns, names } of groups) {
    const [bytes, matches] = [names.map(asBytes), [] as Matches[]];
    for (const pattern of patterns)
      matches.push(names.length > 0 ? await match(pattern, bytes) : new Uint8Array());
    results.push(matches);
  }
  return results;
}

function compile(pattern: string): { size: number; test(name: string): boolean } | undefined {
  if (pattern.length > MAX_LENGTH) return undefined;
  const [, exception, rest] = LEADING_EXCEPTION.exec(pattern) ?? [];
  try {
    const wanted = RE2JS.compile(rest === undefined ? pattern : `^${rest}`);
    const spared = exception === undefined ? undefined : RE2JS.compile(`^(?:${exception})`);
    const size = wanted.programSize() + (spared?.programSize() ?? 0);
    return size > MAX_INSTRUCTIONS
      ? undefined
      : { size, test: (name) => wanted.test(name) && !spared?.test(name) };
  } catch (error) {
    if (error instanceof RE2JSException) return undefined;
    throw error;
  }
}
