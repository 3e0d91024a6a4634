import type { StoredCode } from "../../loader/types.ts";
import type { Refusal } from "../model/errors.ts";
import type { OverlayChanges } from "../model/lifecycle.ts";
import type { Row } from "../model/row.ts";
import type { Viewer } from "../model/viewer.ts";
import type { Query } from "../query/query.ts";
import type { Tally } from "../query/tally.ts";
import type { AppVersion, LifecycleOverlay, StoreStats, VersionRef } from "../types.ts";
import type { ChangeFeed } from "./change-feed.ts";
import type { LocalCatalog } from "./local-catalog.ts";

/** Where rows and bodies come from. Scope, filters and cursors are applied above it, in one way for all. */
export interface RowSource {
  /** Rises whenever the source has seen a change. */
  readonly revision: number;
  /** The local catalog, if there is one and a read may use it right now. */
  warm(): LocalCatalog | undefined;
  /** Resolves when the methods below give state that is within the staleness bound, or current if `fresh`. */
  catchUp(fresh: boolean): Promise<void>;
  /** `forBody` says that the latest body is wanted next, and may come along as `app`. */
  row(id: string, forBody: boolean): Promise<Row | undefined>;
  /** The rows of a page, and the first of the next. */
  select(query: Query): Promise<Row[]>;
  count(query: Query): Promise<Tally>;
  /** The app's row with its `versions`, which need hold no more than `only`, if that is given. */
  rowWithVersions(id: string, viewer: Viewer, only?: string): Promise<Row | undefined>;
  /** `undefined` for a version that has been removed. */
  bodies(refs: readonly VersionRef[]): Promise<(AppVersion | undefined)[]>;
  code(ref: VersionRef): Promise<StoredCode | undefined>;
  stats(): Omit<StoreStats, "hits" | "misses">;
  /** Starts feeding changes, and gives the time on the store's clock that this call stands for. */
  follow(): { feed: ChangeFeed; sinceUs: Promise<number> };
  close(): void;
}

export interface NewVersion {
  version: AppVersion;
  code: StoredCode | undefined;
  scope: string;
  promote: boolean;
  mustExist: boolean;
}

/** The atomic steps. Arguments are already checked; `caller` and `scope` are scope keys. */
export interface RowWriter {
  /** `existing` is the stored version, when it has the same digest and nothing was written. */
  put(input: NewVersion): Promise<Refusal | { latestAdvanced: boolean; existing?: AppVersion }>;
  setLatest(id: string, caller: string, version: string): Promise<Refusal | undefined>;
  patchOverlay(id: string, caller: string, changes: OverlayChanges): Promise<Refusal | LifecycleOverlay>;
  /** Without a version, removes them all. */
  remove(id: string, caller: string, version: string | undefined): Promise<Refusal | number>;
}
