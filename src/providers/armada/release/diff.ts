import { isObject, sameJson, stringifyJson } from '../../../data/json.ts';
import { field, pathTo, type Field } from '../../../sdk/fields.ts';
import { groupOf, type Manifest } from '../../../sdk/kube/objects.ts';
import { isTooShortToMask, spellingsOf } from '../../../sdk/redaction.ts';
import { holdsPassword } from '../passwords.ts';
import { comparable, pathOf } from './compare.ts';

/** What must not be shown of two renderings. */
export interface Secrecy {
  /** The new objects once more, from other secret values. Whatever differs in them was made from a secret. */
  decoys: readonly Manifest[];
  /** The secret values of the old objects, which cannot be rendered again. */
  former: readonly string[];
  current: readonly string[];
}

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
      (next === undefined ? secrecy.former.length > 0 : quotesFormer(old)) ||
      [old, next].some((value) => holdsPassword(name, value));
    return [
      isHidden
        ? { ...field(path, undefined, undefined, false), secret: true }
        : field(path, ...changedLines(next, old), false),
    ];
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
