import type { Json, JsonObject } from './json.ts';

// A path such as `dataCentres[0].region` comes from the code, never from a user.

/** A null is as good as absent. */
export function valueAt(root: unknown, path: string): Json | undefined {
  const value = steps(path).reduce<unknown>(
    (at, step) => (at as Record<string, unknown> | null | undefined)?.[step],
    root,
  );
  return (value ?? undefined) as Json | undefined;
}

/** Makes the objects and lists on the way. */
export function setAt(root: JsonObject, path: string, value: unknown): void {
  if (value === undefined) return;
  const all = steps(path);
  let at: Record<string, unknown> = root;
  for (const [index, step] of all.entries()) {
    const next = all[index + 1];
    if (next === undefined) at[step] = value;
    else at = (at[step] ??= next === '0' ? [] : {}) as Record<string, unknown>;
  }
}

/** One check of a cluster walks several hundred. */
const parsedPaths = new Map<string, string[]>();

function steps(path: string): string[] {
  let parsed = parsedPaths.get(path);
  if (!parsed) parsedPaths.set(path, (parsed = path.replaceAll(']', '').split(/[.[]/)));
  return parsed;
}
