import { isObject, type Json, type JsonObject } from '../../data/json.ts';

const KEY =
  /pass(word|wd|phrase)?s?($|[^a-z])|password|secret|token|credential|cookie|(^|[_-]|api|access|private)keys?$/i;
const TEXT = /:\/\/[^\s/:@]*:[^\s/]+@|PRIVATE KEY-----/;

/** Values in two parts that merge into the whole again. A list is not merged, so it goes whole with a password in it. */
export function splitPasswords(values: JsonObject): { plain: JsonObject; passwords: JsonObject } {
  const [plain, passwords] = [new Map<string, Json>(), new Map<string, Json>()];
  for (const [key, value] of Object.entries(values)) {
    if (value === undefined) continue;
    if (!holdsPassword(key, value)) plain.set(key, value);
    else if (!isObject(value) || KEY.test(key)) passwords.set(key, value);
    else {
      const parts = splitPasswords(value);
      if (Object.keys(parts.plain).length > 0) plain.set(key, parts.plain);
      passwords.set(key, parts.passwords);
    }
  }
  return { plain: Object.fromEntries(plain), passwords: Object.fromEntries(passwords) };
}

/** By its key or its form. It is a guess, so nothing that must stay secret may rest on it alone. */
export function holdsPassword(key: string, value: unknown): boolean {
  if (Array.isArray(value)) return value.some((item) => holdsPassword(key, item));
  if (isObject(value)) {
    // A container's variables are `{name: DB_PASSWORD, value: ...}`.
    const keyOf = (inner: string): string =>
      KEY.test(key) ? key : inner === 'value' && typeof value.name === 'string' ? value.name : inner;
    return Object.entries(value).some(([inner, member]) => holdsPassword(keyOf(inner), member));
  }
  if (value === '' || value === null || value === undefined || typeof value === 'boolean') return false;
  return KEY.test(key) || (typeof value === 'string' && TEXT.test(value));
}
