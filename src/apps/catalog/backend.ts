import type { Icon, StoredCode } from "../../loader/types.ts";
import type { Refusal } from "../model/errors.ts";
import type { OverlayChanges } from "../model/lifecycle.ts";
import type { Row } from "../model/row.ts";
import type { Selection } from "../model/standing.ts";
import type { Viewer } from "../model/viewer.ts";
import type {
  AppVersion,
  Attribution,
  ChangeEvent,
  HistoryItem,
  LifecycleOverlay,
  ReleaseDraft,
  ReleaseRecord,
  Standing,
  VersionContent,
  VersionRef,
  VersionSummary,
} from "../types.ts";
import type { LocalCatalog } from "./local.ts";
import type { Found, RowFinder } from "./tier.ts";

export interface StoreStats {
  /** Reads answered from memory, and reads that waited for Redis. */
  hits: number;
  misses: number;
  /** Estimated memory of the cached bodies. */
  cacheBytes: number;
  /** Apps in the local index. */
  apps: number;
  /** The last change that this store has applied or seen. */
  revision: number;
  /** Time since the last sync that reached the head was sent; 0 where there is no mirror. */
  leaseAgeMs: number;
  /** Times that the mirror was built again after the first. */
  rebuilds: number;
}

/** Where a catalog is read from. Scope, filters and cursors are applied above it, in one way for all. */
export interface Backend {
  /** The local catalog, if there is one and a read may use it right now. */
  warm(): LocalCatalog | undefined;
  /** Gives rows that are within the staleness bound, or current if `fresh`, for a read that has begun. */
  catchUp(fresh: boolean): Promise<RowFinder>;
  /** The app's row with all its versions, or with at least `only`. */
  findVersions(id: string, only?: string): Promise<Found>;
  /** By write id, without the bodies. A backend that has all bodies at hand needs none. */
  versionSummaries?(row: Row, refs: readonly VersionRef[]): Promise<ReadonlyMap<string, VersionSummary>>;
  /** Tells the host of damage that a read has met. */
  report?(damage: Error): void;
  /** `undefined` for a version that has been removed, or is damaged. */
  bodies(refs: readonly VersionRef[]): Promise<(AppVersion | undefined)[]>;
  code(ref: VersionRef): Promise<StoredCode | undefined>;
  /** `undefined` for one that has been removed, or is damaged. */
  icon(digest: string): Promise<Icon | undefined>;
  /** Of the last release that a reply has shown. */
  releasedAtUs?(): number;
  watch(viewer: Viewer, signal: AbortSignal | undefined): AsyncIterableIterator<ChangeEvent>;
  stats(): Omit<StoreStats, "hits" | "misses">;
  close(): void;
}

/** Who makes a write. `scope` is a scope key: the owner's for a new version, and otherwise the caller's. */
export interface Author extends Attribution {
  scope: string;
}

export interface NewVersion extends VersionContent {
  promote: boolean;
  mustExist: boolean;
}

/** The atomic steps. Arguments are already checked. */
export interface AppWriter {
  /** `existing` is the stored version, when it has the same digest and nothing was written. */
  put(
    input: NewVersion,
    author: Author,
  ): Promise<Refusal | { latestAdvanced: boolean; existing?: AppVersion }>;
  setLatest(id: string, author: Author, version: string): Promise<Refusal | undefined>;
  setWithdrawn(
    id: string,
    author: Author,
    version: string,
    withdrawn: boolean,
  ): Promise<Refusal | "is_latest" | undefined>;
  patchOverlay(id: string, author: Author, changes: OverlayChanges): Promise<Refusal | LifecycleOverlay>;
  /** Without a version, removes them all. */
  remove(id: string, author: Author, version: string | undefined): Promise<Refusal | number>;
}

/** Something that is kept in order. Its number is higher than that of all before it. */
export interface Numbered<Value> {
  number: number;
  scope: string;
  value: Value;
}

/** The items of one scope, or of all, whose numbers are below `before`. */
export interface LedgerRange {
  scope: string | undefined;
  before: number;
  limit: number;
}

/** Releases and the history. Arguments are already checked, and a `scope` is a scope key. */
export interface Ledger {
  standings(selection: Selection): Promise<Standing[]>;
  commit(draft: ReleaseDraft, author: Author): Promise<{ id?: number; atUs: number } | undefined>;
  /** Newest first. It may give fewer than the limit, but one at least if there is any. */
  releases(range: LedgerRange): Promise<Numbered<{ atUs: number; record: ReleaseRecord }>[]>;
  /** Newest first, numbered by their times. With `id`, those of that app in any scope. A damaged one has no value. */
  history(range: LedgerRange, id: string | undefined): Promise<Numbered<HistoryItem | undefined>[]>;
  /** Some of the apps of an owner or its users. */
  appsUnder(owner: string): Promise<{ id: string; scope: string }[]>;
  /** Drops the releases and history of an owner and its users, and records that it did. */
  forget(owner: string, author: Author): Promise<void>;
}
