import { parse, refuseExtra } from "../../core/parse.ts";
import type { StoredCode } from "../../loader/types.ts";
import {
  checkName,
  LOAD_OPTS,
  PUT_VERSION_INPUT,
  parseOpts,
  parseOverlayPatch,
  REMOVE_OPTS,
  readOptsIn,
  WATCH_OPTS,
  WRITE_OPTS,
} from "../model/arguments.ts";
import { DamagedApp, refused, unlessRefused } from "../model/errors.ts";
import { ownerKey, writerKey } from "../model/scope.ts";
import { isVersion } from "../model/semver.ts";
import { checkSizes, checkVersion, copyAppData, copyCode } from "../model/validate.ts";
import { checkReadOpts, type Viewer, viewerOf } from "../model/viewer.ts";
import { parseQuery } from "../query/query.ts";
import type {
  AppVersion,
  ChangeEvent,
  DataStore,
  LifecycleOverlay,
  ListQuery,
  OverlayPatch,
  Page,
  PutVersionInput,
  PutVersionResult,
  ReadOpts,
  RegisteredApp,
  RemoveOpts,
  ScopeOpts,
  SummaryPage,
  SummaryQuery,
  VersionRef,
  VersionSummary,
  WatchOpts,
} from "../types.ts";
import { MISS } from "./attempt.ts";
import type { AppWriter, Backend, StoreStats } from "./backend.ts";
import { lostBody, readCold } from "./cold.ts";
import {
  ALL_VERSIONS,
  APP,
  PAGE,
  type Read,
  SUMMARIES,
  VERSION,
  VERSION_REF,
  VERSION_SUMMARIES,
} from "./reads.ts";

type KeepOpenFor = <T>(write: () => Promise<T>) => Promise<T>;

/** A whole `DataStore` over a backend. Arguments are checked and refusals worded here, so all stores fail alike. */
export class CatalogStore implements Required<DataStore> {
  readonly supportsOwners = true;
  readonly #backend: Backend;
  readonly #writer: AppWriter;
  readonly #keepOpenFor: KeepOpenFor;
  #hits = 0;
  #misses = 0;

  /** `keepOpenFor` runs each write, from its first read on. */
  constructor(backend: Backend, writer: AppWriter, keepOpenFor: KeepOpenFor = (write) => write()) {
    this.#keepOpenFor = keepOpenFor;
    this.#backend = backend;
    this.#writer = writer;
  }

  /** Every read: one warm attempt, and then the cold path. */
  #read<Target, Result>(read: Read<Target, Result>, viewer: Viewer, target: Target) {
    const local = viewer.fresh ? undefined : this.#backend.warm();
    const result = local ? read.answer(local, viewer, target) : MISS;
    if (result !== MISS) {
      this.#hits++;
      return result;
    }
    this.#misses++;
    return readCold(this.#backend, read, viewer, read.beforeWaiting?.(target) ?? target);
  }

  // Not async: a warm read hands out the promise that the catalog already holds.
  getLatest(id: string, opts?: ReadOpts): Promise<RegisteredApp | undefined> {
    try {
      checkName("The app id", id);
      if (opts !== undefined) checkReadOpts(opts);
      const held = opts?.fresh ? undefined : this.#backend.warm()?.heldApp(id, opts);
      if (held === undefined) return Promise.resolve(this.#read(APP, viewerOf(opts), id));
      this.#hits++;
      return held;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  async listLatest(query?: ListQuery, opts?: ReadOpts): Promise<Page<RegisteredApp>> {
    const viewer = viewerOf(opts);
    return this.#read(PAGE, viewer, parseQuery(query, viewer));
  }

  async listSummaries(query?: SummaryQuery, opts?: ReadOpts): Promise<SummaryPage> {
    const viewer = viewerOf(opts);
    return this.#read(SUMMARIES, viewer, parseQuery(query, viewer));
  }

  async getVersion(id: string, version: string, opts?: ReadOpts): Promise<AppVersion | undefined> {
    checkName("The app id", id);
    checkName("The version", version);
    return this.#read(VERSION, viewerOf(opts), { id, wanted: version, exact: true });
  }

  async resolve(id: string, range: string, opts?: ReadOpts): Promise<AppVersion | undefined> {
    checkName("The app id", id);
    checkName("The range", range);
    const reading = this.#read(VERSION, viewerOf(opts), { id, wanted: range, exact: false });
    const found = reading instanceof Promise ? await reading : reading;
    // As a range, 1.0.0 also takes 1.0.0+build.
    return found ?? (isVersion(range) ? this.resolve(id, `=${range.split("+")[0]}`, opts) : undefined);
  }

  async listVersions(id: string, opts?: ReadOpts): Promise<AppVersion[]> {
    checkName("The app id", id);
    return this.#read(ALL_VERSIONS, viewerOf(opts), id);
  }

  async listVersionSummaries(id: string, opts?: ReadOpts): Promise<VersionSummary[]> {
    checkName("The app id", id);
    return this.#read(VERSION_SUMMARIES, viewerOf(opts), id);
  }

  locate(id: string, wanted: string | undefined, opts?: ReadOpts): VersionRef | Promise<VersionRef> {
    checkName("The app id", id);
    if (wanted !== undefined) checkName("The version", wanted);
    const located = this.#read(VERSION_REF, viewerOf(opts, LOAD_OPTS), { id, wanted, exact: false });
    if (typeof located === "object" && !(located instanceof Promise)) return located;
    return Promise.resolve(located).then((outcome) => unlessRefused(outcome, id, wanted));
  }

  async getCode(ref: VersionRef): Promise<{ version: AppVersion; code?: StoredCode } | undefined> {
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

  watch(opts?: WatchOpts): AsyncIterableIterator<ChangeEvent> {
    return this.#backend.watch(viewerOf(opts, WATCH_OPTS), opts?.signal);
  }

  async putVersion(input: PutVersionInput, ...extra: []): Promise<PutVersionResult> {
    refuseExtra(extra.at(0));
    const given = parse(PUT_VERSION_INPUT, input, "The argument of putVersion");
    const version = copyAppData("The app", given.version);
    checkVersion(version);
    checkSizes(version);
    const outcome = await this.#keepOpenFor(() =>
      this.#writer.put({
        version,
        code: given.code === undefined ? undefined : copyCode(given.code),
        scope: ownerKey(given.owner),
        promote: given.promoteToLatestIfHigher,
        mustExist: given.onlyIfRegistered,
      }),
    );
    const { existing, latestAdvanced } = unlessRefused(outcome, version.id, version.version);
    return { version: existing ?? version, registered: !existing, latestAdvanced };
  }

  async setLatest(id: string, version: string, opts?: ScopeOpts): Promise<void> {
    checkName("The app id", id);
    checkName("The version", version);
    const scope = parseOpts(WRITE_OPTS, opts);
    unlessRefused(
      await this.#change(id, scope, (writer) => this.#writer.setLatest(id, writer, version)),
      id,
      version,
    );
  }

  async patchOverlay(id: string, patch: OverlayPatch, opts?: ScopeOpts): Promise<LifecycleOverlay> {
    checkName("The app id", id);
    const changes = parseOverlayPatch(id, patch);
    const scope = parseOpts(WRITE_OPTS, opts);
    return unlessRefused(
      await this.#change(id, scope, (writer) => this.#writer.patchOverlay(id, writer, changes)),
      id,
    );
  }

  async remove(id: string, opts: RemoveOpts, ...extra: []): Promise<number> {
    refuseExtra(extra.at(0));
    checkName("The app id", id);
    const { version, ...scope } = parseOpts(REMOVE_OPTS, opts);
    return unlessRefused(
      await this.#change(id, scope, (writer) => this.#writer.remove(id, writer, version)),
      id,
      version,
    );
  }

  #change<T>(id: string, scope: ScopeOpts, write: (writer: string) => Promise<T>): Promise<T> {
    return this.#keepOpenFor(async () => {
      // Only an app that may be seen shows as damaged, and it must stay removable.
      if (scope.policy)
        await requireVisible(this, id, scope).catch(
          (error) => error instanceof DamagedApp || Promise.reject(error),
        );
      return write(writerKey(scope));
    });
  }

  stats(): StoreStats {
    return { hits: this.#hits, misses: this.#misses, ...this.#backend.stats() };
  }

  /** Ends watchers, and fails calls that wait for Redis. Afterwards nothing keeps the process alive. */
  async close(): Promise<void> {
    this.#backend.close();
  }
}

/** The app as it is now. To a write, as to a read, one that the policy hides is unknown. */
export async function requireVisible(store: Pick<DataStore, "getLatest">, id: string, scope: ScopeOpts) {
  const app = await store.getLatest(id, { ...readOptsIn(scope), fresh: true });
  if (!app) throw refused("unknown_app", id);
  return app;
}
