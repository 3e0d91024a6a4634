import type { Pack } from "../loader/pack.ts";
import type {
  AppDescription,
  AppManifest,
  Classification,
  LoadedApp,
  Maturity,
  StoredCode,
  Visibility,
} from "../loader/types.ts";

/** Neither field: global. `tenant` alone: that tenant's. Both: one user's. `""` counts as absent. */
export interface OwnerScope {
  tenant?: string;
  subject?: string;
}

export type Origin = { kind: "local" } | { kind: "federated"; upstream: string };

export interface AppVersion extends AppDescription {
  id: string;
  version: string;
  /** Hex sha-256 of the canonical `{ manifest, actions, auth }`. */
  digest: string;
  sourceRef: string;
  origin: Origin;
  registeredAt: string;
  /** Tells other code behind the same description: `files:` or `bundle:`, and a hex sha-256. */
  codeDigest?: string;
  /** The version that the source declares, where `refresh` stored it under a bumped one. */
  sourceVersion?: string;
  /** Reserved by the RFC: kept, never interpreted. */
  signature?: unknown;
  attestations?: unknown;
}

/** What a list of an app's versions shows. */
export type VersionSummary = Pick<AppVersion, "id" | "version" | "digest" | "sourceRef" | "registeredAt">;

/** The host's policy, laid over the publisher's classification. */
export type LifecycleOverlay = Classification;

/** A key given as `null` or `undefined` clears that field; an absent key leaves it. */
export type OverlayPatch = { [Field in keyof LifecycleOverlay]?: LifecycleOverlay[Field] | null };

export interface EffectiveClassification {
  maturity: Maturity;
  visibility: Visibility;
  successor?: string;
}

interface AppState {
  id: string;
  /** `{}` for a global app. */
  owner: OwnerScope;
  versionCount: number;
  overlay: LifecycleOverlay;
  effective: EffectiveClassification;
  registeredAt: string;
  updatedAt: string;
}

export interface RegisteredApp extends AppState {
  latest: AppVersion;
}

/** What a catalog page shows. The descriptive fields are those of the latest version. */
export interface AppSummary extends AppState {
  version: string;
  name: string;
  displayName: string;
  description: string;
  categories: readonly string[];
  /** The ids of the declared interfaces. */
  interfaces: readonly string[];
}

export type AppSort = "name" | "-name" | "recent" | "-recent";

export interface ListQuery {
  /** A literal substring of the id, name or display name, ignoring case and accents. */
  q?: string;
  category?: string;
  interface?: string;
  maturity?: Maturity;
  /** Default: public and unlisted. */
  visibility?: readonly Visibility[];
  /** Exactly these apps, in one page, in order of first mention. `limit`, `cursor` and `sort` are ignored. */
  ids?: readonly string[];
  sort?: AppSort;
  /** Default 50, clamped to 1…200. */
  limit?: number;
  cursor?: string;
}

export interface SummaryQuery extends ListQuery {
  /** Also count the whole match. */
  counts?: boolean;
}

export interface Page<T> {
  items: T[];
  nextCursor?: string;
}

export interface SummaryPage extends Page<AppSummary> {
  total?: number;
  /** Category name → matching apps. */
  categories?: Record<string, number>;
}

/** Whose apps a call concerns. With neither `caller` nor `unscoped`, global apps only. */
export interface ScopeOpts {
  caller?: OwnerScope;
  unscoped?: boolean;
  policy?: ReadPolicy;
}

/** The host's entitlement filter. It hides global apps only, from reads, watchers and writes alike. */
export interface ReadPolicy {
  blocked?: readonly string[];
  allowOnly?: readonly string[];
}

export interface ReadOpts extends ScopeOpts {
  /** See every write that resolved before this call, at the cost of a round trip. */
  fresh?: boolean;
}

export interface RemoveOpts extends ScopeOpts {
  version?: string;
  allVersions?: boolean;
}

export interface WatchOpts extends ScopeOpts {
  signal?: AbortSignal;
}

export type ChangeType = "registered" | "latest" | "overlay" | "removed";

/** `reset` stands for any number of changes that the watcher missed: read again what you rely on. */
export type ChangeEvent = { type: ChangeType; id: string } | { type: "reset"; id?: undefined };

export interface PutVersionInput {
  version: AppVersion;
  /** Default true. A first version is always latest. */
  promoteToLatestIfHigher?: boolean;
  owner?: OwnerScope;
  /** Fail with `unknown_app` unless this owner has the id, so that a refresh cannot undo a removal. */
  onlyIfRegistered?: boolean;
  /** Stored and removed with the version, by stores that implement `locate` and `getCode`. */
  code?: StoredCode;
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
}

export interface DataStore {
  putVersion(input: PutVersionInput): Promise<PutVersionResult>;
  setLatest(id: string, version: string, opts?: ScopeOpts): Promise<void>;
  getLatest(id: string, opts?: ReadOpts): Promise<RegisteredApp | undefined>;
  getVersion(id: string, version: string, opts?: ReadOpts): Promise<AppVersion | undefined>;
  listLatest(query?: ListQuery, opts?: ReadOpts): Promise<Page<RegisteredApp>>;
  /** Highest SemVer first. */
  listVersions(id: string, opts?: ReadOpts): Promise<AppVersion[]>;
  /** Gives the number of versions removed. */
  remove(id: string, opts: RemoveOpts): Promise<number>;
  patchOverlay(id: string, patch: OverlayPatch, opts?: ScopeOpts): Promise<LifecycleOverlay>;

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
  getCode?(ref: VersionRef): Promise<{ version: AppVersion; code?: StoredCode } | undefined>;
}

export interface RegisterOpts {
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
  /** The description was already stored, with other code. The stored code stays; `refresh` replaces it. */
  codeChanged: boolean;
  /** What the app's author should mend. Absent if there is nothing. */
  warnings?: string[];
}

export interface RefreshOpts extends ScopeOpts {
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
}

export type PackEntryResult =
  | { path: string; ok: true; result: RegisterResult }
  | { path: string; ok: false; error: { code: string; message: string }; optional?: boolean };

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
  setLatest(id: string, version: string, opts?: ScopeOpts): Promise<void>;
  setMaturity(id: string, maturity: Maturity | null, opts?: ScopeOpts): Promise<LifecycleOverlay>;
  setVisibility(id: string, visibility: Visibility | null, opts?: ScopeOpts): Promise<LifecycleOverlay>;
  setSuccessor(id: string, successor: string | null, opts?: ScopeOpts): Promise<LifecycleOverlay>;
  /** Sets or clears several of those three in one write. */
  setLifecycle(id: string, patch: OverlayPatch, opts?: ScopeOpts): Promise<LifecycleOverlay>;

  /** `undefined` when the app is unknown or out of scope. */
  get(id: string, opts?: ReadOpts): Promise<RegisteredApp | undefined>;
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
  /** Changes in scope from this call on, from any replica, in order. */
  watch(opts?: WatchOpts): AsyncIterableIterator<ChangeEvent>;
  /** True for global apps alone. */
  mayUseHostCapabilities(app: { owner: OwnerScope }): boolean;
}
