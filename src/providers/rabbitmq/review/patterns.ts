/** Quoting, comments, verbs, callouts and the flag `x` change what the characters after them mean. */
const BEYOND_JUDGING = /\\[QEc]|\(\?[#C[]|\(\*[\w:]|\(\?[\w^-]*x/;
const TOKEN = /\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]?|\{\d+,\d+\}|\(\??|./gs;

/** Why PCRE is certain to refuse a pattern. No engine at hand can tell, since each lacks some of that syntax. */
export function patternFault(pattern: string): string | undefined {
  if (BEYOND_JUDGING.test(pattern)) return undefined;
  let [depth, before] = [0, '('];
  for (const [token] of pattern.matchAll(TOKEN)) {
    if (token.startsWith('(')) depth++;
    if (token === ')' && --depth < 0) return 'a ) closes nothing';
    const fault = tokenFault(token, before);
    if (fault) return fault;
    before = token;
  }
  return depth > 0 ? 'a ( is not closed' : undefined;
}

function tokenFault(token: string, before: string): string | undefined {
  if (token === '\\') return 'it ends in a backslash';
  if (('*+?'.includes(token) && '(|^'.includes(before)) || (token === '*' && '*+'.includes(before)))
    return `${token} has nothing to repeat${token === '*' ? '; any text is .*' : ''}`;
  const [, least, most] = /^\{(\d+),(\d+)\}$/.exec(token) ?? [];
  if (Number(least) > Number(most)) return `${token} is out of order`;
  if (!token.startsWith('[')) return undefined;
  const members = token.replace(/^\[\^?/, '');
  if (members.length < 2 || !members.endsWith(']')) return 'a [ is not closed';
  const ranges = /^[\w.-]*\]$/.test(members) ? (members.slice(0, -1).match(/.-.|./g) ?? []) : [];
  const backwards = ranges.find((range) => range.length === 3 && range.charAt(0) > range.charAt(2));
  return backwards && `the range ${backwards} is out of order`;
}

/** Whether some routing key matches both, as a topic exchange reads them: `*` is one word, and `#` any number. */
export function keysOverlap(a: string, b: string): boolean {
  const [left, right] = [a.split('.'), b.split('.')];
  const tried = new Set<string>();
  const from = (i: number, j: number): boolean => {
    const [x, y] = [left[i], right[j]];
    if (x === undefined && y === undefined) return true;
    if (i > left.length || j > right.length || tried.has(`${i} ${j}`)) return false;
    tried.add(`${i} ${j}`);
    if (x === '#' || y === '#') return from(i + 1, j) || from(i, j + 1);
    return (x === y || x === '*' || y === '*') && from(i + 1, j + 1);
  };
  return from(0, 0);
}
