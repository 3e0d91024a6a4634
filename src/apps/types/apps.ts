// Apps as reads give them, and what reads take.
import type { AppDescription, Classification, Maturity, Visibility } from "../../loader/types.ts";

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
  /** The version that the source declares, where `refresh` or `deploy` stored it under another. */
  sourceVersion?: string;
  /** A hex sha-256 for each icon that is stored with it. */
  iconDigests?: { light?: string; dark?: string };
  /** In lists of versions alone. No range picks it. */
  withdrawn?: true;
  /** Reserved by the RFC: kept, never interpreted. */
  signature?: unknown;
  attestations?: unknown;
}

/** What a list of an app's versions shows. */
export type VersionSummary = Pick<
  AppVersion,
  "id" | "version" | "digest" | "sourceRef" | "registeredAt" | "withdrawn"
>;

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
  /** Its pack no longer lists it. It is left out of pages and counts, and still answers to its id. */
  retired?: true;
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

/** Who makes a write, and why. The history shows both. */
export interface Attribution {
  by?: string;
  note?: string;
}

export interface WriteOpts extends ScopeOpts, Attribution {}

export interface RemoveOpts extends WriteOpts {
  version?: string;
  allVersions?: boolean;
}

export interface WatchOpts extends ScopeOpts {
  signal?: AbortSignal;
}

export type ChangeType = "registered" | "latest" | "overlay" | "removed" | "retired" | "withdrawn";

/** `reset` stands for any number of changes that the watcher missed: read again what you rely on. */
export type ChangeEvent = { type: ChangeType; id: string } | { type: "reset"; id?: undefined };
