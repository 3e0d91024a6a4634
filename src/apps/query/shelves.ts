import type { Row } from "../model/row.ts";
import type { RowTable } from "./row-table.ts";
import { SortedSlots } from "./sorted-slots.ts";

/** The rows that share one value, such as a scope or a category, in both orders. Never empty. */
export interface Shelf {
  size: number;
  readonly byName: SortedSlots;
  readonly byRecency: SortedSlots;
}

/** A shelf for each value of one field. A row must be in the table from before `add` until after `delete`. */
export class Shelves {
  readonly #byValue = new Map<string, Shelf>();
  readonly #table: RowTable;
  readonly #valuesOf: (row: Row) => Iterable<string>;

  /** `valuesOf` must give each value once. */
  constructor(table: RowTable, valuesOf: (row: Row) => Iterable<string>) {
    this.#table = table;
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
    const { slot } = row;
    for (const value of this.#valuesOf(row)) {
      const shelf = this.#byValue.get(value);
      if (shelf) {
        shelf.size++;
        shelf.byName.add(slot);
        shelf.byRecency.add(slot);
      } else {
        const byName = new SortedSlots(this.#table.namePositions, slot);
        this.#byValue.set(value, {
          size: 1,
          byName,
          byRecency: new SortedSlots(this.#table.recentPositions, slot),
        });
      }
    }
  }

  delete(row: Row): void {
    for (const value of this.#valuesOf(row)) {
      const shelf = this.#byValue.get(value) as Shelf;
      if (--shelf.size === 0) this.#byValue.delete(value);
      shelf.byName.delete(row.slot);
      shelf.byRecency.delete(row.slot);
    }
  }
}

export function sizeOf(shelves: readonly Shelf[]): number {
  let size = 0;
  for (const shelf of shelves) size += shelf.size;
  return size;
}

export function forEachSlot(shelves: readonly Shelf[], visit: (slot: number) => void): void {
  for (const shelf of shelves) for (const chunk of shelf.byName.chunks) for (const slot of chunk) visit(slot);
}
