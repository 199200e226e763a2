import { sameJson } from '../../data/json.ts';
import { groupBy } from '../../data/lists.ts';
import { suggestion } from '../../data/spelling.ts';
import { nameOf } from '../../sdk/kube/objects.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import { idOf, shown, warning, type Reference, type Thing } from '../../sdk/tooling/review.ts';
import type { Served } from '../files/inputs.ts';
import { remarkOn, type Remark } from '../files/read.ts';
import { usualOutline } from '../outlines.ts';

/** Each search goes through all that is declared, so without a limit the time would grow with the square. */
const MAX_COMPARISONS = 200_000;

/** Warns of what the objects refer to and do not declare, and of what two of them declare differently. */
export function checkReferences(kinds: readonly ServedKind[], served: readonly Served[]): Remark[] {
  const outlined = served
    .filter(({ isVoid }) => !isVoid)
    .map((one) => ({
      one,
      ...(one.kind.reviewer?.outline?.(one.object) ?? usualOutline(kinds, one.kind, one.object)),
    }));
  const declarers = new Map<string, Served>();
  const byType = groupBy(
    outlined.flatMap(({ declares }) => declares),
    ({ type }) => type,
  );
  const remarks: Remark[] = [];
  for (const { one, declares } of outlined) {
    for (const thing of declares) {
      const first = declarers.get(idOf(thing));
      if (!first) {
        declarers.set(idOf(thing), one);
      } else if (first.kind === one.kind && !sameJson(first.object.spec, one.object.spec)) {
        const text = `declares ${describe(thing)} otherwise than ${nameOf(first.object)} at ${first.origin}`;
        remarks.push(remarkOn(one, warning(['spec'], text)));
      }
    }
  }

  const hints = new Map<string, string>();
  let comparisons = 0;
  function hintFor({ thing, isOftenElsewhere }: Reference): string {
    const others = byType.get(thing.type) ?? [];
    if (!hints.has(idOf(thing)) && (comparisons += others.length) <= MAX_COMPARISONS) {
      const names = others.filter(({ scope }) => scope === thing.scope).map(({ name }) => name);
      const namesake = isOftenElsewhere ? undefined : others.find(({ name }) => name === thing.name);
      const elsewhere = namesake && declarers.get(idOf(namesake))?.origin;
      hints.set(
        idOf(thing),
        elsewhere ? `; the one at ${elsewhere} is in another place` : suggestion(thing.name, names),
      );
    }
    return hints.get(idOf(thing)) ?? '';
  }
  for (const { one, refers } of outlined) {
    for (const reference of refers.filter(({ thing }) => !thing.isBuiltIn && !declarers.has(idOf(thing)))) {
      const hint = hintFor(reference);
      const text = `names ${describe(reference.thing)}, which the files do not declare${hint}`;
      if (hint || !reference.isOftenElsewhere) remarks.push(remarkOn(one, warning(reference.keys, text)));
    }
  }
  return remarks;
}

function describe({ type, name, within }: Thing): string {
  return `${type} ${shown(name)}${within ? ` in ${describe(within)}` : ''}`;
}
