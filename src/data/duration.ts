const MILLISECONDS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5 };
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h)/gy;
/** As in Go, whose clock would read a longer wait as a negative one. */
const LONGEST = 2 ** 63 / 1e6;

/** A Go duration such as `1m30s`, in milliseconds. Undefined for anything else, negatives included. */
export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  let total = 0;
  let length = 0;
  for (const [term, amount, unit = ''] of text.matchAll(TERM)) {
    total += Number(amount) * (MILLISECONDS[unit] ?? NaN);
    length += term.length;
  }
  return length > 0 && length === text.length && total < LONGEST ? total : undefined;
}
