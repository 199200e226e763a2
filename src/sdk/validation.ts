import type { ErrorObject, ValidateFunction } from 'ajv';
import type { TSchema } from 'typebox';
import { isObject } from '../data/json.ts';
import { mapValues } from '../data/lists.ts';
import { pathOf } from './fields.ts';
import type { AnyKind } from './kind.ts';
import { toStructural, withDefaults, type Structural } from './schema.ts';
import { validatorOf } from './validator.ts';

export interface Fault {
  /** The keys that lead to the field, from `spec` on. */
  keys: string[];
  message: string;
}

type Checked = Pick<AnyKind, 'spec' | 'crd' | 'rules'>;

interface CheckedSpec {
  /** With its defaults. */
  spec: unknown;
  faults: Fault[];
  /** False when the faults are of shape, so that not even its types can be trusted. */
  wellTyped: boolean;
}

const compiled = new WeakMap<TSchema, { schema: Structural; validate: ValidateFunction }>();

export function checkSpec(kind: Checked, given: unknown): CheckedSpec {
  const { schema, validate } = validatorFor(kind);
  const spec = withDefaults(schema, given ?? {});
  if (!validate(withoutBigints(spec))) {
    return { spec, wellTyped: false, faults: (validate.errors ?? []).map(explain) };
  }
  const broken = kind.rules?.filter((rule) => rule.holds?.(spec) === false) ?? [];
  const faults = broken.map(({ field, message }) => {
    const keys = ['spec', ...(field?.split('.') ?? [])];
    return { keys, message: `${keys.join('.')}: ${message}` };
  });
  return { spec, wellTyped: true, faults };
}

export function validatorFor(kind: Checked): { schema: Structural; validate: ValidateFunction } {
  let entry = compiled.get(kind.spec);
  if (!entry) {
    const schema = toStructural(kind.spec);
    entry = { schema, validate: validatorOf(toJsonSchema(schema, kind.crd !== 'foreign')) };
    compiled.set(kind.spec, entry);
  }
  return entry;
}

/** @param closed refuses unknown fields, which would otherwise be accepted and not acted on. */
export function toJsonSchema(schema: Structural, closed: boolean): object {
  const { properties, items, additionalProperties, 'x-kubernetes-validations': _, ...node } = schema;
  const convert = (inner: Structural): object => toJsonSchema(inner, closed);
  return {
    ...node,
    ...(schema['x-kubernetes-int-or-string'] && { type: ['integer', 'string'] }),
    ...(schema.format === 'int32' && { minimum: schema.minimum ?? -(2 ** 31), exclusiveMaximum: 2 ** 31 }),
    ...(items && { items: convert(items) }),
    ...(properties && {
      properties: mapValues(properties, convert),
      additionalProperties: !closed || schema['x-kubernetes-preserve-unknown-fields'] === true,
    }),
    ...(additionalProperties && { additionalProperties: convert(additionalProperties) }),
  };
}

/** Ajv knows no bigint. It checks this rounded copy, and the exact value goes on. */
export function withoutBigints(value: unknown): unknown {
  if (typeof value === 'bigint') return Number(value);
  if (Array.isArray(value)) return value.map(withoutBigints);
  return isObject(value) ? mapValues(value, withoutBigints) : value;
}

function explain({ instancePath, keyword, params, message }: ErrorObject): Fault {
  const { missingProperty, additionalProperty, allowedValues } = params as {
    missingProperty?: string;
    additionalProperty?: string;
    allowedValues?: string[];
  };
  const steps = instancePath
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'))
    .concat(missingProperty ?? additionalProperty ?? []);
  const keys = ['spec', ...steps];
  const plainly: Record<string, string> = {
    required: 'is required',
    additionalProperties: 'is not a known field',
    enum: `must be one of ${allowedValues?.join(', ')}`,
  };
  return { keys, message: `${pathOf(keys)} ${plainly[keyword] ?? message}` };
}
