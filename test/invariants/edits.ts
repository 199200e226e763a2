import { toStructural } from '../../src/sdk/schema.ts';

/** A merge patch for each way to change, set or remove one field, but for those that the CRD keeps fixed. */
export function editsOf(kind, spec) {
  const fixed = (kind.rules ?? [])
    .filter(({ cel, celOnField }) => (cel ?? celOnField).includes('oldSelf'))
    .map(({ field }) => field);
  return [...variations(toStructural(kind.spec), spec)].filter(
    (patch) => !fixed.includes(Object.keys(patch)[0]),
  );
}

/** Other values that fit the schema. For an object, each is a patch. */
function* variations(schema, value) {
  if (schema.enum) yield* schema.enum.filter((choice) => choice !== value).slice(0, 2);
  else if (schema.type === 'boolean') yield !value;
  else if (schema.type === 'integer' || schema.type === 'number') yield* [Number(value ?? 1) * 2, 0];
  else if (schema.type === 'string') yield* [`${value ?? 'text'}-2`, '', '../é %2F'];
  else if (schema.type === 'array') yield* listVariations(schema, value ?? []);
  else if (schema.properties) yield* objectVariations(schema, value);
  else {
    for (const [key, member] of Object.entries(value ?? {})) {
      if (typeof member === 'number') yield { [key]: member * 2 };
      if (typeof member === 'string') yield { [key]: `${member}2` };
      yield { [key]: null };
    }
    if (schema.type === 'object') yield { added: 'text' };
  }
}

function* objectVariations({ properties, required = [] }, value) {
  const base = value ? {} : sample({ properties, required });
  for (const [name, property] of Object.entries(properties)) {
    for (const other of variations(property, value?.[name])) yield { ...base, [name]: other };
    if (value?.[name] !== undefined && !required.includes(name)) yield { [name]: null };
  }
}

function* listVariations({ items }, list) {
  const [first, ...rest] = list;
  if (first === undefined) return yield [sample(items)];
  yield* [rest, [...list, first]];
  for (const other of variations(items, first)) {
    const item = items.properties
      ? Object.fromEntries(Object.entries({ ...first, ...other }).filter(([, one]) => one !== null))
      : other;
    yield [item, ...rest];
  }
}

function sample(schema) {
  if (schema.enum) return schema.enum[0];
  if (schema.type === 'array') return [];
  if (schema.type !== 'object') return { boolean: true, string: 'text' }[schema.type] ?? 1;
  return Object.fromEntries((schema.required ?? []).map((name) => [name, sample(schema.properties[name])]));
}
