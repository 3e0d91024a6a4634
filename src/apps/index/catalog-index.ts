import { bisect } from "../../core/compare.ts";
import { VISIBILITIES } from "../model/lifecycle.ts";
import { type Row, searchTextOf } from "../model/row.ts";
import { GLOBAL_KEY } from "../model/scope.ts";
import { visibleKeys } from "../model/viewer.ts";
import { precedes } from "../query/order.ts";
import { matches, type Query } from "../query/query.ts";
import { Tally } from "../query/tally.ts";
import { type Bucket, FieldIndex, forEachSlot, sizeOf } from "./field-index.ts";
import { Merge } from "./merge.ts";
import type { RowTable } from "./row-table.ts";
import { type Shortlist, TextIndex } from "./text-index.ts";

const WALK_STRIDE = 64;

/** Finds the slots that match a query, so that a change is made in place and a page neither sorts nor scans. */
export class CatalogIndex {
  readonly #table: RowTable;
  readonly #by: Record<
    "listedScope" | "privateScope" | "visibility" | "maturity" | "category" | "interface",
    FieldIndex
  >;
  readonly #text = new TextIndex();
  /** Running counts of the global apps, by visibility. */
  readonly #globalTallies = new Map(VISIBILITIES.map((visibility) => [visibility, new Tally()]));
  /** By slot, the last id-set query that took it. Marking slots is several times quicker than filling a Set. */
  readonly #marks: number[] = [];
  #lastMark = 0;

  /** `table` must be empty, and change only through `set`. */
  constructor(table: RowTable) {
    this.#table = table;
    this.#by = {
      listedScope: new FieldIndex(table, (row) => (row.listed ? [row.scope] : [])),
      privateScope: new FieldIndex(table, (row) => (row.listed ? [] : [row.scope])),
      visibility: new FieldIndex(table, (row) => [row.effective.visibility]),
      maturity: new FieldIndex(table, (row) => [row.effective.maturity]),
      category: new FieldIndex(table, (row) => new Set(row.categories)),
      interface: new FieldIndex(table, (row) => new Set(row.interfaces)),
    };
  }

  /** Makes `row` the app's row, or removes the app. Gives the slot that changed. */
  set(id: string, row: Row | undefined): number | undefined {
    const old = this.#table.slotOf(id);
    if (old !== undefined) this.#file(old, "delete");
    if (row) {
      const slot = this.#table.put(row);
      this.#file(slot, "add");
      this.#text.set(slot, searchTextOf(this.#table.at(slot)));
      this.#marks[slot] = 0;
      return slot;
    }
    if (old === undefined) return undefined;
    this.#text.set(old, undefined);
    this.#table.delete(old);
    return old;
  }

  /** The slots of a page, and of the first row of the next. */
  select(query: Query): number[] {
    if (query.ids) return this.#selectByIds(query, query.ids);
    if (query.plain && !query.viewer.unscoped) {
      return new Merge(this.#by.listedScope.of(visibleKeys(query.viewer)), query).take(query.limit + 1);
    }
    const buckets = this.#narrowestBuckets(query);
    const shortlist = this.#shortlist(query);
    // A walk finds common matches at once, and a shortlist rare ones. Matches may also bunch up far
    // ahead, so a walk gives way to the shortlist once it has cost as much.
    const walks = !shortlist || shortlist.size ** 2 > query.limit * sizeOf(buckets);
    const walked = walks && this.#walk(query, buckets, shortlist?.size ?? Number.POSITIVE_INFINITY);
    return walked || this.#selectAmong(query, shortlist?.slots() ?? []);
  }

  /** Counts the whole match of a query without `ids`. */
  count(query: Query): Tally {
    const tally = new Tally();
    const countIfMatch = (slot: number) => {
      if (this.#matches(query, slot)) tally.count(this.#table.at(slot));
    };
    if (!query.filtered && !query.viewer.unscoped) {
      for (const visibility of query.visibility) tally.include(this.#globalTallies.get(visibility) as Tally);
      forEachSlot(this.#ownBuckets(query), countIfMatch);
      return tally;
    }
    const buckets = this.#narrowestBuckets(query);
    const shortlist = this.#shortlist(query);
    if (shortlist && shortlist.size * 2 < sizeOf(buckets)) shortlist.slots().forEach(countIfMatch);
    else forEachSlot(buckets, countIfMatch);
    return tally;
  }

  #file(slot: number, step: "add" | "delete"): void {
    const row = this.#table.at(slot);
    if (row.retired) return;
    for (const index of Object.values(this.#by)) index[step](slot);
    if (row.scope === GLOBAL_KEY)
      this.#globalTallies.get(row.effective.visibility)?.count(row, step === "add" ? 1 : -1);
  }

  #matches(query: Query, slot: number): boolean {
    return matches(query, this.#table.at(slot), query.text && this.#text.texts[slot]);
  }

  /** In order of first mention, once each. */
  #selectByIds(query: Query, ids: readonly string[]): number[] {
    const { plain } = query;
    const mark = ++this.#lastMark;
    const slots = new Array<number>(ids.length);
    let count = 0;
    for (let index = 0; index < ids.length; index++) {
      const slot = this.#table.slotOf(ids[index] as string);
      if (slot === undefined || this.#marks[slot] === mark) continue;
      this.#marks[slot] = mark;
      if ((plain && this.#table.seenByAll[slot] === true) || this.#matches(query, slot))
        slots[count++] = slot;
    }
    return count === ids.length ? slots : slots.slice(0, count);
  }

  /** `undefined` if it looked at `budget` rows without finishing. */
  #walk(query: Query, buckets: Bucket[], budget: number): number[] | undefined {
    const merge = new Merge(buckets, query);
    const slots: number[] = [];
    while (budget > 0) {
      const run = merge.nextRun(WALK_STRIDE);
      if (!run) return slots;
      for (const slot of run) if (this.#matches(query, slot) && slots.push(slot) > query.limit) return slots;
      budget -= run.length;
    }
    return undefined;
  }

  /** `candidates` are in no order. */
  #selectAmong(query: Query, candidates: number[]): number[] {
    const { order, limit, after } = query;
    const positions = this.#table.positions(order.byName);
    const slots: number[] = [];
    for (const slot of candidates) {
      const position = positions[slot] as string;
      const isBefore = (index: number) =>
        precedes(order, positions[slots[index] as number] as string, position);
      if (slots.length > limit && isBefore(limit)) continue;
      if ((after !== undefined && !precedes(order, after, position)) || !this.#matches(query, slot)) continue;
      slots.splice(bisect(0, slots.length, isBefore), 0, slot);
      if (slots.length > limit + 1) slots.pop();
    }
    return slots;
  }

  /** Disjoint buckets that hold every match between them, with as few other rows as can be. */
  #narrowestBuckets(query: Query): Bucket[] {
    let best = this.#by.visibility.of(query.visibility);
    if (!query.viewer.unscoped) best = narrower(this.#scopeBuckets(query, visibleKeys(query.viewer)), best);
    if (query.maturity !== undefined) best = narrower(best, this.#by.maturity.of([query.maturity]));
    if (query.category !== undefined) best = narrower(best, this.#by.category.of([query.category]));
    if (query.interface !== undefined) best = narrower(best, this.#by.interface.of([query.interface]));
    return best;
  }

  #shortlist(query: Query): Shortlist | undefined {
    const found = query.text === undefined ? undefined : this.#text.search(query.text);
    const allowed = query.viewer.unscoped ? undefined : query.viewer.policy?.allowOnly;
    if (!allowed) return found;

    const own = this.#ownBuckets(query);
    const size = allowed.size + sizeOf(own);
    if (found && found.size < size) return found;
    const slots = () => {
      const listed = [...allowed]
        .flatMap((id) => this.#table.slotOf(id) ?? [])
        .filter((slot) => this.#table.at(slot).scope === GLOBAL_KEY);
      forEachSlot(own, (slot) => listed.push(slot));
      return listed;
    };
    return { size, slots };
  }

  #ownBuckets(query: Query): Bucket[] {
    const ownScopes = visibleKeys(query.viewer).filter((key) => key !== GLOBAL_KEY);
    return this.#scopeBuckets(query, ownScopes);
  }

  #scopeBuckets({ visibility }: Query, scopes: string[]): Bucket[] {
    const listed = this.#by.listedScope.of(scopes);
    return visibility.includes("private") ? [...listed, ...this.#by.privateScope.of(scopes)] : listed;
  }
}

function narrower(current: Bucket[], other: Bucket[]): Bucket[] {
  return sizeOf(other) < sizeOf(current) ? other : current;
}
