export function commaList(text = ''): string[] {
  return text
    .split(',')
    .map((entry) => entry.trim())
    .filter(Boolean);
}

/** Tags as the broker splits them, and sorted, since their order means nothing. */
export function tagSet(tags: string[] | string = []): string[] {
  return [...new Set(commaList(String(tags)))].sort();
}
