import { commaList } from '../../engine/lists.ts';

/** Tags as the broker splits them, and sorted, since their order means nothing. */
export function tagSet(tags: string[] | string = []): string[] {
  return [...new Set(commaList(String(tags)))].sort();
}
