import { VISIBILITIES } from "../model/lifecycle.ts";
import type { Row } from "../model/row.ts";
import { GLOBAL_KEY } from "../model/scope.ts";
import { visibleKeys } from "../model/viewer.ts";
import { Merge } from "./merge.ts";
import { selectAmong } from "./paging.ts";
import { matches, type Query } from "./query.ts";
import { RowTable } from "./row-table.ts";
import { forEachSlot, type Shelf, Shelves, sizeOf } from "./shelves.ts";
import { Tally } from "./tally.ts";
import { type Shortlist, TextIndex } from "./text-index.ts";

const WALK_STRIDE = 64;

/** Every app's row, arranged so that a change is made in place and a page neither sorts nor scans. */
export class LocalIndex {
  readonly table = new RowTable();
  readonly #listedByScope = new Shelves(this.table, (row) => (row.listed ? [row.scope] : []));
  readonly #privateByScope = new Shelves(this.table, (row) => (row.listed ? [] : [row.scope]));
  readonly #visibilities = new Shelves(this.table, (row) => [row.effective.visibility]);
  readonly #maturities = new Shelves(this.table, (row) => [row.effective.maturity]);
  readonly #categories = new Shelves(this.table, (row) => new Set(row.categories));
  readonly #interfaces = new Shelves(this.table, (row) => new Set(row.interfaces));
  readonly #allShelves = [
    this.#listedByScope,
    this.#privateByScope,
    this.#visibilities,
    this.#maturities,
    this.#categories,
    this.#interfaces,
  ];
  readonly #text = new TextIndex();
  /** Running counts of the global apps, by visibility. */
  readonly #globalTallies = new Map(VISIBILITIES.map((visibility) => [visibility, new Tally()]));

  #lastMark = 0;

  /** Makes `row` the app's row, or removes the app. */
  set(id: string, row: Row | undefined): void {
    const old = this.table.get(id);
    if (old) for (const shelves of this.#allShelves) shelves.delete(old);
    if (row) this.table.put(row);
    else if (old) this.table.delete(old);
    if (row) for (const shelves of this.#allShelves) shelves.add(row);
    this.#text.replace(old, row);
    if (old?.scope === GLOBAL_KEY) this.#globalTallies.get(old.effective.visibility)?.count(old, -1);
    if (row?.scope === GLOBAL_KEY) this.#globalTallies.get(row.effective.visibility)?.count(row);
  }

  /** The slots of a page, and of the first row of the next. */
  select(query: Query): number[] {
    if (query.ids) return this.#selectByIds(query, query.ids);
    if (query.plain && !query.viewer.unscoped) {
      return new Merge(this.#listedByScope.of(visibleKeys(query.viewer)), query).take(query.limit + 1);
    }
    const shelves = this.#narrowestShelves(query);
    const shortlist = this.#shortlist(query);
    // A walk finds common matches at once, and a shortlist rare ones. Matches may also bunch up far
    // ahead, so a walk gives way to the shortlist once it has cost as much.
    const walks = !shortlist || shortlist.size ** 2 > query.limit * sizeOf(shelves);
    const walked = walks && this.#walk(query, shelves, shortlist?.size ?? Number.POSITIVE_INFINITY);
    return walked || selectAmong(query, shortlist?.rows() ?? []).map(({ slot }) => slot);
  }

  selectRows(query: Query): Row[] {
    return this.select(query).map((slot) => this.table.at(slot));
  }

  /** Counts the whole match of a query without `ids`. */
  count(query: Query): Tally {
    const tally = new Tally();
    const countIfMatch = (row: Row) => {
      if (matches(query, row)) tally.count(row);
    };
    if (!query.filtered && !query.viewer.unscoped) {
      for (const visibility of query.visibility) tally.include(this.#globalTallies.get(visibility) as Tally);
      this.#forEachRow(this.#ownShelves(query), countIfMatch);
      return tally;
    }
    const shelves = this.#narrowestShelves(query);
    const shortlist = this.#shortlist(query);
    if (shortlist && shortlist.size * 2 < sizeOf(shelves)) shortlist.rows().forEach(countIfMatch);
    else this.#forEachRow(shelves, countIfMatch);
    return tally;
  }

  /** In order of first mention, once each. Marking slots is several times quicker than filling a Set. */
  #selectByIds(query: Query, ids: readonly string[]): number[] {
    const { table } = this;
    const { marks, common } = table;
    const mark = ++this.#lastMark;
    const slots: number[] = [];
    for (const id of ids) {
      const slot = table.slotOf(id);
      if (slot === undefined || marks[slot] === mark) continue;
      marks[slot] = mark;
      if ((query.plain && common[slot]) || matches(query, table.at(slot))) slots.push(slot);
    }
    return slots;
  }

  /** `undefined` if it looked at `budget` rows without finishing. */
  #walk(query: Query, shelves: Shelf[], budget: number): number[] | undefined {
    const merge = new Merge(shelves, query);
    const slots: number[] = [];
    while (budget > 0) {
      const run = merge.nextRun(WALK_STRIDE);
      if (!run) return slots;
      for (const slot of run) {
        if (matches(query, this.table.at(slot)) && slots.push(slot) > query.limit) return slots;
      }
      budget -= run.length;
    }
    return undefined;
  }

  #forEachRow(shelves: Shelf[], visit: (row: Row) => void): void {
    forEachSlot(shelves, (slot) => visit(this.table.at(slot)));
  }

  /** Disjoint shelves that hold every match between them, with as few other rows as can be. */
  #narrowestShelves(query: Query): Shelf[] {
    let best = this.#visibilities.of(query.visibility);
    if (!query.viewer.unscoped) best = narrower(this.#scopeShelves(query, visibleKeys(query.viewer)), best);
    if (query.maturity !== undefined) best = narrower(best, this.#maturities.of([query.maturity]));
    if (query.category !== undefined) best = narrower(best, this.#categories.of([query.category]));
    if (query.interface !== undefined) best = narrower(best, this.#interfaces.of([query.interface]));
    return best;
  }

  #shortlist(query: Query): Shortlist | undefined {
    const found = query.text === undefined ? undefined : this.#text.search(query.text);
    const allowed = query.viewer.unscoped ? undefined : query.viewer.policy?.allowOnly;
    if (!allowed) return found;

    const own = this.#ownShelves(query);
    const size = allowed.size + sizeOf(own);
    if (found && found.size < size) return found;
    const rows = () => {
      const listed = [...allowed]
        .flatMap((id) => this.table.get(id) ?? [])
        .filter((row) => row.scope === GLOBAL_KEY);
      this.#forEachRow(own, (row) => listed.push(row));
      return listed;
    };
    return { size, rows };
  }

  #ownShelves(query: Query): Shelf[] {
    return this.#scopeShelves(
      query,
      visibleKeys(query.viewer).filter((key) => key !== GLOBAL_KEY),
    );
  }

  #scopeShelves({ visibility }: Query, scopes: string[]): Shelf[] {
    const listed = this.#listedByScope.of(scopes);
    return visibility.includes("private") ? [...listed, ...this.#privateByScope.of(scopes)] : listed;
  }
}

function narrower(current: Shelf[], other: Shelf[]): Shelf[] {
  return sizeOf(other) < sizeOf(current) ? other : current;
}
