import { Environment } from '@marcbachmann/cel-js';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { defaultKinds } from '../../scripts/generate/kinds.ts';
import { PROVIDERS } from '../../src/providers/index.ts';
import { toStructural, withDefaults } from '../../src/sdk/schema.ts';
import { fuzzing } from '../support/fuzz.ts';

// A rule is written twice: in CEL for the API server, and as a function for `plan` and for older CRDs.

const cel = new Environment({ unlistedVariablesAreDyn: true, enableOptionalTypes: true });

/** Its CEL takes an empty name, as upstream's CRD does, which may only be widened. The object then stalls. */
const LOOSER = /^(\w+) or clusterRef\.name/;

/** Values of a schema that vary in what the rule speaks of: its fields, and the texts that it quotes. */
function valuesOf(schema, source, isNested = false) {
  const quoted = [...source.matchAll(/(["'])(.*?)\1/g)].map((match) => match[2]);
  const shortest = schema.minLength ?? (schema.pattern ? 1 : 0);
  if (schema.enum) return fc.constantFrom(...schema.enum);
  if (schema.type === 'boolean') return fc.boolean();
  if (schema.type === 'integer')
    return fc.integer({ min: schema.minimum ?? 0, max: (schema.minimum ?? 0) + 4 });
  if (schema.type === 'array')
    return fc.array(valuesOf(schema.items, source, true), {
      minLength: schema.minItems,
      maxLength: (schema.minItems ?? 0) + 2,
    });
  if (schema.type !== 'object')
    return fc.constantFrom(...['', 'a', 'b', ...quoted].filter((text) => text.length >= shortest));
  if (!schema.properties) return fc.constantFrom({}, { a: 'a' }, { a: 'b' });
  const { required = [] } = schema;
  const members = Object.entries(schema.properties)
    .filter(([name]) => isNested || required.includes(name) || source.includes(name))
    .map(([name, member]) => [name, valuesOf(member, source, true)]);
  return fc.record(Object.fromEntries(members), { requiredKeys: required, noNullPrototype: true });
}

/** CEL's integers are bigints. */
const forCel = (value) =>
  JSON.parse(JSON.stringify(value), (_, member) => (typeof member === 'number' ? BigInt(member) : member));

const passes = (program, self, oldSelf) => program(forCel({ self, oldSelf }));

describe.each(defaultKinds(PROVIDERS).filter(({ rules }) => rules?.length))(
  'a rule of $resource.kind',
  (kind) => {
    const schema = toStructural(kind.spec);
    const forms = kind.rules
      .filter(({ holds, allowsEdit }) => holds ?? allowsEdit)
      .flatMap((rule) =>
        ['cel', 'celOnField'].filter((form) => rule[form]).map((form) => [rule.message, form, rule]),
      );

    it.each(forms)('"%s" means the same as %s and as a function', (_, form, rule) => {
      const { field, holds, allowsEdit } = rule;
      const program = cel.parse(rule[form]);
      const spec = valuesOf(schema, `${rule[form]} ${field}`).map((value) => withDefaults(schema, value));
      const verdicts = new Set();
      for (const [now, other, isEdited] of fc.sample(fc.tuple(spec, spec, fc.boolean()), fuzzing(300))) {
        const before = isEdited ? other : now;
        const subjects = form === 'cel' ? [now, before] : [now[field], before[field]];
        // The API server skips a field's own rule while the field is absent.
        if (subjects.includes(undefined)) continue;
        const [, id] = LOOSER.exec(rule.message) ?? [];
        if (id && [now[id], now.clusterRef?.name].includes('')) continue;
        const verdict = holds ? holds(now) : allowsEdit(now, before);
        expect({ now, before, verdict: passes(program, ...subjects) }).toEqual({ now, before, verdict });
        verdicts.add(verdict);
      }
      expect(verdicts).toEqual(new Set([true, false]));
    });
  },
);
