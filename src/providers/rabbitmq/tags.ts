import { textIn, type Json } from '../../data/json.ts';
import { commaList } from '../../data/lists.ts';

/** Tags as the broker splits them, and sorted, since their order means nothing. */
export function tagSet(tags: Json = []): string[] {
  return [...new Set(commaList([tags].flat().map(textIn).join()))].sort();
}

/** The broker gives a user's tag back as one character for each of its bytes, `é` as `Ã©`. */
export function userTagSet(shown: string[] | string = []): string[] {
  return tagSet(
    [shown].flat().map((tag) => {
      const meant = Buffer.from(tag, 'latin1').toString();
      return Buffer.from(meant).toString('latin1') === tag ? meant : tag;
    }),
  );
}
