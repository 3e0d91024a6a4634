import type { Attribution } from "../../apps/types/apps.ts";

export type { Attribution };

export interface EntryId {
  ns: string;
  name: string;
}

/** Deep-frozen, and shared between readers. `data` is `undefined` when it was written without any. */
export interface Entry {
  readonly id: string;
  readonly kind: string;
  readonly meta: Readonly<Record<string, unknown>>;
  readonly data: unknown;
}

export interface EntryInput {
  id: string | EntryId;
  kind: string;
  meta?: Readonly<Record<string, unknown>>;
  data?: unknown;
  /** Marks an `ns.dependency` as a root. Read it back through `state()`. */
  dependency_root?: boolean;
}

export type DeleteTarget = string | EntryId | { id: string } | readonly DeleteTarget[];

export interface Operation {
  kind: "entry.create" | "entry.update" | "entry.delete";
  entry: Entry;
}

type TextKey = ".kind" | ".ns" | ".name" | ".id" | `${"~" | "*" | "^" | "$"}meta.${string}`;

/** Keys such as `.kind`, `meta.type` or `~meta.path`. */
export type Filter = { readonly [Key in TextKey]?: string | undefined } & {
  readonly [key: `meta.${string}`]: unknown;
};

/** A filter, or an object whose keys are not known until run time. */
export type AnyFilter = Filter | Readonly<Record<string, unknown>>;

/** `find` ignores any other key, which would match everything, so one that is known here does not compile. */
export type CheckedFilter<Given> = Given & {
  [Key in keyof Given]: Key extends keyof Filter ? Filter[Key] : string extends Key ? unknown : never;
};

export interface ApplyOptions extends Attribution {
  /** Apply only if the head is still the snapshot's version, whatever was read. */
  expectHead?: boolean | undefined;
}

export interface EntryLoadOptions extends Attribution {
  owner: string;
  /** Globs of files and folders to leave out, relative to the loaded folder. */
  exclude?: readonly string[] | undefined;
  /** Give the operations, and write nothing. */
  dryRun?: boolean | undefined;
}

export interface Label extends Attribution {
  /** An ISO time, by the writer's clock. */
  at: string;
}

/** One `applyVersion` that moved the head. */
export interface Rollback extends Label {
  from: number;
  to: number;
}

export interface Declaration {
  id: string;
  component: string;
  /** The declared range. */
  version: string;
}

export interface ResolvedModule {
  /** The app's id. */
  name: string;
  version: string;
  digest: string;
  /** Absent where the app has none, and in a pin that release 0.1.0 made. */
  codeDigest?: string;
}

/** The lockfile: which version of each app the `ns.dependency` entries selected. */
export interface Resolution {
  digest: string;
  input_digest: string;
  roots: readonly Declaration[];
  references?: readonly Declaration[];
  modules: readonly ResolvedModule[];
}

export interface StateEntry extends Entry {
  registry: { owner: string; root: boolean };
}

export interface SnapshotState {
  entries: StateEntry[];
  resolution?: Resolution;
}

/** Only `true` allows. It is synchronous because snapshot reads are. */
export type Authorize = (action: string, resource: string) => boolean;

export interface Handler {
  add?(entry: Entry): unknown;
  update?(entry: Entry): unknown;
  /** Given the entry as it was. */
  delete?(entry: Entry): unknown;
  begin?(): unknown;
  commit?(): unknown;
  discard?(): unknown;
}

interface PinnableVersion {
  version: string;
  digest: string;
  codeDigest?: string | undefined;
}

/** What resolving `ns.dependency` entries needs from the app registry. */
export interface AppCatalog {
  get(id: string, opts: { fresh: true }): Promise<{ latest: PinnableVersion } | undefined>;
  /** Highest SemVer first. */
  listVersions(id: string, opts: { fresh: true }): Promise<readonly PinnableVersion[]>;
}
