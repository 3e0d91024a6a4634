/** Runs of items whose sizes add up to `most` at most. An item that is larger stands alone. */
export function* slices<T>(
  items: Iterable<T>,
  most: number,
  sizeOf: (item: T) => number = () => 1,
): Generator<T[]> {
  let slice: T[] = [];
  let total = 0;
  for (const item of items) {
    const size = sizeOf(item);
    if (total > 0 && total + size > most) {
      yield slice;
      slice = [];
      total = 0;
    }
    slice.push(item);
    total += size;
  }
  if (slice.length > 0) yield slice;
}
