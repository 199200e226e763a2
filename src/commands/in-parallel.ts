import pMap from 'p-map';

/** Enough at once to hide latency, and few enough to be no load on a production system. */
export function inParallel<T, Result>(
  items: readonly T[],
  work: (item: T) => Promise<Result>,
): Promise<Result[]> {
  return pMap(items, work, { concurrency: 16 });
}
