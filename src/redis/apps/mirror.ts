import type { Backend } from "../../apps/catalog/backend.ts";
import { ChangeFeed } from "../../apps/catalog/change-feed.ts";
import { LocalCatalog } from "../../apps/catalog/local.ts";
import type { Found } from "../../apps/catalog/tier.ts";
import type { Row } from "../../apps/model/row.ts";
import { UNSCOPED_KEY } from "../../apps/model/scope.ts";
import type { Viewer } from "../../apps/model/viewer.ts";
import { NAME_ORDER } from "../../apps/query/order.ts";
import type { AppVersion, VersionRef } from "../../apps/types.ts";
import { deepFreeze } from "../../core/json.ts";
import { memoryOf } from "../../core/memory.ts";
import { forEachPaced } from "../../core/pacer.ts";
import { Damage } from "../errors.ts";
import { decodeChange } from "../format/apps.ts";
import type { LogPoint, LogRecord } from "../format/log.ts";
import { ChangeLog } from "../log/change-log.ts";
import { Follower, type Mirror } from "../log/follower.ts";
import type { StoreSettings } from "../options.ts";
import type { Connection } from "../transport/connection.ts";
import { Fetcher, ROWS_AT_ONCE } from "./fetcher.ts";
import { watchStartUs } from "./watch-start.ts";

/** Fills a local catalog from Redis: with every row, by following the log, and with bodies as they are asked for. */
export class AppMirror implements Backend, Mirror {
  readonly follower: Follower;
  #catalog: LocalCatalog;
  readonly #connection: Connection;
  readonly #fetcher: Fetcher;
  readonly #maxBytes: number;
  readonly #feed = new ChangeFeed();
  // Concurrent misses share one fetch.
  readonly #bodyFetches = new Map<string, Promise<AppVersion | undefined>>();
  readonly #versionFetches = new Map<Row, Promise<Found>>();

  constructor(connection: Connection, settings: StoreSettings) {
    this.#connection = connection;
    this.#fetcher = new Fetcher(connection, settings.namespace);
    this.#maxBytes = settings.maxBytes;
    this.#catalog = new LocalCatalog(settings.maxBytes);
    this.follower = new Follower(new ChangeLog(connection), this, settings);
  }

  warm(): LocalCatalog | undefined {
    return this.follower.isCurrent() ? this.#catalog : undefined;
  }

  async catchUp(fresh: boolean): Promise<LocalCatalog> {
    await this.follower.catchUp(fresh);
    return this.#catalog;
  }

  async findVersions(id: string): Promise<Found> {
    const known = this.#catalog.findRow(id);
    const [row] = known.rows;
    if (!row || row.versionCount === 1 || known.versions?.isComplete) return known;
    const fetching =
      this.#versionFetches.get(row) ??
      this.#fetchVersions(id).finally(() => this.#versionFetches.delete(row));
    this.#versionFetches.set(row, fetching);
    return fetching;
  }

  bodies(refs: readonly VersionRef[]): Promise<(AppVersion | undefined)[]> {
    const atHand = (ref: VersionRef) => this.#catalog.body(ref) ?? this.#bodyFetches.get(ref.writeId);
    const lacking = refs.filter((ref) => !atHand(ref));
    const fetching = this.#fetcher
      .bodies(lacking, ({ writeId }, body) =>
        this.#catalog.keepBody(writeId, deepFreeze(body), memoryOf(body)),
      )
      .finally(() => {
        for (const { writeId } of lacking) this.#bodyFetches.delete(writeId);
      });
    const bodyAt = async (index: number) => (await fetching)[index];
    for (const [index, { writeId }] of lacking.entries()) this.#bodyFetches.set(writeId, bodyAt(index));
    return Promise.all(refs.map(atHand));
  }

  code(ref: VersionRef) {
    return this.#fetcher.code(ref);
  }

  watch(viewer: Viewer, signal: AbortSignal | undefined) {
    const sinceUs = watchStartUs(this.#connection);
    // The watcher skips changes from before its call, so reads after the call must not lack them.
    this.follower.doubt();
    return this.#feed.watch(viewer, sinceUs, signal);
  }

  stats() {
    return { ...this.#catalog.stats(), ...this.follower.stats() };
  }

  close(): void {
    this.#feed.close();
    this.follower.close();
    this.#connection.close();
  }

  apply(records: LogRecord[]): void {
    for (const change of records.map(decodeChange)) {
      this.#catalog.apply(change);
      this.#feed.publish(change);
    }
  }

  /**
   * Scans by position, which means the same on any server, unlike an HSCAN cursor. Invariant: every row
   * in `catalog` is as of `point`, because the log is replayed up to each slice before the slice goes in.
   */
  async build(log: ChangeLog): Promise<LogPoint> {
    const catalog = new LocalCatalog(this.#maxBytes);
    const apply = (records: LogRecord[]) => {
      for (const change of records.map(decodeChange)) catalog.apply(change);
    };
    let point: LogPoint | undefined;
    for (let after: string | undefined; ; ) {
      const slice = await this.#fetcher.ranges([UNSCOPED_KEY], NAME_ORDER, after, ROWS_AT_ONCE);
      point = point ? await log.replay(point, apply, slice.tip) : slice.tip;
      const rows = slice.ranges.flat();
      await forEachPaced(rows, (row) => catalog.set(row.id, row));
      const last = rows.at(-1)?.namePosition;
      if (rows.length === ROWS_AT_ONCE && (last as string) > (after ?? "")) {
        after = last;
        continue;
      }
      if (catalog.stats().apps !== slice.apps) throw new Damage("the name order does not match the rows");
      this.#catalog = catalog;
      this.#feed.reset();
      return point;
    }
  }

  async #fetchVersions(id: string): Promise<Found> {
    const found = await this.#fetcher.findVersions(id);
    const [row] = found.rows;
    const keep = () => row && found.versions && this.#catalog.keepVersions(row, found.versions);
    if (keep()) return found;
    // Redis is ahead. The mirror must get as far first, or a later read could go back in time.
    await this.follower.catchUp(true);
    keep();
    return found;
  }
}
