/** Numbers by value, strings by code unit and never by locale. */
export function ascending<T extends string | number>(a: T, b: T): number {
  return a < b ? -1 : a === b ? 0 : 1;
}

/** The first index from `low` for which `isBefore` is false, or `high`. It must be false for all later ones. */
export function bisect(low: number, high: number, isBefore: (index: number) => boolean): number {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBefore(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}
