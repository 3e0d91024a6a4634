import type { Icon } from "../../loader/types.ts";
import { checkName, ICON_OPTS, LOAD_OPTS, WATCH_OPTS } from "../model/arguments.ts";
import { unlessRefused } from "../model/errors.ts";
import { copyIcon } from "../model/icons.ts";
import { isVersion } from "../model/semver.ts";
import { viewerOf } from "../model/viewer.ts";
import { parseQuery } from "../query/query.ts";
import type {
  AppVersion,
  ChangeEvent,
  IconOpts,
  ListQuery,
  Page,
  ReadOpts,
  RegisteredApp,
  SummaryPage,
  SummaryQuery,
  VersionContent,
  VersionRef,
  VersionSummary,
  WatchOpts,
} from "../types.ts";
import type { Backend, StoreStats } from "./backend.ts";
import { lostBody, readCold } from "./cold.ts";
import { CatalogReader } from "./reader.ts";
import { ALL_VERSIONS, PAGE, SUMMARIES, VERSION, VERSION_REF, VERSION_SUMMARIES } from "./reads.ts";

/** For the registry's shortcuts. A subclass that answers those reads itself has none. */
export let readerOf: (store: object) => CatalogReader | undefined;

/** The half of a `DataStore` that reads apps, over a backend. */
export class StoreReads {
  readonly #backend: Backend;
  readonly #reader: CatalogReader;

  static {
    const { getLatest, locate } = StoreReads.prototype;
    readerOf = (store) =>
      store instanceof StoreReads && store.getLatest === getLatest && store.locate === locate
        ? store.#reader
        : undefined;
  }

  constructor(backend: Backend) {
    this.#backend = backend;
    this.#reader = new CatalogReader(backend);
  }

  getLatest(id: string, opts?: ReadOpts): Promise<RegisteredApp | undefined> {
    return this.#reader.get(id, opts);
  }

  async listLatest(query?: ListQuery, opts?: ReadOpts): Promise<Page<RegisteredApp>> {
    const viewer = viewerOf(opts);
    return this.#reader.read(PAGE, viewer, parseQuery(query, viewer));
  }

  async listSummaries(query?: SummaryQuery, opts?: ReadOpts): Promise<SummaryPage> {
    const viewer = viewerOf(opts);
    return this.#reader.read(SUMMARIES, viewer, parseQuery(query, viewer));
  }

  async getVersion(id: string, version: string, opts?: ReadOpts): Promise<AppVersion | undefined> {
    checkName("The app id", id);
    checkName("The version", version);
    return this.#reader.read(VERSION, viewerOf(opts), { id, wanted: version, exact: true });
  }

  async resolve(id: string, range: string, opts?: ReadOpts): Promise<AppVersion | undefined> {
    checkName("The app id", id);
    checkName("The range", range);
    const reading = this.#reader.read(VERSION, viewerOf(opts), { id, wanted: range, exact: false });
    const found = reading instanceof Promise ? await reading : reading;
    // As a range, 1.0.0 also takes 1.0.0+build.
    return found ?? (isVersion(range) ? this.resolve(id, `=${range.split("+")[0]}`, opts) : undefined);
  }

  async listVersions(id: string, opts?: ReadOpts): Promise<AppVersion[]> {
    checkName("The app id", id);
    return this.#reader.read(ALL_VERSIONS, viewerOf(opts), id);
  }

  async listVersionSummaries(id: string, opts?: ReadOpts): Promise<VersionSummary[]> {
    checkName("The app id", id);
    return this.#reader.read(VERSION_SUMMARIES, viewerOf(opts), id);
  }

  locate(id: string, wanted: string | undefined, opts?: ReadOpts): VersionRef | Promise<VersionRef> {
    checkName("The app id", id);
    if (wanted !== undefined) checkName("The version", wanted);
    const located = this.#reader.read(VERSION_REF, viewerOf(opts, LOAD_OPTS), { id, wanted, exact: false });
    if (typeof located === "object" && !(located instanceof Promise)) return located;
    return Promise.resolve(located).then((outcome) => unlessRefused(outcome, id, wanted));
  }

  async getCode(ref: VersionRef): Promise<Omit<VersionContent, "icons"> | undefined> {
    const backend = this.#backend;
    // It takes two misses to show that there is no code: a write that a failover drops can be sent again.
    for (let misses = 1; ; misses++) {
      const [[version], code] = await Promise.all([backend.bodies([ref]), backend.code(ref)]);
      if (version && code) return { version, code };
      // Either this version has no code, or it was removed while its body stayed in a cache.
      const choice = { id: ref.id, wanted: ref.version, exact: true };
      const current = await readCold(backend, VERSION_REF, viewerOf({ unscoped: true, fresh: true }), choice);
      if (typeof current === "string" || current.writeId !== ref.writeId) return undefined;
      if (misses === 1) continue;
      if (!version) throw lostBody(backend, ref);
      return { version };
    }
  }

  async getIcon(id: string, opts?: IconOpts): Promise<Icon | undefined> {
    checkName("The app id", id);
    const choice = { id, wanted: opts?.version, exact: false };
    let viewer = viewerOf(opts, ICON_OPTS);
    let gone: string | undefined;
    // An icon goes with its last version, so one that is gone is lost only if a fresh read still names it.
    for (;;) {
      const version = await this.#reader.read(VERSION, viewer, choice);
      const digest = version?.iconDigests?.[opts?.dark ? "dark" : "light"];
      if (!version || !digest) return undefined;
      const icon = await this.#backend.icon(digest);
      if (icon) return copyIcon(icon);
      if (digest === gone) throw lostBody(this.#backend, version);
      gone = digest;
      viewer = { ...viewer, fresh: true };
    }
  }

  watch(opts?: WatchOpts): AsyncIterableIterator<ChangeEvent> {
    return this.#backend.watch(viewerOf(opts, WATCH_OPTS), opts?.signal);
  }

  stats(): StoreStats {
    return { hits: this.#reader.hits, misses: this.#reader.misses, ...this.#backend.stats() };
  }

  /** Ends watchers, and fails calls that wait for Redis. Afterwards nothing keeps the process alive. */
  async close(): Promise<void> {
    this.#backend.close();
  }
}
