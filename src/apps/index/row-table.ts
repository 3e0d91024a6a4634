import type { Row } from "../model/row.ts";
import { GLOBAL_KEY } from "../model/scope.ts";
import { positionOf } from "../query/order.ts";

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
  readonly seenByAll: boolean[] = [];
  readonly #rows: (Row | undefined)[] = [];
  /** Not a Map: an object interns each key that it is asked for, so a repeated id is found without reading text. */
  readonly #slots: Record<string, number> = Object.create(null);
  readonly #freeSlots: number[] = [];
  readonly #sharedLists = new Map<string, readonly string[]>();

  get size(): number {
    return this.#rows.length - this.#freeSlots.length;
  }

  slotOf(id: string): number | undefined {
    return this.#slots[id];
  }

  /** `slot` must be in use. */
  at(slot: number): Row {
    return this.#rows[slot] as Row;
  }

  positions(byName: boolean): string[] {
    return byName ? this.namePositions : this.recentPositions;
  }

  /** Gives the row's slot. */
  put(given: Row): number {
    const row = this.#compact(given);
    const slot = this.slotOf(row.id) ?? this.#freeSlots.pop() ?? this.#rows.length;
    this.#slots[row.id] = slot;
    this.#rows[slot] = row;
    this.namePositions[slot] = row.namePosition;
    this.recentPositions[slot] = positionOf(row, false);
    this.seenByAll[slot] = row.listed && row.scope === GLOBAL_KEY;
    return slot;
  }

  delete(slot: number): void {
    delete this.#slots[this.at(slot).id];
    this.#freeSlots.push(slot);
    this.#rows[slot] = undefined;
    this.namePositions[slot] = this.recentPositions[slot] = "";
  }

  /**
   * Decoding leaves strings as views on longer ones, which hold on to all of those and compare slowly.
   * Parsing JSON gives flat strings, and shares the short ones.
   */
  #compact(row: Row): Row {
    const texts = [
      row.id,
      row.scope,
      row.version,
      row.writeId,
      row.name,
      row.displayName,
      row.description,
      row.adoption,
    ];
    const [id, scope, version, writeId, name, displayName, description, adoption] = JSON.parse(
      JSON.stringify(texts),
    );
    const [categories, interfaces] = [this.#shared(row.categories), this.#shared(row.interfaces)];
    return {
      ...row,
      id,
      scope,
      version,
      writeId,
      name,
      displayName,
      description,
      adoption,
      categories,
      interfaces,
    };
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
