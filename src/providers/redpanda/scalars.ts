import { parseDocument } from 'yaml';
import type { Json } from '../../data/json.ts';
import { stall } from '../../sdk/verdict.ts';

export const TOLERANCE = 1e-6;

/** A value is a tenant's text, and parsing takes a hundred times its size in memory. */
const LONGEST_YAML = 64 * 1024;

/** Undefined for null, a list or an object. */
export function textOf(value: Json | undefined): string | undefined {
  return typeof value === 'object' || value === undefined ? undefined : String(value);
}

export function floatOf(value: Json): number | undefined {
  const text = textOf(value) ?? '';
  const float = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : NaN;
  return Number.isFinite(float) ? float : undefined;
}

/** Exact for digits of any 64-bit size. A float counts if it is all but whole, as `2.592e+10` is. */
export function integerOf(value: Json): bigint | undefined {
  const digits = /^([-+]?\d{1,40})(\.0*)?$/.exec(textOf(value) ?? '')?.[1];
  if (digits !== undefined) return BigInt(digits);
  const float = floatOf(value);
  const isWhole = float !== undefined && Math.abs(float - Math.round(float)) < TOLERANCE;
  return isWhole ? BigInt(Math.round(float)) : undefined;
}

export function booleanOf(value: Json): boolean | undefined {
  const text = textOf(value) ?? '';
  if (/^(true|yes|on|y)$/i.test(text)) return true;
  return /^(false|no|off|n)$/i.test(text) ? false : undefined;
}

/**
 * Undefined when the text is not YAML. Under `failsafe` every scalar stays text, so `007` keeps its zeros.
 * Errors are dropped unread, since they quote the text.
 */
export function yamlOf(text: string, schema: 'failsafe' | 'yaml-1.1' = 'failsafe'): Json | undefined {
  // Read as plain text, a long list would pass for one item, and be written as that.
  if (text.length > LONGEST_YAML) {
    const message = 'A value that is written as YAML text is past the limit of 64 KiB; write it as a list';
    throw stall('ValueTooLong', message);
  }
  try {
    const document = parseDocument(text, {
      schema,
      uniqueKeys: false,
      prettyErrors: false,
      intAsBigInt: true,
      logLevel: 'silent',
    });
    if (document.errors.length > 0) return undefined;
    // No value needs an alias, and one can make a list that contains itself.
    return document.toJS({ maxAliasCount: 0 }) as Json;
  } catch {
    return undefined;
  }
}
