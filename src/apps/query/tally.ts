import { ascending } from "../../core/compare.ts";

/** Counts rows, in all and by category. */
export class Tally {
  total = 0;
  readonly #categories = new Map<string, number>();

  constructor(rows: readonly { categories: readonly string[] }[] = []) {
    for (const row of rows) this.count(row);
  }

  count({ categories }: { categories: readonly string[] }, change: 1 | -1 = 1): void {
    this.total += change;
    for (let index = 0; index < categories.length; index++) {
      const category = categories[index] as string;
      if (categories.indexOf(category) === index) this.#add(category, change);
    }
  }

  include(other: Tally): void {
    this.total += other.total;
    for (const [category, count] of other.#categories) this.#add(category, count);
  }

  /** Sorted, so that every store gives the same object. */
  totals(): { total: number; categories: Record<string, number> } {
    const sorted = [...this.#categories].sort(([a], [b]) => ascending(a, b));
    return { total: this.total, categories: Object.fromEntries(sorted) };
  }

  #add(category: string, change: number): void {
    const count = (this.#categories.get(category) ?? 0) + change;
    if (count === 0) this.#categories.delete(category);
    else this.#categories.set(category, count);
  }
}
