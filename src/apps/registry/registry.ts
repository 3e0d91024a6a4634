import { isRecord } from "../../core/json.ts";
import { checkOptions, integerOption } from "../../core/options.ts";
import type { SourceOptions } from "../../loader/sources.ts";
import type { LoadedApp, Maturity, Visibility } from "../../loader/types.ts";
import { invalidArgument } from "../model/errors.ts";
import type { OverlayField } from "../model/lifecycle.ts";
import { mayUseHostCapabilities, refuseMisplacedScope } from "../model/scope.ts";
import { checkOrigin } from "../model/validate.ts";
import { MemoryDataStore } from "../store/memory.ts";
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
import { withAllCapabilities } from "./capabilities.ts";
import { Importer } from "./importer.ts";
import { type PackResult, registerAppOrPack, registerPack } from "./pack.ts";
import { checkOwnerSupported } from "./plain-store.ts";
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

const OPTIONS = ["store", "sources", "loadCache", "resolveSource", "loadAppFn", "transformManifest", "now"];

export function createRegistry(options: RegistryOptions = {}): Registry {
  checkOptions("The argument of createRegistry", options, OPTIONS);
  const { store: given = new MemoryDataStore(), sources = {}, loadCache, ...hooks } = options;
  if (typeof given?.putVersion !== "function") throw invalidArgument("store", "a connected DataStore", given);
  if (loadCache !== undefined) checkOptions("loadCache", loadCache, ["maxBytes"]);
  for (const [name, hook] of Object.entries(hooks)) {
    if (hook !== undefined && typeof hook !== "function") throw invalidArgument(name, "a function", hook);
  }
  const store = withAllCapabilities(given);
  const importer = new Importer(hooks, sources);
  const loader = new AppLoader(store, importer, {
    maxBytes: integerOption("loadCache.maxBytes", loadCache?.maxBytes, { fallback: 64 * 2 ** 20, min: 1 }),
    usesStoredCode: hooks.loadAppFn === undefined,
  });
  const setter = (field: OverlayField) => async (id: string, value: string | null, opts?: ScopeOpts) => {
    // A forgotten argument must not clear the field.
    if (value === undefined) throw invalidArgument(field, "a value, or null to clear it", value);
    return store.patchOverlay(id, { [field]: value }, opts);
  };

  return {
    async register(ref, opts = {}) {
      // The RFC writes the refused call with the origin in place of the reference.
      if (isRecord(ref as unknown)) checkOrigin((ref as RegisterOpts).origin ?? "local");
      checkRegistration(store, opts);
      return storeVersion(store, await importer.import(ref, opts.owner), opts);
    },
    async registerPack(ref, opts = {}) {
      checkRegistration(store, opts);
      return importer.withSource(ref, opts.owner, (source) => registerPack(store, importer, source, opts));
    },
    async install(ref, opts = {}) {
      checkRegistration(store, opts);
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

function checkRegistration(store: DataStore, opts: RegisterOpts): void {
  if (!isRecord(opts as unknown)) throw invalidArgument("opts", "an object", opts);
  refuseMisplacedScope(opts, "owner");
  if (typeof (opts.promote ?? true) !== "boolean")
    throw invalidArgument("promote", "true or false", opts.promote);
  checkOrigin(opts.origin ?? "local");
  checkOwnerSupported(store, opts.owner);
}
