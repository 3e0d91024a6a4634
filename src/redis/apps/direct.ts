import type { Backend } from "../../apps/catalog/backend.ts";
import { ChangeFeed } from "../../apps/catalog/change-feed.ts";
import { type RowFinder, refuseDamaged } from "../../apps/catalog/tier.ts";
import type { Row } from "../../apps/model/row.ts";
import { type Viewer, visibleKeys } from "../../apps/model/viewer.ts";
import { NAME_ORDER, type Order, precedes } from "../../apps/query/order.ts";
import { matches, type Query } from "../../apps/query/query.ts";
import { Tally } from "../../apps/query/tally.ts";
import { decodeChange } from "../format/apps.ts";
import { ChangeLog } from "../log/change-log.ts";
import { Follower, type Mirror } from "../log/follower.ts";
import type { StoreSettings } from "../options.ts";
import type { Connection } from "../transport/connection.ts";
import { Fetcher, ROWS_AT_ONCE } from "./fetcher.ts";
import { watchStartUs } from "./watch-start.ts";

/** Reads Redis each time, paging through its sorted sets: for processes too short-lived to build a mirror. */
export class DirectBackend extends Fetcher implements Backend, RowFinder {
  readonly #connection: Connection;
  readonly #settings: StoreSettings;
  readonly #feed = new ChangeFeed();
  /** Started by the first `watch`. */
  #follower: Follower | undefined;

  constructor(connection: Connection, settings: StoreSettings) {
    super(connection, settings.namespace);
    this.#connection = connection;
    this.#settings = settings;
  }

  warm(): undefined {}

  async catchUp(): Promise<RowFinder> {
    return this;
  }

  async findRows(query: Query): Promise<Row[]> {
    const selection: Row[] = [];
    if (query.ids) {
      for await (const { rows, unreadable } of this.rows([...new Set(query.ids)])) {
        for (const app of await this.damagedRows(unreadable)) refuseDamaged(query.viewer, app);
        selection.push(...rows.filter((row) => matches(query, row)));
      }
      return selection;
    }
    for await (const rows of this.#scan(query, query.order, query.after, query.limit + 1)) {
      if (selection.push(...rows) > query.limit) break;
    }
    return selection.slice(0, query.limit + 1);
  }

  async count(query: Query): Promise<Tally> {
    const tally = new Tally();
    for await (const rows of this.#scan(query, NAME_ORDER, undefined, ROWS_AT_ONCE))
      for (const row of rows) tally.count(row);
    return tally;
  }

  watch(viewer: Viewer, signal: AbortSignal | undefined) {
    const sinceUs = watchStartUs(this.#connection);
    if (!this.#connection.closed) this.#follower ??= this.#startFollower();
    return this.#feed.watch(viewer, sinceUs, signal);
  }

  stats() {
    return { cacheBytes: 0, apps: 0, revision: this.#connection.tip.revision, leaseAgeMs: 0, rebuilds: 0 };
  }

  close(): void {
    this.#feed.close();
    this.#follower?.close();
    this.#connection.close();
  }

  #startFollower(): Follower {
    const feedOnly: Mirror = {
      apply: (records) => {
        for (const change of records.map(decodeChange)) this.#feed.publish(change);
      },
      build: async () => {
        const { tip } = await this.#connection.read("inspect", [], []);
        this.#feed.reset();
        return tip;
      },
    };
    const follower = new Follower(new ChangeLog(this.#connection), feedOnly, this.#settings);
    follower.resume(this.#connection.tip);
    return follower;
  }

  /** The matching rows in `order`, in slices, each cut where the first scope ran out of fetched rows. */
  async *#scan(query: Query, order: Order, after: string | undefined, limit: number): AsyncGenerator<Row[]> {
    const scopes = visibleKeys(query.viewer);
    // An app that moves during a long scan is met twice. Its first place stands.
    const met = new Set<string>();
    for (;;) {
      const { ranges } = await this.ranges(scopes, order, after, limit);
      // The last member of a range that may go on.
      const ends = ranges.map((range) => range[limit - 1]);
      const placed = ranges.flat().sort((a, b) => (precedes(order, a.position, b.position) ? -1 : 1));
      const end = placed.findIndex((each) => ends.includes(each));
      const rows = placed.slice(0, end < 0 ? undefined : end + 1).flatMap(({ row }) => row ?? []);
      yield rows.filter((row) => matches(query, row) && !met.has(row.id) && met.add(row.id));
      if (end < 0 || query.visibility.length === 0) return;
      after = placed[end]?.position;
      limit = ROWS_AT_ONCE;
    }
  }
}
