/** `*` stands for any text. Tenants write these, and a regular expression could be made to run for hours. */
export function matchesGlob(glob: string, text: string): boolean {
  const [first = '', ...others] = glob.split('*');
  const last = others.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let end = first.length;
  for (const part of others) {
    const start = text.indexOf(part, end);
    if (start < 0) return false;
    end = start + part.length;
  }
  return text.slice(end).endsWith(last);
}

/** For an administrator's globs, in which `{namespace}` stands for the namespace that asks. */
export function isAllowedFor(namespace: string, globs: readonly string[], text: string): boolean {
  return globs.some((glob) => matchesGlob(glob.replaceAll('{namespace}', namespace), text));
}
