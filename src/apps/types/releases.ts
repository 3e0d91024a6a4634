import type { Attribution, LifecycleOverlay, OwnerScope, ReadPolicy, ScopeOpts, WriteOpts } from "./apps.ts";

export type RiskKind =
  | "action-removed"
  | "trigger-removed"
  | "auth-removed"
  | "param-removed"
  | "param-retyped"
  | "param-required"
  | "host-added";

/** What may break a running workflow, or widen what an app can reach. */
export interface Risk {
  kind: RiskKind;
  message: string;
}

export interface ReleaseChange {
  id: string;
  type: "added" | "updated" | "retired";
  /** The latest version before and after. */
  from?: string;
  to?: string;
  risks: Risk[];
}

export interface FailedEntry {
  path: string;
  ok: false;
  error: { code: string; message: string };
  optional?: boolean;
}

/** How one entry of a pack fared. */
export type EntryOutcome<Result> = { path: string; ok: true; result: Result } | FailedEntry;

interface Difference {
  changes: ReleaseChange[];
  /** How many apps of the source stay as they are. */
  unchanged: number;
  failed: FailedEntry[];
  /** What the authors of the source's apps should mend. Absent if there is nothing, and in a list of releases. */
  warnings?: { id: string; message: string }[];
}

export interface Plan extends Difference {
  /** Covers the source's content and the state of the apps concerned. Give it to `deploy` as `expect`. */
  digest: string;
}

export interface Release extends Difference, Attribution {
  /** Absent if nothing changed. */
  id?: number;
  at: string;
  /** A source reference, `rollback:<release id>` or `import:<file name>`. */
  source: string;
  /** In a list of releases, for one that is a tenant's or a user's. */
  owner?: OwnerScope;
  /** There, for one that concerns several owners. */
  unscoped?: true;
}

/** The pack that last deployed an app, by its name, and the app's entry in it. */
export interface Adoption {
  pack: string;
  path: string;
}

export interface PlanOpts {
  owner?: OwnerScope;
  /** A global app that it hides is `forbidden`, and is never retired. */
  policy?: ReadPolicy;
  /** Only the entries with exactly these paths. Nothing is retired. */
  paths?: readonly string[];
  /** Called as each entry of a pack has been read. */
  onProgress?(progress: {
    done: number;
    total: number;
    entry: EntryOutcome<{ id: string; version: string }>;
  }): void;
  signal?: AbortSignal;
}

export interface DeployOpts extends PlanOpts, Attribution {
  /** A plan's `digest`. If the source or the apps have moved since, nothing is written. */
  expect?: string;
  /** Asked about a plan with changes, before anything is written. Unless it gives `true`, the deploy is `declined`. If another write then changes the plan, it is asked again. */
  confirm?(plan: Plan): boolean | Promise<boolean>;
}

export interface PageQuery {
  /** Default 50, clamped to 1…200. */
  limit?: number;
  cursor?: string;
}

export interface HistoryQuery extends PageQuery {
  id?: string;
}

export type HistoryType =
  | ReleaseChange["type"]
  | "registered"
  | "latest"
  | "overlay"
  | "removed"
  | "withdrawn"
  | "restored"
  | "owner-removed";

export interface HistoryItem extends Attribution {
  at: string;
  type: HistoryType;
  /** Absent for `owner-removed`, which names nobody. */
  id?: string;
  from?: string;
  to?: string;
  /** For `overlay`: what it became. */
  overlay?: LifecycleOverlay;
  release?: number;
}

export interface ExportOpts extends ScopeOpts {
  signal?: AbortSignal;
}

export interface ExportResult {
  apps: number;
  versions: number;
}

export interface ImportFileOpts extends WriteOpts {
  /** Gives the changes, and writes nothing. */
  dryRun?: boolean;
  signal?: AbortSignal;
}
