import { EpochCache } from "../../core/epoch-cache.ts";
import type { LoadedApp } from "../../loader/types.ts";
import type { VersionRef } from "../types.ts";

interface CachedLoad {
  /** When the cache last heard that it is in use. */
  epoch: number;
  /** Absent once it has left the cache. */
  app: Promise<LoadedApp> | undefined;
}

/** Loaded apps, by the write that stored their version. */
export class LoadCache {
  readonly #byWriteId: EpochCache<CachedLoad>;
  /** A local catalog gives the same ref for as long as the app is unchanged, and that is quicker to look up. */
  readonly #byRef = new WeakMap<VersionRef, CachedLoad>();

  constructor(maxBytes: number) {
    this.#byWriteId = new EpochCache(maxBytes, (load) => {
      load.app = undefined;
    });
  }

  get(ref: VersionRef): Promise<LoadedApp> | undefined {
    const known = this.#byRef.get(ref);
    if (known?.epoch === this.#byWriteId.epoch && known.app) return known.app;
    const load = this.#byWriteId.get(ref.writeId);
    if (!load) return undefined;
    load.epoch = this.#byWriteId.epoch;
    // A host's own store may change a ref that it has handed out.
    if (Object.isFrozen(ref)) this.#byRef.set(ref, load);
    return load.app;
  }

  set(ref: VersionRef, app: LoadedApp, bytes: number): void {
    this.#byWriteId.set(ref.writeId, { epoch: -1, app: Promise.resolve(app) }, bytes);
  }
}
