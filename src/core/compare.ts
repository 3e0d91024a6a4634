/** Numbers by value, strings by code unit and never by locale. */
export function ascending<T extends string | number>(a: T, b: T): number {
  return a < b ? -1 : a === b ? 0 : 1;
}
