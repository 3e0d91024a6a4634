import { invalidQuery } from "../../core/errors.ts";
import { isRecord } from "../../core/json.ts";
import { DEFAULT_LOAD_CACHE_BYTES } from "../../core/memory.ts";
import { parse, refuseExtra } from "../../core/parse.ts";
import * as is from "../../core/schema.ts";
import { SOURCE_OPTIONS, type SourceOptions } from "../../loader/sources/options.ts";
import { MemoryDataStore } from "../catalog/memory/store.ts";
import { readerOf } from "../catalog/store-reads.ts";
import { PACK_OPTS, parseOpts, REGISTER_OPTS } from "../model/arguments.ts";
import type { OverlayField } from "../model/lifecycle.ts";
import { GLOBAL_KEY, mayUseHostCapabilities, ownerKey } from "../model/scope.ts";
import { checkOrigin } from "../model/validate.ts";
import type { DataStore, PackOpts, RegisterOpts, Registry, RegistryHooks, WriteOpts } from "../types.ts";
import { AppLoader } from "./app-loader.ts";
import { adaptStore } from "./host-store.ts";
import { Importer } from "./importer.ts";
import { registerAppOrPack, registerPack } from "./pack.ts";
import { preview } from "./preview.ts";
import { refresh } from "./refresh.ts";
import { storeVersion } from "./register.ts";
import type * as Releases from "./releases/index.ts";

export interface RegistryOptions extends RegistryHooks {
  /** Default: a new `MemoryDataStore`. */
  store?: DataStore;
  sources?: SourceOptions;
  /** Bound on the memory of loaded apps. Default: a share of the heap limit. */
  loadCache?: { maxBytes?: number };
  /** Only a global app may have an id that starts with one of these, such as `"io.w6w."`. */
  reservedPrefixes?: readonly string[];
}

const STORE = is.unless(
  is.withMethods<DataStore>("a connected DataStore", "putVersion"),
  ({ locate, getCode }) => !locate !== !getCode && "must have both locate and getCode, or neither",
);

const ID_PREFIX = is.such(is.text, 'the start of an app id, such as "io.w6w."', (prefix) =>
  /^[a-z0-9.-]+$/.test(prefix),
);

const OPTIONS = is.fields({
  store: is.optional(STORE),
  sources: is.optional(SOURCE_OPTIONS, {}),
  loadCache: is.optional(
    is.fields({ maxBytes: is.optional(is.wholeNumber(1), DEFAULT_LOAD_CACHE_BYTES) }),
    {},
  ),
  reservedPrefixes: is.optional(is.listOf(ID_PREFIX), []),
  resolveSource: is.optional(is.callback<RegistryHooks["resolveSource"]>()),
  loadAppFn: is.optional(is.callback<RegistryHooks["loadAppFn"]>()),
  transformManifest: is.optional(is.callback<RegistryHooks["transformManifest"]>()),
  now: is.optional(is.callback<RegistryHooks["now"]>()),
} satisfies is.FieldsOf<RegistryOptions>);

export function createRegistry(options: RegistryOptions = {}): Registry {
  const parsed = parse(OPTIONS, options, "The argument of createRegistry");
  const store = adaptStore(parsed.store ?? new MemoryDataStore());
  const importer = new Importer(parsed, parsed.sources);
  const parts = { store, importer, reservedPrefixes: parsed.reservedPrefixes };
  const reader = readerOf(store);
  const loader = new AppLoader(parts, parsed.loadCache.maxBytes, parsed.loadAppFn === undefined);

  const setter = (field: OverlayField) => async (id: string, value: string | null, opts?: WriteOpts) => {
    // A forgotten argument must not clear the field.
    if (value === undefined) throw invalidQuery(`Give a ${field}, or null to clear it`);
    return store.patchOverlay(id, { [field]: value }, opts);
  };

  function parseRegistration(schema: is.Schema, given: unknown, extra: unknown): PackOpts {
    refuseExtra(extra);
    const opts = parseOpts(schema, given) as PackOpts;
    checkOrigin(opts.origin);
    if (store.supportsOwners || ownerKey(opts.owner) === GLOBAL_KEY) return opts;
    throw invalidQuery(
      "This store does not declare supportsOwners, so it holds global apps only. Nothing was written",
    );
  }

  /** Imported on first use, since few replicas ever make a release. */
  const releasing =
    <Name extends keyof typeof Releases>(name: Name) =>
    async (
      subject: unknown,
      opts?: unknown,
      extra?: unknown,
    ): Promise<Awaited<ReturnType<(typeof Releases)[Name]>>> => {
      refuseExtra(extra);
      const call = (await import("./releases/index.ts"))[name];
      return call(parts, subject as never, opts as never) as never;
    };

  return {
    plan: releasing("plan"),
    deploy: releasing("deploy"),
    rollback: releasing("rollback"),
    releases: releasing("listReleases"),
    export: releasing("exportFile"),
    import: releasing("importFile"),
    history: (query, opts) => store.history(query, opts),
    async preview(ref, opts, extra?: unknown) {
      refuseExtra(extra);
      return preview(parts, ref, opts);
    },
    async register(ref, given, extra?: unknown) {
      // The RFC writes the refused call with the origin in place of the reference.
      if (isRecord(ref as unknown)) checkOrigin((ref as RegisterOpts).origin);
      const opts = parseRegistration(REGISTER_OPTS, given, extra);
      return storeVersion(parts, await importer.import(ref, opts.owner, opts.signal), opts);
    },
    async registerPack(ref, given, extra?: unknown) {
      const opts = parseRegistration(PACK_OPTS, given, extra);
      return importer.withSource(ref, opts, (source) => registerPack(parts, source, opts));
    },
    async install(ref, given, extra?: unknown) {
      const opts = parseRegistration(PACK_OPTS, given, extra);
      return importer.withSource(ref, opts, (source) => registerAppOrPack(parts, source, opts));
    },
    async refresh(id, opts, extra?: unknown) {
      refuseExtra(extra);
      return refresh(parts, id, opts);
    },
    async unregister(id, opts, extra?: unknown) {
      refuseExtra(extra);
      return { removed: await store.remove(id, opts) };
    },
    setLatest: (id, version, opts) => store.setLatest(id, version, opts),
    setWithdrawn: (id, version, withdrawn, opts) => store.setWithdrawn(id, version, withdrawn, opts),
    removeOwner: async (owner, opts) => ({ removed: await store.removeOwner(owner, opts) }),
    setMaturity: setter("maturity"),
    setVisibility: setter("visibility"),
    setSuccessor: setter("successor"),
    setLifecycle: (id, patch, opts) => store.patchOverlay(id, patch, opts),
    get: (id, opts) => store.getLatest(id, opts),
    peek: (id, opts) => reader?.peek(id, opts),
    getIcon: (id, opts) => store.getIcon(id, opts),
    getVersion: (id, version, opts) => store.getVersion(id, version, opts),
    listVersions: (id, opts) => store.listVersions(id, opts),
    listVersionSummaries: (id, opts) => store.listVersionSummaries(id, opts),
    resolve: (id, range, opts) => store.resolve(id, range, opts),
    list: (query, opts) => store.listLatest(query, opts),
    listSummaries: (query, opts) => store.listSummaries(query, opts),
    load: (id, opts, extra?: unknown) => loader.load(id, opts, extra),
    peekLoaded: (id, opts, extra?: unknown) => loader.peek(id, opts, extra),
    loadCacheStats: () => loader.stats(),
    watch: (opts) => store.watch(opts),
    mayUseHostCapabilities,
  };
}
