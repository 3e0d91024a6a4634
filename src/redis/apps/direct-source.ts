import { isAppId } from "../../apps/model/lifecycle.ts";
import type { Row } from "../../apps/model/row.ts";
import { canSee, type Viewer, visibleKeys } from "../../apps/model/viewer.ts";
import { NAME_ORDER, type Order, positionOf, precedes } from "../../apps/query/order.ts";
import { selectAmong } from "../../apps/query/paging.ts";
import { matches, type Query } from "../../apps/query/query.ts";
import { Tally } from "../../apps/query/tally.ts";
import type { RowSource } from "../../apps/store/backend.ts";
import { ChangeFeed } from "../../apps/store/change-feed.ts";
import type { VersionRef } from "../../apps/types.ts";
import type { Connection } from "../connection.ts";
import { damaged } from "../errors.ts";
import { Follower } from "../follower.ts";
import { parseStoreOptions } from "../options.ts";
import { Fetcher, ROWS_AT_ONCE } from "./fetcher.ts";
import { decodeChange } from "./records.ts";
import { watchStartUs } from "./watch-start.ts";

/** Reads Redis each time, paging through its sorted sets: for processes too short-lived to build a mirror. */
export class DirectSource implements RowSource {
  readonly #connection: Connection;
  readonly #fetcher: Fetcher;
  readonly #feed = new ChangeFeed();
  /** Started by the first `watch`. */
  #follower: Follower | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.#fetcher = new Fetcher(connection);
  }

  get revision(): number {
    return this.#connection.head.revision;
  }

  warm(): undefined {}

  async catchUp(): Promise<void> {}

  // A malformed id could name a key's placeholder.
  async row(id: string, forBody: boolean): Promise<Row | undefined> {
    return isAppId(id) ? this.#fetcher.row(id, forBody) : undefined;
  }

  async select(query: Query): Promise<Row[]> {
    if (query.ids) {
      const rows = await this.#fetcher.rows([...new Set(query.ids)].filter(isAppId));
      return rows.filter((row) => matches(query, row));
    }
    let selection: Row[] = [];
    for await (const rows of this.#scan(query, query.order, query.after, query.limit + 1)) {
      // An app that moved during a long scan is met twice. Its first place stands.
      const taken = new Set(selection.map(({ id }) => id));
      selection = selectAmong(query, [...selection, ...rows.filter(({ id }) => !taken.has(id))]);
      if (selection.length > query.limit) break;
    }
    return selection;
  }

  async count(query: Query): Promise<Tally> {
    const tally = new Tally();
    const counted = new Set<string>();
    for await (const rows of this.#scan(query, NAME_ORDER, undefined, ROWS_AT_ONCE)) {
      for (const row of rows) {
        if (counted.has(row.id) || !matches(query, row)) continue;
        counted.add(row.id);
        tally.count(row);
      }
    }
    return tally;
  }

  async rowWithVersions(id: string, viewer: Viewer, only?: string): Promise<Row | undefined> {
    const row = isAppId(id) ? await this.#fetcher.rowWithVersions(id, only) : undefined;
    return row && canSee(viewer, row) ? row : undefined;
  }

  bodies(refs: readonly VersionRef[]) {
    return this.#fetcher.bodies(refs);
  }

  code(ref: VersionRef) {
    return this.#fetcher.code(ref);
  }

  stats() {
    return { cacheBytes: 0, apps: 0, revision: this.revision, leaseAgeMs: 0, rebuilds: 0 };
  }

  follow() {
    const sinceUs = watchStartUs(this.#connection);
    if (!this.#connection.closed) this.#follower ??= this.#startFollower();
    return { feed: this.#feed, sinceUs };
  }

  close(): void {
    this.#feed.close();
    (this.#follower ?? this.#connection).close();
  }

  #startFollower(): Follower {
    const follower = new Follower(this.#connection, parseStoreOptions({ cache: false }), {
      apply: (records) => {
        for (const change of records.map(decodeChange)) this.#feed.publish(change);
      },
      build: async () => {
        const { head } = await this.#connection.read("inspect", [], []);
        this.#feed.reset();
        return head;
      },
    });
    follower.resume(this.#connection.head);
    return follower;
  }

  /** The rows of the caller's scopes in slices, each cut where the first scope ran out of fetched rows. */
  async *#scan({ viewer, visibility }: Query, order: Order, after: string | undefined, limit: number) {
    const scopes = visibleKeys(viewer);
    const position = (row: Row) => positionOf(row, order.byName);
    for (;;) {
      const { ranges } = await this.#fetcher.ranges(scopes, order, after, limit);
      let end: string | undefined;
      for (const rows of ranges) {
        checkOrder(rows.map(position), order, after);
        const last = rows[limit - 1];
        if (last && (end === undefined || precedes(order, position(last), end))) end = position(last);
      }
      const cut = end;
      yield ranges.flat().filter((row) => cut === undefined || !precedes(order, cut, position(row)));
      if (end === undefined || visibility.length === 0) return;
      after = end;
      limit = ROWS_AT_ONCE;
    }
  }
}

function checkOrder(positions: string[], order: Order, after: string | undefined): void {
  let previous = after;
  for (const position of positions) {
    if (previous !== undefined && !precedes(order, previous, position)) {
      throw damaged("a sorted set does not match the rows");
    }
    previous = position;
  }
}
