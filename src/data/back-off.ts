/** Doubles from `first` with each failure after the first, up to `last`. */
export function backOff(failures: number, first: number, last: number): number {
  return Math.min(first * 2 ** (failures - 1), last);
}
