import type {
  Action,
  AppManifest,
  Auth,
  HealthCheck,
  InterfaceDeclaration,
  Trigger,
} from "./format/types.ts";

export type * from "./format/types.ts";

/** What an app says about itself, as plain JSON. The digest covers the first three fields. */
export interface AppDescription {
  manifest: AppManifest;
  actions: readonly Action[];
  auth: readonly Auth[];
  triggers?: readonly Trigger[];
  health?: readonly HealthCheck[];
  interfaces?: readonly InterfaceDeclaration[];
}

export type AppCode =
  | { kind: "exec"; sha256: string; code: string }
  | { kind: "dir"; dir: string; entryPath: string; sharedDirs?: readonly string[] };

/** A runnable app, in the shape that the w6w runtime's `invoke` takes. */
export interface LoadedApp {
  code: AppCode;
  manifest: AppManifest;
  actions: ReadonlyMap<string, { definition: Action }>;
  auths: readonly { auth: Auth; hooks: ReadonlySet<string> }[];
  triggers: ReadonlyMap<string, { trigger: Trigger; hooks: ReadonlySet<string> }>;
  healthChecks: ReadonlyMap<
    string,
    { check: HealthCheck; hasHook: boolean; netAllowlist: readonly string[] }
  >;
  interfaces: readonly InterfaceDeclaration[];
  netAllowlist: readonly string[];
  /** Its pack no longer lists it. */
  retired?: true;
}

/** Plain JSON that, with a version's description, makes its `LoadedApp` without running any app code. */
export interface StoredCode {
  /** The text of one ES module with no imports. */
  bundle: string;
  /** Hex sha-256 of `bundle`. */
  sha256: string;
  /** Hex sha-256 of the input files' relative paths and text, line ends aside. */
  sourceDigest: string;
  /** The hook names of each auth method, in the description's order. */
  authHooks: readonly (readonly string[])[];
  /** The hook names of each trigger, in the description's order. */
  triggerHooks: readonly (readonly string[])[];
  /** Whether each health check has a hook, in the description's order. */
  checkHasHook: readonly boolean[];
  /** Each action's `ports`, or `null`, before the manifest's were merged in. Absent if the manifest has none. */
  ownPorts?: readonly unknown[];
}

export interface Icon {
  /** A media type, such as `image/svg+xml`. */
  type: string;
  bytes: Uint8Array;
}

export interface AppIcons {
  light?: Icon;
  dark?: Icon;
}

/** An app's folder, and the source around it that its files may not leave. Both are absolute. */
export interface AppFolder {
  root: string;
  dir: string;
  /** Whether `w6w.build.include` may name folders beside `dir` that are outside `root`. */
  mayIncludeSiblings?: boolean;
  /** The folders that it did name. */
  sharedDirs?: readonly string[];
}

export interface SourceFolder extends AppFolder {
  /** The reference to store: it opens again from any working directory, and holds no secret. */
  ref: string;
}
