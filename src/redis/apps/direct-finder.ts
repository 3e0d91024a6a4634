import { type Found, type RowFinder, refuseDamaged } from "../../apps/catalog/tier.ts";
import type { Row } from "../../apps/model/row.ts";
import { visibleKeys } from "../../apps/model/viewer.ts";
import { NAME_ORDER, type Order, precedes } from "../../apps/query/order.ts";
import { matches, type Query } from "../../apps/query/query.ts";
import { Tally } from "../../apps/query/tally.ts";
import { type Fetcher, ROWS_AT_ONCE } from "./fetcher.ts";

/** Finds rows in Redis itself, paging through its sorted sets. */
export class DirectFinder implements RowFinder {
  readonly #fetcher: Fetcher;

  constructor(fetcher: Fetcher) {
    this.#fetcher = fetcher;
  }

  findRow(id: string, forBody: boolean): Promise<Found> {
    return this.#fetcher.findRow(id, forBody);
  }

  async findRows(query: Query): Promise<Row[]> {
    const selection: Row[] = [];
    if (query.ids) {
      for await (const { rows, unreadable } of this.#fetcher.rows([...new Set(query.ids)])) {
        for (const app of await this.#fetcher.damagedRows(unreadable)) refuseDamaged(query.viewer, app);
        selection.push(...rows.filter((row) => matches(query, row)));
      }
      return selection;
    }
    for await (const rows of this.#scan(query, query.order, query.after, query.limit + 1)) {
      selection.push(...rows);
      if (selection.length > query.limit) break;
    }
    return selection.slice(0, query.limit + 1);
  }

  async count(query: Query): Promise<Tally> {
    const tally = new Tally();
    for await (const rows of this.#scan(query, NAME_ORDER, undefined, ROWS_AT_ONCE))
      for (const row of rows) tally.count(row);
    return tally;
  }

  /** The matching rows in `order`, in slices, each cut where the first scope ran out of fetched rows. */
  async *#scan(query: Query, order: Order, after: string | undefined, limit: number): AsyncGenerator<Row[]> {
    const scopes = visibleKeys(query.viewer);
    // An app that moves during a long scan is met twice. Its first place stands.
    const met = new Set<string>();
    for (;;) {
      const { ranges } = await this.#fetcher.ranges(scopes, order, after, limit);
      // The last member of a range that may go on.
      const ends = ranges.map((range) => range[limit - 1]);
      const placed = ranges.flat().sort((a, b) => (precedes(order, a.position, b.position) ? -1 : 1));
      const end = placed.findIndex((each) => ends.includes(each));
      const rows = placed.slice(0, end < 0 ? undefined : end + 1).flatMap(({ row }) => row ?? []);
      const unmet: Row[] = [];
      for (const row of rows) {
        if (!matches(query, row) || met.has(row.id)) continue;
        met.add(row.id);
        unmet.push(row);
      }
      yield unmet;
      if (end < 0 || query.visibility.length === 0) return;
      after = placed[end]?.position;
      limit = ROWS_AT_ONCE;
    }
  }
}
