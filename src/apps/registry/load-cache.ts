import { LRUCache } from "lru-cache";
import type { LoadedApp } from "../../loader/types.ts";
import type { VersionRef } from "../types.ts";

/** Loaded apps, by the write that stored their version. */
export class LoadCache {
  readonly #byWriteId: LRUCache<string, Promise<LoadedApp>>;
  /**
   * Those used since the last `set`, which alone can evict, so another use need not touch the LRU. A local
   * catalog gives the same ref for as long as the app is unchanged.
   */
  #used = new WeakMap<VersionRef, Promise<LoadedApp>>();

  constructor(maxBytes: number) {
    this.#byWriteId = new LRUCache({ maxSize: maxBytes });
  }

  get(ref: VersionRef): Promise<LoadedApp> | undefined {
    return this.#used.get(ref) ?? this.#use(ref);
  }

  set(ref: VersionRef, app: LoadedApp, bytes: number): void {
    this.#byWriteId.set(ref.writeId, Promise.resolve(app), { size: bytes });
    this.#used = new WeakMap();
  }

  #use(ref: VersionRef): Promise<LoadedApp> | undefined {
    const app = this.#byWriteId.get(ref.writeId);
    // A host's own store may change a ref that it has handed out.
    if (app && Object.isFrozen(ref)) this.#used.set(ref, app);
    return app;
  }
}
