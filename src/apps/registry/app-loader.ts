import { quote, RegistryError } from "../../core/errors.ts";
import { assembleApp, freezeApp } from "../../loader/loaded-app.ts";
import type { LoadedApp } from "../../loader/types.ts";
import { refused } from "../model/errors.ts";
import type { AppVersion, DataStore, LoadOpts, VersionRef } from "../types.ts";
import { checkSameApp, type Importer, sameContent } from "./importer.ts";
import { LoadCache } from "./load-cache.ts";

/** A located version may be removed before its code is read; the load then starts over. */
const MAX_ATTEMPTS = 5;

class Removed extends Error {}

/** `load`, behind a bounded cache. The cache comes after the scope check, and is keyed by write. */
export class AppLoader {
  readonly #store: Required<DataStore>;
  readonly #importer: Importer;
  readonly #usesStoredCode: boolean;
  readonly #loaded: LoadCache;
  readonly #loading = new Map<string, Promise<LoadedApp>>();

  constructor(
    store: Required<DataStore>,
    importer: Importer,
    options: { maxBytes: number; usesStoredCode: boolean },
  ) {
    this.#store = store;
    this.#importer = importer;
    this.#usesStoredCode = options.usesStoredCode;
    this.#loaded = new LoadCache(options.maxBytes);
  }

  // Not async: a warm load hands out the promise that the cache already holds.
  load(id: string, opts?: LoadOpts): Promise<LoadedApp> {
    try {
      const located = this.#store.locate(id, opts?.version, opts);
      return (
        (!(located instanceof Promise) && this.#loaded.get(located)) || this.#loadCold(id, opts, located)
      );
    } catch (error) {
      return Promise.reject(error);
    }
  }

  async #loadCold(
    id: string,
    opts: LoadOpts | undefined,
    located: VersionRef | Promise<VersionRef>,
  ): Promise<LoadedApp> {
    for (let attempt = 1; ; attempt++) {
      const ref = await located;
      try {
        return await (this.#loaded.get(ref) ?? this.#loading.get(ref.writeId) ?? this.#startLoading(ref));
      } catch (error) {
        if (!(error instanceof Removed)) throw error;
        if (attempt === MAX_ATTEMPTS) throw refused("unknown_version", id, ref.version);
        located = this.#store.locate(id, opts?.version, { ...opts, fresh: true });
      }
    }
  }

  #startLoading(ref: VersionRef): Promise<LoadedApp> {
    const loading = this.#build(ref).finally(() => this.#loading.delete(ref.writeId));
    this.#loading.set(ref.writeId, loading);
    return loading;
  }

  async #build(ref: VersionRef): Promise<LoadedApp> {
    const stored = await this.#store.getCode(ref);
    if (!stored) throw new Removed();
    const { version, code } = stored;
    const app = code && this.#usesStoredCode ? assembleApp(version, code) : await this.#reload(version);
    const codeBytes = app.code?.kind === "exec" ? Buffer.byteLength(app.code.code) : 0;
    this.#loaded.set(ref, app, codeBytes + JSON.stringify(version).length);
    return app;
  }

  /** Goes back to the source, as the RFC has it, and refuses anything but what was registered. */
  async #reload(registered: AppVersion): Promise<LoadedApp> {
    const { id, version, sourceRef, sourceVersion = version } = registered;
    const owner = (await this.#store.getLatest(id, { unscoped: true }))?.owner;
    if (!owner) throw new Removed();
    const { app, version: found } = await this.#importer.import(sourceRef, owner);
    const remedy = "Its source has changed since it was registered. Refresh the app, or restore the source.";
    checkSameApp(found, { id, version: found.version === version ? version : sourceVersion }, remedy);
    if (!sameContent(registered, found)) {
      throw new RegistryError("digest_mismatch", `${quote(id)} ${version} cannot be loaded. ${remedy}`);
    }
    if (app.code?.kind === "dir" && this.#importer.isTemporary(sourceRef)) {
      throw new RegistryError(
        "source_error",
        `${quote(id)} cannot run from its download, which is not kept. Give createRegistry a resolveSource that keeps the folder, or a loadAppFn that bundles.`,
      );
    }
    return freezeApp({ ...app, manifest: registered.manifest });
  }
}
