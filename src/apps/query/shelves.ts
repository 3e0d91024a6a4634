import type { Row } from "../model/row.ts";
import { SortedRows } from "./sorted-rows.ts";

/** The rows that share one value, such as a scope or a category, in both orders. Never empty. */
export interface Shelf {
  size: number;
  readonly byName: SortedRows;
  readonly byRecency: SortedRows;
}

/** A shelf for each value of one field. */
export class Shelves {
  readonly #byValue = new Map<string, Shelf>();
  readonly #valuesOf: (row: Row) => Iterable<string>;

  /** `valuesOf` must give each value once. */
  constructor(valuesOf: (row: Row) => Iterable<string>) {
    this.#valuesOf = valuesOf;
  }

  of(values: readonly string[]): Shelf[] {
    const shelves: Shelf[] = [];
    for (const value of values) {
      const shelf = this.#byValue.get(value);
      if (shelf) shelves.push(shelf);
    }
    return shelves;
  }

  add(row: Row): void {
    for (const value of this.#valuesOf(row)) {
      const shelf = this.#byValue.get(value);
      if (shelf) {
        shelf.size++;
        shelf.byName.add(row);
        shelf.byRecency.add(row);
      } else {
        this.#byValue.set(value, {
          size: 1,
          byName: new SortedRows(true, [row]),
          byRecency: new SortedRows(false, [row]),
        });
      }
    }
  }

  delete(row: Row): void {
    for (const value of this.#valuesOf(row)) {
      const shelf = this.#byValue.get(value) as Shelf;
      if (--shelf.size === 0) this.#byValue.delete(value);
      shelf.byName.delete(row);
      shelf.byRecency.delete(row);
    }
  }
}

export function sizeOf(shelves: readonly Shelf[]): number {
  let size = 0;
  for (const shelf of shelves) size += shelf.size;
  return size;
}

export function forEachRow(shelves: readonly Shelf[], visit: (row: Row) => void): void {
  for (const shelf of shelves) for (const chunk of shelf.byName.chunks) for (const row of chunk) visit(row);
}
