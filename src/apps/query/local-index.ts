import { VISIBILITIES } from "../model/lifecycle.ts";
import type { Row } from "../model/row.ts";
import { GLOBAL_KEY, visibleKeys } from "../model/scope.ts";
import { collect, selectAmong, selectByIds } from "./paging.ts";
import { LISTED, matches, type Query } from "./query.ts";
import { forEachRow, type Shelf, Shelves, sizeOf } from "./shelves.ts";
import { Walk } from "./sorted-rows.ts";
import { Tally } from "./tally.ts";
import { type Shortlist, TextIndex } from "./text-index.ts";

/** Every app's row, arranged so that a change is made in place and a page neither sorts nor scans. */
export class LocalIndex {
  readonly #rows = new Map<string, Row>();
  readonly #listedByScope = new Shelves((row) => (row.listed ? [row.scope] : []));
  readonly #privateByScope = new Shelves((row) => (row.listed ? [] : [row.scope]));
  readonly #visibilities = new Shelves((row) => [row.effective.visibility]);
  readonly #maturities = new Shelves((row) => [row.effective.maturity]);
  readonly #categories = new Shelves((row) => new Set(row.categories));
  readonly #interfaces = new Shelves((row) => new Set(row.interfaces));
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

  get size(): number {
    return this.#rows.size;
  }

  get(id: string): Row | undefined {
    return this.#rows.get(id);
  }

  /** Makes `row` the app's row, or removes the app. Gives the row that it had. */
  set(id: string, row: Row | undefined): Row | undefined {
    const old = this.#rows.get(id);
    if (row) this.#rows.set(id, row);
    else this.#rows.delete(id);
    for (const shelves of this.#allShelves) {
      if (old) shelves.delete(old);
      if (row) shelves.add(row);
    }
    this.#text.replace(old, row);
    if (old?.scope === GLOBAL_KEY) this.#globalTallies.get(old.effective.visibility)?.count(old, -1);
    if (row?.scope === GLOBAL_KEY) this.#globalTallies.get(row.effective.visibility)?.count(row);
    return old;
  }

  select(query: Query): Row[] {
    if (query.ids) return selectByIds(query, this.#rows);
    const selection: Row[] = [];
    if (!query.filtered && query.visibility === LISTED && !query.view.unscoped) {
      collect(query, walksOver(this.#listedByScope.of(visibleKeys(query.view)), query), selection, {
        allMatch: true,
      });
      return selection;
    }

    const shelves = this.#narrowestShelves(query);
    const shortlist = this.#shortlist(query);
    // A walk finds common matches at once, and a shortlist rare ones. Matches may also bunch up far
    // ahead, so a walk gives way to the shortlist once it has cost as much.
    if (!shortlist || shortlist.size ** 2 > query.limit * sizeOf(shelves)) {
      const finished = collect(query, walksOver(shelves, query), selection, { budget: shortlist?.size });
      if (finished || !shortlist) return selection;
    }
    return selectAmong(query, shortlist.rows());
  }

  /** Counts the whole match of a query without `ids`. */
  count(query: Query): Tally {
    const tally = new Tally();
    const countIfMatch = (row: Row) => {
      if (matches(query, row)) tally.count(row);
    };
    if (!query.filtered && !query.view.unscoped) {
      for (const visibility of query.visibility) tally.include(this.#globalTallies.get(visibility) as Tally);
      forEachRow(this.#ownShelves(query), countIfMatch);
      return tally;
    }
    const shelves = this.#narrowestShelves(query);
    const shortlist = this.#shortlist(query);
    if (shortlist && shortlist.size < sizeOf(shelves)) shortlist.rows().forEach(countIfMatch);
    else forEachRow(shelves, countIfMatch);
    return tally;
  }

  /** Disjoint shelves that hold every match between them, with as few other rows as can be. */
  #narrowestShelves(query: Query): Shelf[] {
    let best = this.#visibilities.of(query.visibility);
    if (!query.view.unscoped) best = narrower(this.#scopeShelves(query, visibleKeys(query.view)), best);
    if (query.maturity !== undefined) best = narrower(best, this.#maturities.of([query.maturity]));
    if (query.category !== undefined) best = narrower(best, this.#categories.of([query.category]));
    if (query.interface !== undefined) best = narrower(best, this.#interfaces.of([query.interface]));
    return best;
  }

  #shortlist(query: Query): Shortlist | undefined {
    const found = query.text === undefined ? undefined : this.#text.search(query.text);
    const allowed = query.view.unscoped ? undefined : query.view.policy?.allowOnly;
    if (!allowed) return found;

    const own = this.#ownShelves(query);
    const size = allowed.size + sizeOf(own);
    if (found && found.size < size) return found;
    const rows = () => {
      const listed = [...allowed]
        .flatMap((id) => this.#rows.get(id) ?? [])
        .filter((row) => row.scope === GLOBAL_KEY);
      forEachRow(own, (row) => listed.push(row));
      return listed;
    };
    return { size, rows };
  }

  #ownShelves(query: Query): Shelf[] {
    return this.#scopeShelves(
      query,
      visibleKeys(query.view).filter((key) => key !== GLOBAL_KEY),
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

function walksOver(shelves: Shelf[], { order, after }: Query): Walk[] {
  return shelves.map((shelf) => new Walk(order.byName ? shelf.byName : shelf.byRecency, order, after));
}
