import { parseJson, type Json } from './json.ts';

const TRUE = /^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const NULL = /^(|~|null|Null|NULL)$/;
const INTEGER = /^([-+]?)(0[xX][\da-fA-F]{1,32}|0[bB][01]{1,80}|0[oO]?[0-7]{1,32}|0|[1-9]\d{0,24})$/;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/;
const NOT_FINITE = /^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/;

/**
 * What an unquoted scalar means to kubectl, whose YAML is neither 1.1 nor 1.2: `no` is false and `010`
 * is eight, but `1:30` and dates are text. Undefined for infinity and NaN, which JSON cannot carry.
 */
export function plainScalar(text: string): Json | undefined {
  if (NULL.test(text)) return null;
  if (TRUE.test(text)) return true;
  if (FALSE.test(text)) return false;
  if (NOT_FINITE.test(text)) return undefined;
  if (!/^[-+.\d]/.test(text)) return text;

  const digits = text
    .replace(text.startsWith('.') ? /(?<=\d)_(?=\d)/g : /_/g, '')
    .replace(/^0b([-+])/, '$10b');
  const [, sign, magnitude] = INTEGER.exec(digits) ?? [];
  if (magnitude) {
    const value = BigInt(magnitude.replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1n : 1n);
    const fits64Bits = value >= -(2n ** 63n) && value < 2n ** 64n;
    return fits64Bits && !Number.isSafeInteger(Number(value)) ? value : Number(value);
  }
  // It goes to the API server as JSON, where 1e18 is an integer.
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? parseJson(String(Number(digits))) : text;
}
