import type { Pack } from "../../loader/pack.ts";
import type { AppManifest, Icon, LoadedApp, Maturity, Visibility } from "../../loader/types.ts";
import type {
  AppVersion,
  Attribution,
  ChangeEvent,
  LifecycleOverlay,
  ListQuery,
  Origin,
  OverlayPatch,
  OwnerScope,
  Page,
  ReadOpts,
  ReadPolicy,
  RegisteredApp,
  RemoveOpts,
  ScopeOpts,
  SummaryPage,
  SummaryQuery,
  VersionSummary,
  WatchOpts,
  WriteOpts,
} from "./apps.ts";
import type {
  DeployOpts,
  EntryOutcome,
  ExportOpts,
  ExportResult,
  HistoryItem,
  HistoryQuery,
  ImportFileOpts,
  PageQuery,
  Plan,
  PlanOpts,
  Release,
} from "./releases.ts";
import type { IconOpts, PutVersionResult } from "./store.ts";

export interface RegisterOpts extends Attribution {
  owner?: OwnerScope;
  /** A global app that it hides is `forbidden`. */
  policy?: ReadPolicy;
  origin?: Origin | Origin["kind"];
  /** `false` stores the version without moving `latest`. */
  promote?: boolean;
  /** Stops the work, and rejects with the signal's reason. What is stored by then stays. */
  signal?: AbortSignal;
}

export interface RegisterResult extends PutVersionResult {
  /** The description was already stored, with other code. The stored code stays; `deploy` replaces it. */
  codeChanged: boolean;
  /** What the app's author should mend. Absent if there is nothing. */
  warnings?: string[];
}

export interface RefreshOpts extends WriteOpts {
  versionBump?: "patch" | "minor" | "major";
  signal?: AbortSignal;
}

export interface RefreshResult extends RegisterResult {
  bumped: boolean;
  /** The version that the source declares. */
  sourceVersion: string;
}

export interface LoadOpts extends ReadOpts {
  /** Exact or an npm range. Default: latest. */
  version?: string;
  /** Fail with `digest_mismatch` unless the version has these. */
  digest?: string;
  codeDigest?: string;
}

export type PackEntryResult = EntryOutcome<RegisterResult>;

export interface PackResult {
  pack: Pack;
  /** In file order. */
  results: PackEntryResult[];
  /** Entries that succeeded, those that changed nothing included. */
  registered: number;
  /** Entries that failed, optional ones included. */
  failed: number;
}

export interface PackOpts extends RegisterOpts {
  /** Only the entries with exactly these paths. */
  paths?: readonly string[];
  /** Called as each entry finishes. If it throws, the remaining entries are not stored. */
  onProgress?(progress: { done: number; total: number; entry: PackEntryResult }): void;
}

export interface LoadCacheStats {
  /** Loads that found their version in memory, and loads that did not. */
  hits: number;
  misses: number;
  /** An estimate of what the cache holds. */
  bytes: number;
  versions: number;
}

export type PreviewOpts = Pick<RegisterOpts, "owner" | "policy" | "signal">;

export interface PreviewedApp {
  id: string;
  version: string;
  displayName: string;
  description: string;
  /** Whether the owner sees an app of this id, in any version. */
  alreadyRegistered: boolean;
  warnings?: string[];
}

export type Preview = { app: PreviewedApp } | { pack: Pack; entries: EntryOutcome<PreviewedApp>[] };

export interface RegistryHooks {
  /** Gives the folder for a source reference. */
  resolveSource?(ref: string): Promise<string>;
  loadAppFn?(dir: string): Promise<LoadedApp>;
  /** Gives the manifest to digest and store. */
  transformManifest?(input: {
    loadedApp: LoadedApp & { dir: string };
    manifest: AppManifest;
  }): Promise<AppManifest>;
  /** The clock for a version's `registeredAt`. */
  now?(): Date;
}

/** A host's catalog of versioned apps. Without `opts`, a call concerns global apps only. */
export interface Registry {
  /** What `deploy` would do. It writes nothing. */
  plan(ref: string, opts?: PlanOpts): Promise<Plan>;
  /** Makes `load` give exactly what a pack or an app's source holds, on every replica at one instant. */
  deploy(ref: string, opts?: DeployOpts): Promise<Release>;
  /** A new release that undoes that one; by default, the caller's newest. */
  rollback(releaseId?: number, opts?: WriteOpts): Promise<Release>;
  /** Newest first. */
  releases(query?: PageQuery, opts?: ScopeOpts): Promise<Page<Release>>;
  /** Every write to the apps that the caller may change, newest first. */
  history(query?: HistoryQuery, opts?: ScopeOpts): Promise<Page<HistoryItem>>;
  /** Writes the apps that the caller may change to one file, as of one moment. */
  export(file: string, opts?: ExportOpts): Promise<ExportResult>;
  /** Takes in an exported file as a release. */
  import(file: string, opts?: ImportFileOpts): Promise<Release>;

  /** What a source holds, for someone who is to choose from it. It writes nothing. */
  preview(ref: string, opts?: PreviewOpts): Promise<Preview>;
  /** Stores the app at a source reference. Registering the same description again changes nothing. */
  register(ref: string, opts?: RegisterOpts): Promise<RegisterResult>;
  /** Registers each app that a `w6w-pack.json` lists. One failure does not stop the rest. */
  registerPack(ref: string, opts?: PackOpts): Promise<PackResult>;
  /** `registerPack` if the source holds a `w6w-pack.json`, else `register`. The source is fetched once. */
  install(ref: string, opts?: PackOpts): Promise<RegisterResult | PackResult>;
  /** Reads the latest version's source again, and stores a change under a bumped version if need be. */
  refresh(id: string, opts?: RefreshOpts): Promise<RefreshResult>;
  unregister(id: string, opts: RemoveOpts): Promise<{ removed: number }>;
  /** Rolls back or promotes. */
  setLatest(id: string, version: string, opts?: WriteOpts): Promise<void>;
  /** Takes a version out of range picks, or puts it back. */
  setWithdrawn(id: string, version: string, withdrawn: boolean, opts?: WriteOpts): Promise<void>;
  /** Removes a tenant's apps and its users', or one user's, with their releases and history. */
  removeOwner(owner: OwnerScope, opts?: WriteOpts): Promise<{ removed: number }>;
  setMaturity(id: string, maturity: Maturity | null, opts?: WriteOpts): Promise<LifecycleOverlay>;
  setVisibility(id: string, visibility: Visibility | null, opts?: WriteOpts): Promise<LifecycleOverlay>;
  setSuccessor(id: string, successor: string | null, opts?: WriteOpts): Promise<LifecycleOverlay>;
  /** Sets or clears several of those three in one write. */
  setLifecycle(id: string, patch: OverlayPatch, opts?: WriteOpts): Promise<LifecycleOverlay>;

  /** `undefined` when the app is unknown or out of scope. */
  get(id: string, opts?: ReadOpts): Promise<RegisteredApp | undefined>;
  /** `get` with no wait. `undefined` means: ask `get`. */
  peek(id: string, opts?: ReadOpts): RegisteredApp | undefined;
  /** `undefined` also for a version that has no such icon. */
  getIcon(id: string, opts?: IconOpts): Promise<Icon | undefined>;
  getVersion(id: string, version: string, opts?: ReadOpts): Promise<AppVersion | undefined>;
  /** Highest SemVer first. */
  listVersions(id: string, opts?: ReadOpts): Promise<AppVersion[]>;
  /** As `listVersions`, without bodies. */
  listVersionSummaries(id: string, opts?: ReadOpts): Promise<VersionSummary[]>;
  /** `latest` if it is in the npm range, else the highest version that is. */
  resolve(id: string, range: string, opts?: ReadOpts): Promise<AppVersion | undefined>;
  list(query?: ListQuery, opts?: ReadOpts): Promise<Page<RegisteredApp>>;
  /** As `list`, without bodies. */
  listSummaries(query?: SummaryQuery, opts?: ReadOpts): Promise<SummaryPage>;
  /** The runnable app exactly as it was registered. The result is shared and immutable. */
  load(id: string, opts?: LoadOpts): Promise<LoadedApp>;
  /** `load` with no wait. `undefined` means: ask `load`. */
  peekLoaded(id: string, opts?: LoadOpts): LoadedApp | undefined;
  loadCacheStats(): LoadCacheStats;
  /** Changes in scope from this call on, from any replica, in order. */
  watch(opts?: WatchOpts): AsyncIterableIterator<ChangeEvent>;
  /** True for global apps alone. */
  mayUseHostCapabilities(app: { owner: OwnerScope }): boolean;
}
