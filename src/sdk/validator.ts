import { Ajv, type ValidateFunction } from 'ajv';
import Type, { type Static, type TSchema, type TSchemaOptions, type TUnsafe } from 'typebox';

let ajv: Ajv | undefined;

/** Compiles on first use, so that a schema that nobody uses costs nothing at start-up. */
export function validatorOf<T extends TSchema>(schema: T): ValidateFunction<Static<T>> {
  ajv ??= new Ajv({
    allErrors: true,
    strict: false,
    validateFormats: false,
    validateSchema: false,
    meta: false,
    inlineRefs: false,
  });
  // Ajv keeps what it has compiled, by the schema's identity.
  return ajv.compile<Static<T>>(schema);
}

/** `Type.Record` would leave a member unchecked whose key has a line break. */
export function mapOf<T extends TSchema>(
  member: T,
  options?: TSchemaOptions,
): TUnsafe<Record<string, Static<T>>> {
  return Type.Unsafe({ type: 'object', additionalProperties: member, ...options });
}
