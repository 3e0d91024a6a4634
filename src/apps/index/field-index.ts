import type { Row } from "../model/row.ts";
import type { RowTable } from "./row-table.ts";
import { SortedSlots } from "./sorted-slots.ts";

/** The rows that share one value, such as a scope or a category, in both orders. Never empty. */
export interface Bucket {
  size: number;
  readonly byName: SortedSlots;
  readonly byRecency: SortedSlots;
}

/** A bucket for each value of one field. A row must be in the table from before `add` until after `delete`. */
export class FieldIndex {
  readonly #byValue = new Map<string, Bucket>();
  readonly #table: RowTable;
  readonly #valuesOf: (row: Row) => Iterable<string>;

  /** `valuesOf` must give each value once. */
  constructor(table: RowTable, valuesOf: (row: Row) => Iterable<string>) {
    this.#table = table;
    this.#valuesOf = valuesOf;
  }

  of(values: readonly string[]): Bucket[] {
    const buckets: Bucket[] = [];
    for (const value of values) {
      const bucket = this.#byValue.get(value);
      if (bucket) buckets.push(bucket);
    }
    return buckets;
  }

  add(slot: number): void {
    for (const value of this.#valuesOf(this.#table.at(slot))) {
      const bucket = this.#byValue.get(value);
      if (bucket) {
        bucket.size++;
        bucket.byName.add(slot);
        bucket.byRecency.add(slot);
      } else {
        const byName = new SortedSlots(this.#table.namePositions, slot);
        const byRecency = new SortedSlots(this.#table.recentPositions, slot);
        this.#byValue.set(value, { size: 1, byName, byRecency });
      }
    }
  }

  delete(slot: number): void {
    for (const value of this.#valuesOf(this.#table.at(slot))) {
      const bucket = this.#byValue.get(value) as Bucket;
      if (--bucket.size === 0) this.#byValue.delete(value);
      bucket.byName.delete(slot);
      bucket.byRecency.delete(slot);
    }
  }
}

export function sizeOf(buckets: readonly Bucket[]): number {
  let size = 0;
  for (const bucket of buckets) size += bucket.size;
  return size;
}

export function forEachSlot(buckets: readonly Bucket[], visit: (slot: number) => void): void {
  for (const bucket of buckets)
    for (const chunk of bucket.byName.chunks) for (const slot of chunk) visit(slot);
}
