import type { Backend } from "../../apps/catalog/backend.ts";
import { ChangeFeed } from "../../apps/catalog/change-feed.ts";
import { LocalCatalog } from "../../apps/catalog/local.ts";
import type { Found, RowFinder } from "../../apps/catalog/tier.ts";
import type { Row } from "../../apps/model/row.ts";
import { UNSCOPED_KEY } from "../../apps/model/scope.ts";
import type { Viewer } from "../../apps/model/viewer.ts";
import { NAME_ORDER } from "../../apps/query/order.ts";
import type { AppVersion, VersionRef } from "../../apps/types.ts";
import { ownCopy } from "../../core/memory.ts";
import { forEachPaced } from "../../core/pacer.ts";
import { shared } from "../../core/shared.ts";
import type { Icon } from "../../loader/types.ts";
import { decodeChange } from "../format/apps.ts";
import type { Weigh } from "../format/body.ts";
import type { LogPoint, LogRecord } from "../format/log.ts";
import { ChangeLog } from "../log/change-log.ts";
import { Follower, type Mirror } from "../log/follower.ts";
import type { StoreSettings } from "../options.ts";
import type { Connection } from "../transport/connection.ts";
import { DirectFinder } from "./direct-finder.ts";
import { Fetcher, ROWS_AT_ONCE } from "./fetcher.ts";

/** Fills a local catalog from Redis: with every row, by following the log, and with bodies as they are asked for. */
export class AppMirror implements Backend, Mirror {
  readonly follower: Follower;
  readonly hasStandIn = true;
  /** While the follower is behind, only its bodies are used. */
  #catalog: LocalCatalog;
  readonly #standIn: RowFinder;
  readonly #connection: Connection;
  readonly #fetcher: Fetcher;
  readonly #maxBytes: number;
  readonly #feed = new ChangeFeed();
  // Concurrent misses share one fetch.
  readonly #bodyFetches = new Map<string, Promise<AppVersion | undefined>>();
  readonly #versionFetches = new Map<Row, Promise<Found>>();
  readonly #iconFetches = new Map<string, Promise<Icon | undefined>>();

  constructor(connection: Connection, settings: StoreSettings) {
    this.#connection = connection;
    this.#fetcher = new Fetcher(connection, settings);
    const direct = new DirectFinder(this.#fetcher);
    this.#standIn = {
      findRow: (id) => this.#aheadOfMirror(direct.findRow(id, false)),
      findRows: (query) => this.#aheadOfMirror(direct.findRows(query)),
      count: (query) => this.#aheadOfMirror(direct.count(query)),
    };
    this.#maxBytes = settings.maxBytes;
    this.#catalog = new LocalCatalog(settings.maxBytes);
    this.follower = new Follower(new ChangeLog(connection), this, settings);
  }

  warm(): LocalCatalog | undefined {
    return this.follower.isCurrent() ? this.#catalog : undefined;
  }

  async catchUp(fresh: boolean): Promise<RowFinder> {
    if (!this.follower.isBehind) await this.follower.catchUp(fresh);
    return this.follower.isBehind ? this.#standIn : this.#catalog;
  }

  async findVersions(id: string): Promise<Found> {
    if (this.follower.isBehind) return this.#aheadOfMirror(this.#fetcher.findVersions(id));
    const known = this.#catalog.findRow(id);
    const [row] = known.rows;
    if (!row || row.versionCount === 1 || known.versions?.isComplete) return known;
    return shared(this.#versionFetches, row, () => this.#fetchVersions(id));
  }

  bodies(refs: readonly VersionRef[]): Promise<(AppVersion | undefined)[]> {
    const atHand = (ref: VersionRef) => this.#catalog.body(ref) ?? this.#bodyFetches.get(ref.writeId);
    const lacking = refs.filter((ref) => !atHand(ref));
    const fetching = this.#fetcher
      .bodies(lacking, ({ writeId }) => this.#weigher(writeId))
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

  async icon(digest: string): Promise<Icon | undefined> {
    return (
      this.#catalog.icon(digest) ??
      shared(this.#iconFetches, digest, async () => {
        const icon = await this.#fetcher.icon(digest);
        if (icon) this.#catalog.keepIcon(ownCopy(digest), icon);
        return icon;
      })
    );
  }

  releasedAtUs(): number {
    return this.#fetcher.releasedAtUs();
  }

  versionSummaries(row: Row, refs: readonly VersionRef[]) {
    return this.#fetcher.versionSummaries(row, refs);
  }

  report(damage: Error): void {
    this.#fetcher.report(damage);
  }

  watch(viewer: Viewer, signal: AbortSignal | undefined) {
    // From the mirror's point on, so that each change is in a read after the call, or reaches the watcher.
    return this.#feed.watch(viewer, Promise.resolve(0), signal);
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
    this.#catalog = catalog;
    const fetcher = this.#fetcher;
    /** Those without a sound row at their place. A change to one settles it. */
    const suspects = new Set<string>();
    const apply = (records: LogRecord[]) => {
      for (const change of records.map(decodeChange)) {
        catalog.apply(change);
        suspects.delete(change.id);
      }
    };
    let point: LogPoint | undefined;
    const takeIn = async (tip: LogPoint, rows: Row[]) => {
      point = point ? await log.replay(point, apply, tip) : tip;
      await forEachPaced(rows, (row) => catalog.set(row.id, row));
    };

    for (let after: string | undefined; ; ) {
      const { tip, apps, ranges } = await fetcher.ranges([UNSCOPED_KEY], NAME_ORDER, after, ROWS_AT_ONCE);
      const members = ranges.flat();
      await takeIn(
        tip,
        members.flatMap(({ row }) => row ?? []),
      );
      for (const { id, row } of members) if (!row) suspects.add(id);
      after = members[ROWS_AT_ONCE - 1]?.position;
      if (after !== undefined) continue;
      // A row may also have lost its place.
      if (catalog.stats().apps === apps) break;
      for await (const [id] of fetcher.tracer.scan("rows"))
        if (catalog.findRow(id).rows.length === 0) suspects.add(id);
      break;
    }
    const ids = [...suspects];
    suspects.clear();
    for await (const { tip, rows, unreadable } of fetcher.rows(ids)) {
      await takeIn(tip, rows);
      for (const id of unreadable) suspects.add(id);
    }
    for (const app of await fetcher.damagedRows([...suspects])) catalog.markDamaged(app);
    this.#feed.reset();
    return point as LogPoint;
  }

  async #fetchVersions(id: string): Promise<Found> {
    const found = await this.#fetcher.findVersions(id);
    const [row] = found.rows;
    const keep = () => row && found.versions && this.#catalog.keepVersions(row, found.versions);
    if (keep()) return found;
    await this.#aheadOfMirror(found);
    keep();
    return found;
  }

  /** For what was read from Redis itself. The mirror must get as far first, or a later read could go back in time. */
  async #aheadOfMirror<T>(reading: T | Promise<T>): Promise<T> {
    const found = await reading;
    if (!this.follower.isBehind) await this.follower.catchUp(true);
    return found;
  }

  #weigher(givenWriteId: string): Weigh {
    const writeId = ownCopy(givenWriteId);
    return (body, bytes) => this.#catalog.keepBody(writeId, body, bytes);
  }
}
