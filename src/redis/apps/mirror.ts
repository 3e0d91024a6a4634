import type { Row } from "../../apps/model/row.ts";
import { UNSCOPED_KEY } from "../../apps/model/scope.ts";
import { LocalIndex } from "../../apps/query/local-index.ts";
import { NAME_ORDER } from "../../apps/query/order.ts";
import type { RowSource } from "../../apps/store/backend.ts";
import { ChangeFeed } from "../../apps/store/change-feed.ts";
import type { LocalCatalog } from "../../apps/store/local-catalog.ts";
import { LocalSource } from "../../apps/store/local-source.ts";
import type { VersionRef } from "../../apps/types.ts";
import { forEachPaced } from "../../core/pacer.ts";
import type { ChangeLog, LogRecord } from "../change-log.ts";
import type { Connection } from "../connection.ts";
import { damaged } from "../errors.ts";
import { Follower, type Mirrored } from "../follower.ts";
import type { Lease } from "../lease.ts";
import type { CacheOptions } from "../options.ts";
import type { Position } from "../scripts.ts";
import { BodyCache } from "./body-cache.ts";
import { Fetcher, ROWS_AT_ONCE } from "./fetcher.ts";
import { decodeChange } from "./records.ts";
import { watchStartUs } from "./watch-start.ts";

/** Every app's row in a local index that follows the change log, and the bodies in use beside it. */
export class Mirror extends LocalSource implements RowSource, Mirrored {
  readonly follower: Follower;
  protected readonly catalog: LocalCatalog;
  readonly #lease: Lease;
  readonly #connection: Connection;
  readonly #fetcher: Fetcher;
  readonly #bodies: BodyCache;
  readonly #feed = new ChangeFeed();
  readonly #loadingVersions = new Map<Row, Promise<Row | undefined>>();

  constructor(connection: Connection, cache: Required<CacheOptions>) {
    super();
    this.#connection = connection;
    this.#fetcher = new Fetcher(connection);
    this.#bodies = new BodyCache(this.#fetcher, cache.maxBytes);
    this.catalog = this.#bodies.catalog;
    this.follower = new Follower(connection, cache, this);
    this.#lease = this.follower.lease;
  }

  get revision(): number {
    return this.follower.position.revision;
  }

  warm(): LocalCatalog | undefined {
    return this.#lease.holds() ? this.catalog : undefined;
  }

  catchUp(fresh: boolean): Promise<void> {
    return this.follower.catchUp(fresh);
  }

  bodies(refs: readonly VersionRef[]) {
    return this.#bodies.get(refs);
  }

  code(ref: VersionRef) {
    return this.#fetcher.code(ref);
  }

  stats() {
    return {
      cacheBytes: this.#bodies.bytes,
      apps: this.catalog.index.table.size,
      revision: this.revision,
      leaseAgeMs: this.#lease.ageMs,
      rebuilds: this.follower.rebuilds,
    };
  }

  follow() {
    const sinceUs = watchStartUs(this.#connection);
    // The watcher skips changes from before its call, so reads after the call must not lack them.
    this.#lease.suspend();
    return { feed: this.#feed, sinceUs };
  }

  close(): void {
    this.#feed.close();
    this.follower.close();
  }

  apply(records: LogRecord[]): void {
    for (const change of records.map(decodeChange)) {
      const { type, id, row } = change;
      this.catalog.set(id, row);
      if (type === "removed") this.#bodies.dropApp(id, row?.writeId);
      this.#feed.publish(change);
    }
  }

  /**
   * Scans by position, which means the same on any server, unlike an HSCAN cursor. Invariant: every row
   * in `index` is as of `position`, because the log is replayed up to each slice before the slice goes in.
   */
  async build(log: ChangeLog): Promise<Position> {
    const index = new LocalIndex();
    const applyToIndex = (records: LogRecord[]) => {
      for (const { id, row } of records.map(decodeChange)) index.set(id, row);
    };
    let position: Position | undefined;
    for (let after: string | undefined; ; ) {
      const { head, apps, ranges } = await this.#fetcher.ranges(
        [UNSCOPED_KEY],
        NAME_ORDER,
        after,
        ROWS_AT_ONCE,
      );
      position = position ? await log.replay(position, applyToIndex, head) : head;
      const rows = ranges.flat();
      await forEachPaced(rows, (row) => index.set(row.id, row));
      const last = rows.at(-1)?.namePosition;
      if (rows.length === ROWS_AT_ONCE && (last as string) > (after ?? "")) {
        after = last;
        continue;
      }
      if (index.table.size !== apps) throw damaged("the name order does not match the rows");
      this.#bodies.clear();
      this.catalog.replaceIndex(index);
      this.#feed.reset();
      return position;
    }
  }

  protected loadVersions(row: Row): Promise<Row | undefined> {
    let loading = this.#loadingVersions.get(row);
    if (!loading) {
      loading = this.#fetchVersions(row).finally(() => this.#loadingVersions.delete(row));
      this.#loadingVersions.set(row, loading);
    }
    return loading;
  }

  async #fetchVersions({ id }: Row): Promise<Row | undefined> {
    const fetched = await this.#fetcher.rowWithVersions(id);
    const isCurrent = () => this.catalog.index.table.get(id)?.updatedAtUs === fetched?.updatedAtUs;
    // Redis is ahead. The mirror must get as far first, or a later read could go back in time.
    if (!isCurrent()) await this.catchUp(true);
    const row = this.catalog.index.table.get(id);
    if (!row || !isCurrent()) return fetched;
    row.versions = fetched?.versions;
    return row;
  }
}
