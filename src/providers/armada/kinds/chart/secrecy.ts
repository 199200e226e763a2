import { isObject, type JsonObject } from '../../../../data/json.ts';
import { isTemplateError } from '../../../../sdk/helm/requests.ts';
import { unlessForbidden } from '../../../../sdk/kube/client.ts';
import { isTooShortToMask, mask, passwordsIn, spellingsOf } from '../../../../sdk/redaction.ts';
import { orProblem, type Reads } from '../../../../sdk/requests.ts';
import { Problem } from '../../../../sdk/verdict.ts';
import type { Place } from '../../release/history.ts';
import { readSecretValues } from '../../release/secret-values.ts';

/** A spec, a revision's inputs or its record. */
export interface HasValues {
  values?: JsonObject;
}

const LONGEST_QUOTE = 500;
const GONE = '[value]';

/** As Go quotes a text. One that is never closed was cut short. */
const QUOTED = /"(?:[^"\\]|\\.)*(?:"|\\?$)|`[^`]*`|(?<!\w)'(?:[^'\\]|\\.)*'/gs;

/** The words after which a quoted text names an object or a field. Any other may be a value. */
const BEFORE_A_NAME =
  /(\b(User|resource|group|namespace|kind|version|webhook|executing|template|include|function|variable|release|field|key|at|propert(y|ies)|patch|host|entry|link|dependency|must equal|must be set to|for name:|namespace:|find expected|[A-Z][a-z]+[A-Za-z]*(\.[a-z.\d]+)?)|(^|: |\()[a-z][a-z.\d]*s(\.[a-z.\d]+)?) $/;

/** The examples and rules that follow a rejection. */
const BEFORE_A_HINT = /(characters,|',|',? +or|e\.g\.|validation is|pattern) +$/;

/** Where a value is printed with no quotes. The first group is kept. */
const UNQUOTED = [
  // Nothing tells where a structure ends, so the rest goes with it.
  /(\b(?:(?:Invalid|Unsupported|Duplicate) value|Not found): )(?!"|\[value\]:)(?:[-+\w.]+(?=[:,\]]|$)|[^]*)/g,
  /([[,]\w+=)(?!["[])[^,\]]+/g,
  /(\bgot )(?:&|map\[|\[|\{)[^]*/g,
  /(\b(?:cannot unmarshal number|got) )[-+]?\d[\d.,e+-]*(?<!,)/g,
  /(\binvalid map key: |\bunsupported map key |\bexpected [\w ()]+, got (?!\[value\]))[^]*/g,
];

/** The words of an admission webhook or policy follow, which may repeat any value of the object, in any form. */
const DENIAL = /\bdenied (the )?request\b/;

/** Also without the values of Secrets, and of the objects into which a template may have put one. */
export function* withoutSecrets(text: string, { values }: HasValues, place: Place): Reads<string> {
  // Only the chart's own words are left in it, and a gap among those would tell what a Secret holds.
  // Helm itself lists Secrets, so without that right it has rendered nothing.
  const reading = readSecretValues(place, DENIAL.test(text) ? leaves : () => []);
  const stored = isTemplateError(text) ? [] : yield* orProblem(unlessForbidden(reading));
  if (stored instanceof Problem)
    return `[its words are left out, since the Secrets that they may quote cannot be read: ${stored.message}]`;
  return withoutValues(text, { values: { given: values, stored } }, [place.release, place.namespace]);
}

/**
 * Helm and the API server quote what they reject, and any value may be a password, also one that a template has
 * looked up. So whatever stands where they print a value goes. So do the given values, wherever they stand,
 * except one that only repeats a name in `names`.
 */
export function withoutValues(text: string, { values }: HasValues, names: string[]): string {
  const own = leaves(values)
    .filter((value) => !names.includes(value))
    .flatMap((value) => [value, ...value.split('\n').map((line) => line.trim())])
    .flatMap((value) => (value.includes('://') ? [value, ...passwordsIn(value)] : [value]));
  const masked = mask(text, own.flatMap(spellingsOf), GONE);
  const short = new Set(own.filter(isTooShortToMask));
  const clean = withoutShort(withoutQuoted(withoutUnquoted(masked), names), short).replace(/\s+/g, ' ');
  return clean.length > LONGEST_QUOTE ? `${clean.slice(0, LONGEST_QUOTE)}…` : clean;
}

function withoutUnquoted(text: string): string {
  return UNQUOTED.reduce((rest, pattern) => rest.replace(pattern, `$1${GONE}`), text);
}

function withoutQuoted(text: string, names: string[]): string {
  const isName = (at: number): boolean => {
    const before = text.slice(Math.max(0, at - 100), at);
    return BEFORE_A_NAME.test(before) || (text[at] === "'" && BEFORE_A_HINT.test(before));
  };
  // A name that is rejected is quoted both as a name and as a value.
  const rejected = new Set(
    [...text.matchAll(QUOTED)].filter(({ index }) => !isName(index)).map(([quote]) => quote),
  );
  const words = [...rejected].map((quote) => quote.slice(1, -1)).filter((word) => !names.includes(word));
  const rest = text.replace(QUOTED, (quote) =>
    rejected.has(quote) && quote.length > 2 && !names.includes(quote.slice(1, -1))
      ? `${quote[0]}${GONE}${quote[0]}`
      : quote,
  );
  // An object's name also stands bare, after its namespace.
  return words.reduce((left, word) => (word ? left.replaceAll(`/${word} `, `/${GONE} `) : left), rest);
}

/** Only in a template's own message, and as whole words: elsewhere a `1` is a line or an index. */
function withoutShort(text: string, short: ReadonlySet<string>): string {
  const holdsOne = (word: string): boolean =>
    [...short].some((value) => (/\W/.test(value) ? word : word.split(/\W+/)).includes(value));
  return text.replace(/(?<=execution error at \([^)]*\): )[^]*/, (message) =>
    message.replace(/\S+/g, (word) => (holdsOne(word) ? GONE : word)),
  );
}

export function leaves(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(leaves);
  if (isObject(value)) {
    const { apiVersion, kind, metadata, ...content } = value;
    // Many charts take whole manifests, and an error is of no use without the kind and the name.
    const isManifest = typeof apiVersion === 'string' && typeof kind === 'string' && isObject(metadata);
    return Object.values(
      isManifest ? { ...content, metadata: { ...metadata, name: undefined } } : value,
    ).flatMap(leaves);
  }
  if (typeof value === 'number') return [String(value), ...goExponent(value)];
  return typeof value === 'string' || typeof value === 'bigint' ? [String(value)] : [];
}

/** Helm holds every number as a double, and a template prints one of seven digits or more so. */
function goExponent(value: number): string[] {
  return Math.abs(value) < 1e6 ? [] : [value.toExponential().replace(/\+(\d)$/, '+0$1')];
}
