// The contract of a store. docs/datastore.md has its rules.
import type { AppIcons, Icon, StoredCode } from "../../loader/types.ts";
import type {
  AppVersion,
  Attribution,
  ChangeEvent,
  LifecycleOverlay,
  ListQuery,
  OverlayPatch,
  OwnerScope,
  Page,
  ReadOpts,
  RegisteredApp,
  RemoveOpts,
  ScopeOpts,
  SummaryPage,
  SummaryQuery,
  VersionSummary,
  WatchOpts,
  WriteOpts,
} from "./apps.ts";
import type { Adoption, HistoryItem, HistoryQuery, PageQuery, Release, ReleaseChange } from "./releases.ts";

/** A version with all that is stored and removed with it. */
export interface VersionContent {
  version: AppVersion;
  /** For stores that implement `locate` and `getCode`. */
  code?: StoredCode;
  /** For stores that implement `getIcon`. They match `version.iconDigests`. */
  icons?: AppIcons;
}

export interface PutVersionInput extends VersionContent, Attribution {
  /** Default true. A first version is always latest. */
  promoteToLatestIfHigher?: boolean;
  owner?: OwnerScope;
  /** Fail with `unknown_app` unless this owner has the id, so that a refresh cannot undo a removal. */
  onlyIfRegistered?: boolean;
}

export interface PutVersionResult {
  /** The stored version: the earlier one, when `registered` is false. */
  version: AppVersion;
  registered: boolean;
  latestAdvanced: boolean;
}

/** One stored version. `writeId` names the write that stored it, so it never stands for other content. */
export interface VersionRef {
  id: string;
  version: string;
  writeId: string;
  withdrawn?: true;
  /** Of its app. */
  retired?: true;
}

export interface IconOpts extends ReadOpts {
  /** Exact or an npm range. Default: latest. */
  version?: string;
  /** The icon for a dark background, which not every app has. */
  dark?: boolean;
}

/** All that a release needs to know of an app, beside its content. */
export interface Standing {
  id: string;
  owner: OwnerScope;
  /** Another after each write to the app. */
  stamp: string;
  latest: string;
  /** As `listVersions` orders them. */
  versions: VersionRef[];
  overlay: LifecycleOverlay;
  retired: boolean;
  adoption?: Adoption;
}

/** The apps with these ids, whoever owns them, and those that a call with `scope` may change. */
export interface StandingsQuery {
  ids?: readonly string[];
  scope?: ScopeOpts;
  /** Of those in `scope`, only the apps that this pack has adopted. */
  pack?: string;
}

/** What a release makes of one app. */
export interface ReleaseStep extends Pick<Standing, "id" | "owner" | "latest" | "retired" | "adoption"> {
  /** As the history is to tell it. Absent if only the adoption changes, which neither it nor a watcher hears of. */
  type?: ReleaseChange["type"];
  /** By version, whether it is to be withdrawn. */
  withdrawn?: Readonly<Record<string, boolean>>;
  overlay?: LifecycleOverlay;
}

export interface ReleaseDraft extends Attribution {
  /** Whose release it is. An unscoped one shows only to unscoped calls. */
  scope: ScopeOpts;
  /** The id that the scope's newest release must have, if it has any. */
  after: number | undefined;
  /** The stamp that each app must have, or `undefined` if it must be unknown. It covers every step. */
  stamps: ReadonlyMap<string, string | undefined>;
  steps: readonly ReleaseStep[];
  /** The versions that the steps add, in the order in which they count as stored. */
  contents: Iterable<VersionContent> | AsyncIterable<VersionContent>;
  /** Plain JSON, for `listReleases`. Without it no release is numbered. */
  record?: ReleaseRecord;
}

export interface ReleaseRecord extends Omit<Release, "id" | "at"> {
  /** What a rollback needs. Only the registry reads it. */
  undo: unknown;
}

export interface StoredRelease {
  id: number;
  at: string;
  /** The draft's. */
  scope: ScopeOpts;
  record: ReleaseRecord;
}

export interface ReleaseQuery extends PageQuery {
  /** Only this release. */
  id?: number;
  /** For an unscoped call, only the releases that are unscoped themselves. */
  own?: boolean;
}

export interface DataStore {
  putVersion(input: PutVersionInput): Promise<PutVersionResult>;
  setLatest(id: string, version: string, opts?: WriteOpts): Promise<void>;
  getLatest(id: string, opts?: ReadOpts): Promise<RegisteredApp | undefined>;
  getVersion(id: string, version: string, opts?: ReadOpts): Promise<AppVersion | undefined>;
  listLatest(query?: ListQuery, opts?: ReadOpts): Promise<Page<RegisteredApp>>;
  /** Highest SemVer first. */
  listVersions(id: string, opts?: ReadOpts): Promise<AppVersion[]>;
  /** Gives the number of versions removed. */
  remove(id: string, opts: RemoveOpts): Promise<number>;
  patchOverlay(id: string, patch: OverlayPatch, opts?: WriteOpts): Promise<LifecycleOverlay>;

  // Optional capabilities. The registry does without each, as docs/datastore.md describes.

  /** Declares that the store keeps `owner` and applies `opts` (scope and policy) to every operation. */
  readonly supportsOwners?: boolean;
  listSummaries?(query?: SummaryQuery, opts?: ReadOpts): Promise<SummaryPage>;
  listVersionSummaries?(id: string, opts?: ReadOpts): Promise<VersionSummary[]>;
  watch?(opts?: WatchOpts): AsyncIterableIterator<ChangeEvent>;
  resolve?(id: string, range: string, opts?: ReadOpts): Promise<AppVersion | undefined>;
  /**
   * The version that `wanted` (exact, a range, or `undefined` for latest) selects. Fails with
   * `unknown_app` or `unknown_version`. It is on the path of every `load`, so it may answer synchronously.
   */
  locate?(id: string, wanted: string | undefined, opts?: ReadOpts): VersionRef | Promise<VersionRef>;
  /** A located version with its code, if it has any; `undefined` once it has been removed. */
  getCode?(ref: VersionRef): Promise<Omit<VersionContent, "icons"> | undefined>;
  getIcon?(id: string, opts?: IconOpts): Promise<Icon | undefined>;
  setWithdrawn?(id: string, version: string, withdrawn: boolean, opts?: WriteOpts): Promise<void>;
  /** Newest first. */
  history?(query?: HistoryQuery, opts?: ScopeOpts): Promise<Page<HistoryItem>>;
  /** Gives the number of apps removed. */
  removeOwner?(owner: OwnerScope, opts?: WriteOpts): Promise<number>;

  // Releases take these three, and `locate` and `getCode`.

  /** As of one moment, after every write that has resolved. */
  readStandings?(query: StandingsQuery): Promise<Standing[]>;
  /** All or nothing. Gives `undefined`, and writes nothing, unless `after` and `stamps` hold. */
  commitRelease?(draft: ReleaseDraft): Promise<{ id?: number; at: string } | undefined>;
  /** Newest first. */
  listReleases?(query?: ReleaseQuery, opts?: ScopeOpts): Promise<Page<StoredRelease>>;
}
