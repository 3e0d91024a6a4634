import type { Row } from "../model/row.ts";
import { GLOBAL_KEY } from "../model/scope.ts";

const MAX_SHARED_LISTS = 2000;
const MAX_SHARED_LIST_LENGTH = 200;

/**
 * Rows by id and by slot, a small number that an app keeps while it exists. What hot paths need of a row
 * is repeated in dense arrays: rows lie scattered over a large heap, and each visit is a cache miss.
 */
export class RowTable {
  readonly namePositions: string[] = [];
  readonly recentPositions: string[] = [];
  /** Whether the app is global and listed, so that everyone without a policy or a filter sees it. */
  readonly common: boolean[] = [];
  /** The last id-set query that took the slot. */
  readonly marks: number[] = [];
  readonly #rows: (Row | undefined)[] = [];
  /** Not a Map: an object interns each key that it is asked for, so a repeated id is found without reading text. */
  readonly #slots: Record<string, number> = Object.create(null);
  readonly #freeSlots: number[] = [];
  readonly #sharedLists = new Map<string, readonly string[]>();

  get size(): number {
    return this.#rows.length - this.#freeSlots.length;
  }

  slotOf(id: string): number | undefined {
    return typeof id === "string" ? this.#slots[id] : undefined;
  }

  /** `slot` must be in use. */
  at(slot: number): Row {
    return this.#rows[slot] as Row;
  }

  get(id: string): Row | undefined {
    const slot = this.slotOf(id);
    return slot === undefined ? undefined : this.#rows[slot];
  }

  positions(byName: boolean): string[] {
    return byName ? this.namePositions : this.recentPositions;
  }

  put(row: Row): void {
    row.compact();
    const slot = this.slotOf(row.id) ?? this.#freeSlots.pop() ?? this.#rows.length;
    row.slot = slot;
    row.categories = this.#shared(row.categories);
    row.interfaces = this.#shared(row.interfaces);
    this.#slots[row.id] = slot;
    this.#rows[slot] = row;
    this.namePositions[slot] = row.namePosition;
    this.recentPositions[slot] = row.recentPosition;
    this.common[slot] = row.listed && row.scope === GLOBAL_KEY;
    this.marks[slot] = 0;
  }

  delete({ id, slot }: Row): void {
    delete this.#slots[id];
    this.#freeSlots.push(slot);
    this.#rows[slot] = undefined;
    this.namePositions[slot] = this.recentPositions[slot] = "";
  }

  /** Many apps have the same categories, so their rows share one list. */
  #shared(list: readonly string[]): readonly string[] {
    const key = JSON.stringify(list);
    const known = this.#sharedLists.get(key);
    if (known) return known;
    // Starting over forgets the lists of apps that are gone.
    if (this.#sharedLists.size === MAX_SHARED_LISTS) this.#sharedLists.clear();
    const copy = JSON.parse(key);
    if (key.length < MAX_SHARED_LIST_LENGTH) this.#sharedLists.set(key, copy);
    return copy;
  }
}
