import { isObject, sameJson, stringifyJson } from '../../../data/json.ts';
import { field, pathTo, type Field } from '../../../sdk/fields.ts';
import { groupOf, type Manifest } from '../../../sdk/kube/objects.ts';
import { isTooShortToMask, spellingsOf } from '../../../sdk/redaction.ts';
import { leaves } from '../kinds/chart/secrecy.ts';
import { holdsPassword } from '../passwords.ts';
import { comparable, pathOf } from './compare.ts';

/** What must not be shown of two renderings. */
interface Secrecy {
  /** The new objects once more, from other secret values and with no lookups. Whatever differs in them was made from a secret. */
  decoys: readonly Manifest[];
  /** The secret values of the old objects, which cannot be rendered again. */
  former: readonly string[];
  /** The old objects may also hold what a template looked up, of which there is no record. */
  lookedUp: boolean;
  current: readonly string[];
  /** All values of the old objects, secret or not. */
  given: readonly string[];
}

const HIDDEN = '(hidden)';
/** Too short to be a hash or an encoding: a part of a version, or a quantity. */
const HARMLESS = /^(.{0,3}|\d{1,6}[a-z]{0,2})$/i;

export function keyOf({ apiVersion, kind, metadata }: Manifest, namespace: string): string {
  return [groupOf({ apiVersion }), kind, metadata.namespace || namespace, metadata.name].join('/');
}

/** The objects that are added, and the fields that change in those that stay. */
export function diffObjects(
  before: readonly Manifest[],
  after: readonly Manifest[],
  namespace: string,
  secrecy: Secrecy,
): Field[] {
  const byKey = (objects: readonly Manifest[]): Map<string, Manifest> =>
    new Map(objects.map((one) => [keyOf(one, namespace), one]));
  const [olds, decoys] = [byKey(before), byKey(secrecy.decoys)];
  const quotesSecret = quotingAny([...secrecy.former, ...secrecy.current]);
  const quotesFormer = quotingAny(secrecy.former);
  const hadSecrets = secrecy.lookedUp || secrecy.former.length > 0;
  const isAccountedFor = hadSecrets ? accountingFor(secrecy) : () => true;

  function diff(
    path: string,
    name: string,
    old: unknown,
    next: unknown,
    decoy: unknown,
    isSecret: boolean,
  ): Field[] {
    if (sameJson(old ?? null, next ?? null)) return [];
    const [from, to] = [membersOf(old), membersOf(next)];
    if (from && to && Array.isArray(old) === Array.isArray(next)) {
      const twins = membersOf(decoy);
      return [...new Set([...to.keys(), ...from.keys()])].flatMap((key) => {
        // A key can be made from a value too.
        const isPlain = twins && to.has(key) ? twins.has(key) : !quotesSecret(key);
        const shown = isPlain ? key : '*';
        const at = Array.isArray(next) ? `${path}[${shown}]` : pathTo(path, shown);
        return diff(at, key === 'value' ? name : key, from.get(key), to.get(key), twins?.get(key), isSecret);
      });
    }
    const isHidden =
      isSecret ||
      !sameJson(next ?? null, decoy ?? null) ||
      // What is dropped may be a hash or a part of a former secret.
      (next === undefined ? hadSecrets : quotesFormer(old) && quotesFormer(next)) ||
      [old, next].some((value) => holdsPassword(name, value));
    if (isHidden) return [{ ...field(path, undefined, undefined, false), secret: true }];
    const [desired, observed] = changedLines(next, old);
    const isPlain = !quotesFormer(old) && (name === 'image' || isAccountedFor(observed));
    return [field(path, desired, isPlain ? observed : HIDDEN, false)];
  }

  return [...byKey(after)].flatMap(([key, next]) => {
    const [old, decoy] = [olds.get(key), decoys.get(key)];
    if (!old) return [field(pathOf(next), 'present', 'absent')];
    return diff(
      pathOf(next),
      '',
      comparable(old),
      comparable(next),
      decoy && comparable(decoy),
      next.kind === 'Secret',
    );
  });
}

/** A list's items go by their names if they have any, so that one more variable is one change. */
function membersOf(value: unknown): Map<string, unknown> | undefined {
  if (isObject(value)) return new Map(Object.entries(value));
  if (!Array.isArray(value) || !value.every(isObject)) return undefined;
  const named = new Map(
    value.flatMap((item) => (typeof item.name === 'string' ? [[item.name, item] as const] : [])),
  );
  return named.size === value.length ? named : new Map(value.map((item, index) => [String(index), item]));
}

/** An old text may be a hash, an encoding or a part of a former secret, unless its words are known from elsewhere. */
function accountingFor({ decoys, former, given }: Secrecy): (old: unknown) => boolean {
  const wordsOf = (value: unknown): string[] => leaves(value).flatMap((text) => text.split(/[^\p{L}\d]+/u));
  const secret = new Set(former);
  const known = new Set(wordsOf([decoys, given.filter((value) => !secret.has(value))]));
  return (old) => wordsOf(old).every((word) => known.has(word) || HARMLESS.test(word));
}

function quotingAny(secrets: readonly string[]): (value: unknown) => boolean {
  const [short, spellings] = [secrets.filter(isTooShortToMask), secrets.flatMap(spellingsOf)];
  return (value) => {
    const text = typeof value === 'string' ? value : stringifyJson(value ?? null);
    return (
      spellings.some((one) => text.includes(one)) || text.split(/\W+/).some((word) => short.includes(word))
    );
  };
}

/** Without the lines that two files begin and end with, since a plan shows only the start of a value. */
function changedLines(next: unknown, old: unknown): [unknown, unknown] {
  if (typeof next !== 'string' || typeof old !== 'string') return [next, old];
  const [a, b] = [next.split('\n'), old.split('\n')];
  const shortest = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shortest && a[head] === b[head]) head++;
  while (head + tail < shortest && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const cut = (lines: string[]): string =>
    `${head ? '…' : ''}${lines.slice(head, lines.length - tail).join('\n')}${tail ? '…' : ''}`;
  return [cut(a), cut(b)];
}
