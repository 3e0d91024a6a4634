import { RegistryError } from "../../core/errors.ts";
import { isRecord } from "../../core/json.ts";
import {
  callback,
  type FieldsOf,
  fields,
  optional,
  parse,
  type Schema,
  unless,
  wholeNumber,
  withMethods,
} from "../../core/schema.ts";
import { SOURCE_OPTIONS, type SourceOptions } from "../../loader/sources/options.ts";
import type { LoadedApp, Maturity, Visibility } from "../../loader/types.ts";
import { MemoryDataStore } from "../catalog/memory.ts";
import { PACK_OPTS, parseOpts, REGISTER_OPTS } from "../model/arguments.ts";
import type { OverlayField } from "../model/lifecycle.ts";
import { GLOBAL_KEY, mayUseHostCapabilities, ownerKey } from "../model/scope.ts";
import { checkOrigin } from "../model/validate.ts";
import type {
  AppVersion,
  ChangeEvent,
  DataStore,
  LifecycleOverlay,
  ListQuery,
  LoadOpts,
  OverlayPatch,
  PackOpts,
  Page,
  ReadOpts,
  RefreshOpts,
  RefreshResult,
  RegisteredApp,
  RegisterOpts,
  RegisterResult,
  RegistryHooks,
  RemoveOpts,
  ScopeOpts,
  SummaryPage,
  SummaryQuery,
  WatchOpts,
} from "../types.ts";
import { AppLoader } from "./app-loader.ts";
import { adaptStore } from "./host-store.ts";
import { Importer } from "./importer.ts";
import { type PackResult, registerAppOrPack, registerPack } from "./pack.ts";
import { refresh } from "./refresh.ts";
import { storeVersion } from "./register.ts";

export interface RegistryOptions extends RegistryHooks {
  /** Default: a new `MemoryDataStore`. */
  store?: DataStore;
  sources?: SourceOptions;
  /** Bound on loaded apps, by the size of their code and description. Default 64 MiB. */
  loadCache?: { maxBytes?: number };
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
  mayUseHostCapabilities: typeof mayUseHostCapabilities;
}

const STORE = unless(
  withMethods<DataStore>("a connected DataStore", "putVersion"),
  ({ locate, getCode }) => !locate !== !getCode && "must have both locate and getCode, or neither",
);

const OPTIONS = fields({
  store: optional(STORE),
  sources: optional(SOURCE_OPTIONS, {}),
  loadCache: optional(fields({ maxBytes: optional(wholeNumber(1), 64 * 2 ** 20) }), {}),
  resolveSource: optional(callback<RegistryHooks["resolveSource"]>()),
  loadAppFn: optional(callback<RegistryHooks["loadAppFn"]>()),
  transformManifest: optional(callback<RegistryHooks["transformManifest"]>()),
  now: optional(callback<RegistryHooks["now"]>()),
} satisfies FieldsOf<RegistryOptions>);

export function createRegistry(options: RegistryOptions = {}): Registry {
  const {
    store: given,
    sources,
    loadCache,
    ...hooks
  } = parse(OPTIONS, options, "The argument of createRegistry");
  const store = adaptStore(given ?? new MemoryDataStore());
  const importer = new Importer(hooks, sources);
  const loader = new AppLoader(store, importer, {
    ...loadCache,
    usesStoredCode: hooks.loadAppFn === undefined,
  });

  const setter = (field: OverlayField) => async (id: string, value: string | null, opts?: ScopeOpts) => {
    // A forgotten argument must not clear the field.
    if (value === undefined)
      throw new RegistryError("invalid_query", `Give a ${field}, or null to clear it.`);
    return store.patchOverlay(id, { [field]: value }, opts);
  };

  function parseRegistration(
    schema: Schema<Omit<PackOpts, "origin"> & { origin?: unknown }>,
    given: unknown,
  ): PackOpts {
    const { origin, ...opts } = parseOpts(schema, given);
    checkOrigin(origin);
    if (store.supportsOwners || ownerKey(opts.owner) === GLOBAL_KEY) return opts;
    const message =
      "This store does not declare supportsOwners, so it holds global apps only. Nothing was written.";
    throw new RegistryError("invalid_query", message);
  }

  return {
    async register(ref, given) {
      // The RFC writes the refused call with the origin in place of the reference.
      if (isRecord(ref as unknown)) checkOrigin((ref as RegisterOpts).origin);
      const opts = parseRegistration(REGISTER_OPTS, given);
      return storeVersion(store, await importer.import(ref, opts.owner), opts);
    },
    async registerPack(ref, given) {
      const opts = parseRegistration(PACK_OPTS, given);
      return importer.withSource(ref, opts.owner, (source) => registerPack(store, importer, source, opts));
    },
    async install(ref, given) {
      const opts = parseRegistration(PACK_OPTS, given);
      return importer.withSource(ref, opts.owner, (source) =>
        registerAppOrPack(store, importer, source, opts),
      );
    },
    refresh: (id, opts) => refresh(store, importer, id, opts),
    unregister: async (id, opts) => ({ removed: await store.remove(id, opts) }),
    setLatest: (id, version, opts) => store.setLatest(id, version, opts),
    setMaturity: setter("maturity"),
    setVisibility: setter("visibility"),
    setSuccessor: setter("successor"),
    setLifecycle: (id, patch, opts) => store.patchOverlay(id, patch, opts),
    get: (id, opts) => store.getLatest(id, opts),
    getVersion: (id, version, opts) => store.getVersion(id, version, opts),
    listVersions: (id, opts) => store.listVersions(id, opts),
    resolve: (id, range, opts) => store.resolve(id, range, opts),
    list: (query, opts) => store.listLatest(query, opts),
    listSummaries: (query, opts) => store.listSummaries(query, opts),
    load: (id, opts) => loader.load(id, opts),
    watch: (opts) => store.watch(opts),
    mayUseHostCapabilities,
  };
}
