import type { StoredCode } from "../../loader/types.ts";
import { checkName, LOAD_OPTS, WATCH_OPTS } from "../model/arguments.ts";
import { refused } from "../model/errors.ts";
import type { Row } from "../model/row.ts";
import { isVersion, parseRange } from "../model/semver.ts";
import { canSee, type Viewer, viewerOf } from "../model/viewer.ts";
import { pageOf, pageOfRows } from "../query/paging.ts";
import { parseQuery, type Query } from "../query/query.ts";
import { Tally } from "../query/tally.ts";
import type {
  AppVersion,
  ChangeEvent,
  ListQuery,
  Page,
  ReadOpts,
  RegisteredApp,
  StoreStats,
  SummaryPage,
  SummaryQuery,
  VersionRef,
  WatchOpts,
} from "../types.ts";
import type { RowSource } from "./backend.ts";
import { ColdReader, lostBody } from "./cold-reader.ts";
import type { LocalCatalog } from "./local-catalog.ts";
import { pickVersion } from "./picks.ts";

/** The reading half of a `DataStore`. Each read answers from memory if it can, and otherwise goes to `ColdReader`. */
export class CatalogReader {
  readonly #source: RowSource;
  readonly #cold: ColdReader;
  #hits = 0;
  #misses = 0;

  constructor(source: RowSource) {
    this.#source = source;
    this.#cold = new ColdReader(source);
  }

  // Not async: a warm read hands out the promise that the catalog already holds.
  getLatest(id: string, opts?: ReadOpts): Promise<RegisteredApp | undefined> {
    try {
      const viewer = viewerOf(opts);
      const answer = this.#warm(viewer)?.answer(id, viewer);
      return answer ? this.#hit(answer) : this.#missOn(id).app(id, viewer);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  async listLatest(listQuery?: ListQuery, opts?: ReadOpts): Promise<Page<RegisteredApp>> {
    const query = parseQuery(listQuery, viewerOf(opts));
    const catalog = this.#warm(query.viewer);
    const page = catalog?.page(query);
    return page ? this.#hit(page) : this.#miss().page(query);
  }

  async listSummaries(summaryQuery?: SummaryQuery, opts?: ReadOpts): Promise<SummaryPage> {
    const query = parseQuery(summaryQuery, viewerOf(opts));
    const counted = query.counts && !query.ids;
    const index = this.#warm(query.viewer)?.index;
    if (index)
      return this.#hit(summaryPage(query, index.selectRows(query), counted ? index.count(query) : undefined));

    this.#miss();
    await this.#source.catchUp(query.viewer.fresh);
    const [rows, tally] = await Promise.all([
      this.#source.select(query),
      counted ? this.#source.count(query) : undefined,
    ]);
    return summaryPage(query, rows, tally);
  }

  async getVersion(id: string, version: string, opts?: ReadOpts): Promise<AppVersion | undefined> {
    const viewer = viewerOf(opts);
    checkName("version", version);
    const warm = this.#warmVersion(id, version, viewer, true);
    if (warm !== undefined) return this.#hit(warm ?? undefined);
    return isVersion(version) ? this.#missOn(id).version(id, version, viewer) : undefined;
  }

  async resolve(id: string, range: string, opts?: ReadOpts): Promise<AppVersion | undefined> {
    const viewer = viewerOf(opts);
    checkName("version range", range);
    const warm = this.#warmVersion(id, range, viewer, false);
    if (warm) return this.#hit(warm);
    parseRange(range);
    const found = warm === null ? this.#hit(undefined) : await this.#missOn(id).version(id, range, viewer);
    // As a range, 1.0.0 also takes 1.0.0+build.
    return found ?? (isVersion(range) ? this.resolve(id, `=${range.split("+")[0]}`, opts) : undefined);
  }

  async listVersions(id: string, opts?: ReadOpts): Promise<AppVersion[]> {
    const viewer = viewerOf(opts);
    const catalog = this.#warm(viewer);
    if (catalog) {
      const row = catalog.visibleRow(id, viewer);
      const bodies = row
        ? (row.versions?.highestFirst ?? [row]).map(({ writeId }) => catalog.bodies.get(writeId))
        : [];
      if (bodies.length === (row?.versionCount ?? 0) && bodies.every(Boolean))
        return this.#hit(bodies as AppVersion[]);
    }
    return this.#missOn(id).versions(id, viewer);
  }

  locate(id: string, wanted: string | undefined, opts?: ReadOpts): VersionRef | Promise<VersionRef> {
    const viewer = viewerOf(opts, LOAD_OPTS);
    const row = this.#warm(viewer)?.index.table.get(id);
    const ref = row && canSee(viewer, row) && (wanted === undefined ? row.latest : pickVersion(row, wanted));
    return ref ? this.#hit(ref) : this.#locateOrRefuse(id, wanted, viewer);
  }

  async getCode(ref: VersionRef): Promise<{ version: AppVersion; code?: StoredCode } | undefined> {
    // It takes two misses to show that there is no code: a write that a failover drops can be sent again.
    for (let misses = 1; ; misses++) {
      const [[version], code] = await Promise.all([this.#source.bodies([ref]), this.#source.code(ref)]);
      if (version && code) return { version, code };
      // Either this version has no code, or it was removed while its body stayed in a cache.
      await this.#source.catchUp(true);
      const row = await this.#source.rowWithVersions(ref.id, viewerOf({ unscoped: true }), ref.version);
      if (row?.versions?.get(ref.version)?.writeId !== ref.writeId) return undefined;
      if (misses === 1) continue;
      if (!version) throw lostBody(ref);
      return { version };
    }
  }

  watch(opts?: WatchOpts): AsyncIterableIterator<ChangeEvent> {
    const viewer = viewerOf(opts, WATCH_OPTS);
    const signal = opts?.signal;
    const { feed, sinceUs } = this.#source.follow();
    return feed.watch(viewer, sinceUs, signal);
  }

  stats(): StoreStats {
    return { hits: this.#hits, misses: this.#misses, ...this.#source.stats() };
  }

  /** Ends watchers, and fails calls that wait for Redis. Afterwards nothing keeps the process alive. */
  async close(): Promise<void> {
    this.#source.close();
  }

  #warm(viewer: Viewer): LocalCatalog | undefined {
    return viewer.fresh ? undefined : this.#source.warm();
  }

  #hit<T>(answer: T): T {
    this.#hits++;
    return answer;
  }

  #miss(): ColdReader {
    this.#misses++;
    return this.#cold;
  }

  #missOn(id: string): ColdReader {
    checkName("app id", id);
    return this.#miss();
  }

  /** `null` if there is no such version, `undefined` if memory cannot tell. */
  #warmVersion(id: string, wanted: string, viewer: Viewer, exact: boolean): AppVersion | null | undefined {
    const catalog = this.#warm(viewer);
    if (!catalog) return undefined;
    const row = catalog.visibleRow(id, viewer);
    if (!row) return null;
    if (exact && wanted !== row.version && !row.versions?.get(wanted) && !isVersion(wanted)) return null;
    const ref = pickVersion(row, wanted);
    if (!ref) return ref;
    return ref.writeId === row.writeId ? catalog.appOf(row)?.latest : catalog.bodies.get(ref.writeId);
  }

  async #locateOrRefuse(id: string, wanted: string | undefined, viewer: Viewer): Promise<VersionRef> {
    if (wanted !== undefined) parseRange(wanted);
    const ref = await this.#missOn(id).locate(id, wanted, viewer);
    if (ref) return ref;
    throw refused(ref === null ? "unknown_version" : "unknown_app", id, wanted);
  }
}

function summaryPage(query: Query, rows: Row[], tally: Tally | undefined): SummaryPage {
  const { nextCursor } = pageOfRows(query, rows);
  const page = pageOf(
    rows.map((row) => row.summary),
    nextCursor,
  );
  if (!query.counts) return page;
  const counts = tally ?? new Tally();
  if (!tally) for (const row of rows) counts.count(row);
  return { ...page, ...counts.totals() };
}
