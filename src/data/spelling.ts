import leven from 'leven';

/** The choice that `given` is probably a slip for: another case, a wrong letter, or two in a long word. */
export function nearest(given: string, choices: Iterable<string>): string | undefined {
  const word = given.toLowerCase();
  let [best, limit]: [string | undefined, number] = [
    undefined,
    word.length > 8 ? 2 : word.length > 2 ? 1 : 0,
  ];
  for (const choice of choices) {
    const other = choice.toLowerCase();
    if (choice === given || Math.abs(other.length - word.length) > limit) continue;
    const edits = leven(word, other, { maxDistance: 3 });
    const distance = edits === 2 && isSwap(word, other) ? 1 : edits;
    if (distance <= limit) [best, limit] = [choice, distance - 1];
  }
  return best;
}

/** The end of a message: `; did you mean "quorum"?`, or nothing. */
export function suggestion(given: unknown, choices: Iterable<string>): string {
  const meant = typeof given === 'string' ? nearest(given, choices) : undefined;
  return meant === undefined ? '' : `; did you mean ${JSON.stringify(meant)}?`;
}

function isSwap(a: string, b: string): boolean {
  const at = a.split('').findIndex((letter, index) => letter !== b[index]);
  return a.slice(0, at) + a.charAt(at + 1) + a.charAt(at) + a.slice(at + 2) === b;
}
