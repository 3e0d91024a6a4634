import { LRUCache } from "lru-cache";
import { quote, RegistryError } from "../../core/errors.ts";
import { memoryOf, ownCopy } from "../../core/memory.ts";
import { refuseExtra } from "../../core/parse.ts";
import { assembleApp, freezeApp } from "../../loader/loaded-app.ts";
import type { LoadedApp } from "../../loader/types.ts";
import { readOptsIn } from "../model/arguments.ts";
import { refused } from "../model/errors.ts";
import type { AppVersion, LoadOpts, VersionRef } from "../types.ts";
import { checkSameApp, sameContent } from "./content.ts";
import type { Parts } from "./register.ts";

/** A located version may be removed before its code is read; the load then starts over. */
const MAX_ATTEMPTS = 5;

class Removed extends Error {}

/** `load`, behind a bounded cache. The cache comes after the scope check, and is keyed by write. */
export class AppLoader {
  readonly #parts: Parts;
  readonly #usesStoredCode: boolean;
  readonly #loading = new Map<string, Promise<LoadedApp>>();
  readonly #loaded: LRUCache<string, Promise<LoadedApp>>;
  /**
   * Those used since the last was added, which alone can evict, so another use need not touch the LRU.
   * A local catalog gives the same ref for as long as the app is unchanged.
   */
  #used = new WeakMap<VersionRef, Promise<LoadedApp>>();

  constructor(parts: Parts, maxBytes: number, usesStoredCode: boolean) {
    this.#parts = parts;
    this.#usesStoredCode = usesStoredCode;
    this.#loaded = new LRUCache({ maxSize: maxBytes });
  }

  // Not async: a warm load hands out the promise that the cache already holds.
  load(id: string, opts: LoadOpts | undefined, extra: unknown): Promise<LoadedApp> {
    try {
      refuseExtra(extra);
      const located = this.#parts.store.locate(id, opts?.version, opts);
      return this.#used.get(located as VersionRef) ?? this.#loadCold(id, opts, located);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  async #loadCold(id: string, opts: LoadOpts | undefined, located: VersionRef | Promise<VersionRef>) {
    for (let attempt = 1; ; attempt++) {
      const ref = await located;
      try {
        const loaded = this.#loaded.get(ref.writeId);
        // A host's own store may change a ref that it has handed out.
        if (loaded && Object.isFrozen(ref)) this.#used.set(ref, loaded);
        return await (loaded ?? this.#loading.get(ref.writeId) ?? this.#startLoading(ref));
      } catch (error) {
        if (!(error instanceof Removed)) throw error;
        if (attempt === MAX_ATTEMPTS) throw refused("unknown_version", id, ref.version);
        located = this.#parts.store.locate(id, opts?.version, { ...readOptsIn(opts), fresh: true });
      }
    }
  }

  #startLoading(ref: VersionRef): Promise<LoadedApp> {
    const loading = this.#build(ref).finally(() => this.#loading.delete(ref.writeId));
    this.#loading.set(ref.writeId, loading);
    return loading;
  }

  async #build(ref: VersionRef): Promise<LoadedApp> {
    const stored = await this.#parts.store.getCode(ref);
    if (!stored) throw new Removed();
    const { version, code } = stored;
    const app = code && this.#usesStoredCode ? assembleApp(version, code) : await this.#reload(version);
    this.#loaded.set(ownCopy(ref.writeId), Promise.resolve(app), { size: memoryOf(app) });
    this.#used = new WeakMap();
    return app;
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
