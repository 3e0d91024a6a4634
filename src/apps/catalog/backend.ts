import type { StoredCode } from "../../loader/types.ts";
import type { Refusal } from "../model/errors.ts";
import type { OverlayChanges } from "../model/lifecycle.ts";
import type { Row } from "../model/row.ts";
import type { Viewer } from "../model/viewer.ts";
import type { AppVersion, ChangeEvent, LifecycleOverlay, VersionRef, VersionSummary } from "../types.ts";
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
  watch(viewer: Viewer, signal: AbortSignal | undefined): AsyncIterableIterator<ChangeEvent>;
  stats(): Omit<StoreStats, "hits" | "misses">;
  close(): void;
}

export interface NewVersion {
  version: AppVersion;
  code: StoredCode | undefined;
  scope: string;
  promote: boolean;
  mustExist: boolean;
}

/** The atomic steps. Arguments are already checked; `writer` and `scope` are scope keys. */
export interface AppWriter {
  /** `existing` is the stored version, when it has the same digest and nothing was written. */
  put(input: NewVersion): Promise<Refusal | { latestAdvanced: boolean; existing?: AppVersion }>;
  setLatest(id: string, writer: string, version: string): Promise<Refusal | undefined>;
  patchOverlay(id: string, writer: string, changes: OverlayChanges): Promise<Refusal | LifecycleOverlay>;
  /** Without a version, removes them all. */
  remove(id: string, writer: string, version: string | undefined): Promise<Refusal | number>;
}
