import { LRUCache } from "lru-cache";
import { Epochs } from "../../core/epochs.ts";
import { quote, RegistryError } from "../../core/errors.ts";
import { CACHE_ENTRY, memoryOf, ownCopy } from "../../core/memory.ts";
import { refuseExtra } from "../../core/parse.ts";
import { shared } from "../../core/shared.ts";
import { assembleApp, freezeApp } from "../../loader/loaded-app.ts";
import type { LoadedApp } from "../../loader/types.ts";
import type { LocalCatalog } from "../catalog/local.ts";
import type { CatalogReader } from "../catalog/reader.ts";
import { readerOf } from "../catalog/store-reads.ts";
import { LOAD_OPTS, readOptsIn } from "../model/arguments.ts";
import { refused } from "../model/errors.ts";
import type { AppVersion, LoadCacheStats, LoadOpts, VersionRef } from "../types.ts";
import { checkSameApp, sameContent } from "./content.ts";
import { LastLoads } from "./last-loads.ts";
import type { Parts } from "./register.ts";

/** A located version may be removed before its code is read; the load then starts over. */
const MAX_ATTEMPTS = 5;
const PINS = ["digest", "codeDigest"] as const;

class Removed extends Error {}

interface Loaded extends Pick<AppVersion, "digest" | "codeDigest"> {
  app: LoadedApp;
  asRetired?: LoadedApp;
}

/** `load`, behind a bounded cache. The cache comes after the scope check, and is keyed by write. */
export class AppLoader {
  readonly #parts: Parts;
  readonly #reader: CatalogReader | undefined;
  readonly #usesStoredCode: boolean;
  readonly #loading = new Map<string, Promise<Loaded>>();
  readonly #loaded: LRUCache<string, Loaded>;
  readonly #epochs: Epochs;
  #hits = 0;
  #misses = 0;
  /** For one epoch. */
  readonly #last = new LastLoads();

  constructor(parts: Parts, maxBytes: number, usesStoredCode: boolean) {
    this.#parts = parts;
    this.#reader = readerOf(parts.store);
    this.#usesStoredCode = usesStoredCode;
    this.#loaded = new LRUCache({ maxSize: maxBytes });
    this.#epochs = new Epochs(maxBytes);
  }

  // Not async: a warm load hands out the promise that the cache already holds.
  load(id: string, opts: LoadOpts | undefined, extra: unknown): Promise<LoadedApp> {
    try {
      const slot = this.#warmSlot(id, opts, extra);
      if (slot !== undefined) return this.#last.promise(slot);
      return this.#loadCold(id, opts, this.#parts.store.locate(id, opts?.version, opts));
    } catch (error) {
      return Promise.reject(error);
    }
  }

  peek(id: string, opts: LoadOpts | undefined, extra: unknown): LoadedApp | undefined {
    const slot = this.#warmSlot(id, opts, extra);
    return slot === undefined ? undefined : this.#last.app(slot);
  }

  stats(): LoadCacheStats {
    return {
      hits: this.#hits,
      misses: this.#misses,
      bytes: this.#loaded.calculatedSize,
      versions: this.#loaded.size,
    };
  }

  #warmSlot(id: string, opts: LoadOpts | undefined, extra: unknown): number | undefined {
    if (extra !== undefined) refuseExtra(extra);
    const reader = this.#reader;
    const local = reader?.warmFor(id, opts, LOAD_OPTS);
    const slot = local?.visibleSlot(id, opts, LOAD_OPTS);
    if (reader === undefined || local === undefined || slot === undefined) return undefined;
    const isAsLast =
      this.#last.holds(slot, local.rowAt(slot), opts?.version) &&
      opts?.digest === undefined &&
      opts?.codeDigest === undefined;
    if (!isAsLast && !this.#remember(local, slot, opts)) return undefined;
    reader.hits++;
    this.#hits++;
    return slot;
  }

  /** Gives false unless the answer is in memory. */
  #remember(local: LocalCatalog, slot: number, opts: LoadOpts = {}): boolean {
    const wanted = opts.version;
    const ref =
      wanted === undefined || typeof wanted === "string" ? local.versions(slot).select(wanted) : undefined;
    const loaded = typeof ref === "object" && this.#loaded.get(ref.writeId);
    if (!loaded || brokenPin(loaded, opts)) return false;
    this.#last.set(slot, local.rowAt(slot), wanted, loadedAppOf(loaded, ref));
    return true;
  }

  async #loadCold(id: string, opts: LoadOpts | undefined, located: VersionRef | Promise<VersionRef>) {
    for (let attempt = 1; ; attempt++) {
      const ref = await located;
      try {
        const held = this.#loaded.get(ref.writeId);
        if (held) this.#hits++;
        else this.#misses++;
        const loaded = held ?? (await shared(this.#loading, ref.writeId, () => this.#build(ref)));
        const pin = opts && brokenPin(loaded, opts);
        if (!pin) return loadedAppOf(loaded, ref);
        throw new RegistryError(
          "digest_mismatch",
          `${quote(id)} ${ref.version} has the ${pin} ${quote(loaded[pin])}, not ${quote(opts[pin])}. That number holds something else now.`,
        );
      } catch (error) {
        if (!(error instanceof Removed)) throw error;
        if (attempt === MAX_ATTEMPTS) throw refused("unknown_version", id, ref.version);
        located = this.#parts.store.locate(id, opts?.version, { ...readOptsIn(opts), fresh: true });
      }
    }
  }

  async #build(ref: VersionRef): Promise<Loaded> {
    const stored = await this.#parts.store.getCode(ref);
    if (!stored) throw new Removed();
    const { version, code } = stored;
    const app = code && this.#usesStoredCode ? assembleApp(version, code) : await this.#reload(version);
    const loaded = { app, digest: version.digest, codeDigest: version.codeDigest };
    const size = CACHE_ENTRY + memoryOf(app);
    this.#loaded.set(ownCopy(ref.writeId), loaded, { size });
    if (this.#epochs.endsWith(size)) this.#last.clear();
    return loaded;
  }

  /** Goes back to the source, as the RFC has it, and refuses anything but what was registered. */
  async #reload(registered: AppVersion): Promise<LoadedApp> {
    const { id, version, sourceRef, sourceVersion = version } = registered;
    const owner = (await this.#parts.store.getLatest(id, { unscoped: true }))?.owner;
    if (!owner) throw new Removed();
    const { app, version: found } = await this.#parts.importer.reimport(sourceRef, owner);
    const remedy = "Its source has changed since it was registered. Refresh the app, or restore the source.";
    checkSameApp(found, { id, version: found.version === version ? version : sourceVersion }, remedy);
    if (!sameContent(registered, found)) {
      throw new RegistryError("digest_mismatch", `${quote(id)} ${version} cannot be loaded. ${remedy}`);
    }
    if (app.code?.kind === "dir" && this.#parts.importer.isTemporary(sourceRef)) {
      throw new RegistryError(
        "source_error",
        `${quote(id)} cannot run from its download, which is not kept. Give createRegistry a resolveSource that keeps the folder, or a loadAppFn that bundles.`,
      );
    }
    return freezeApp({ ...app, manifest: registered.manifest });
  }
}

function brokenPin(loaded: Loaded, opts: LoadOpts) {
  return PINS.find((pin) => opts[pin] !== undefined && opts[pin] !== loaded[pin]);
}

function loadedAppOf(loaded: Loaded, { retired }: VersionRef): LoadedApp {
  if (!retired) return loaded.app;
  loaded.asRetired ??= Object.freeze({ ...loaded.app, retired });
  return loaded.asRetired;
}
