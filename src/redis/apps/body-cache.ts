import { LocalCatalog } from "../../apps/store/local-catalog.ts";
import type { AppVersion, VersionRef } from "../../apps/types.ts";
import { EpochCache } from "../../core/epoch-cache.ts";
import { deepFreeze } from "../../core/json.ts";
import type { Fetcher } from "./fetcher.ts";

/** Bodies by the write that stored them, so none is ever out of date. Concurrent misses share one fetch. */
export class BodyCache {
  readonly catalog: LocalCatalog;
  readonly #fetcher: Fetcher;
  readonly #bodies: EpochCache<AppVersion>;
  readonly #writeIdsByApp = new Map<string, Set<string>>();
  readonly #fetching = new Map<string, Promise<AppVersion | undefined>>();

  constructor(fetcher: Fetcher, maxBytes: number) {
    this.#fetcher = fetcher;
    this.#bodies = new EpochCache(maxBytes, ({ id }, writeId) => this.#forget(id, writeId));
    this.catalog = new LocalCatalog(this.#bodies);
  }

  get bytes(): number {
    return this.#bodies.bytes;
  }

  get(refs: readonly VersionRef[]): Promise<(AppVersion | undefined)[]> {
    const missing = refs.filter(({ writeId }) => !this.#bodies.get(writeId) && !this.#fetching.has(writeId));
    if (missing.length > 0) {
      const fetched = this.#fetcher.bodies(missing, this.#adopt).finally(() => {
        for (const { writeId } of missing) this.#fetching.delete(writeId);
      });
      for (const [index, { writeId }] of missing.entries()) {
        this.#fetching.set(
          writeId,
          fetched.then((bodies) => bodies[index]),
        );
      }
    }
    return Promise.all(refs.map(({ writeId }) => this.#bodies.get(writeId) ?? this.#fetching.get(writeId)));
  }

  /** Frees an app's bodies early, once some of them can no longer be asked for. */
  dropApp(id: string, keptWriteId: string | undefined): void {
    for (const writeId of this.#writeIdsByApp.get(id) ?? [])
      if (writeId !== keptWriteId) this.#bodies.delete(writeId);
  }

  clear(): void {
    this.#bodies.clear();
  }

  readonly #adopt = ({ id, writeId }: VersionRef, body: AppVersion, bytes: number): void => {
    const { epoch } = this.#bodies;
    const kept = this.#bodies.set(writeId, deepFreeze(body), bytes);
    if (this.#bodies.epoch !== epoch) this.catalog.forgetShortcuts();
    if (!kept) return;
    this.#writeIdsByApp.set(id, (this.#writeIdsByApp.get(id) ?? new Set<string>()).add(writeId));
  };

  #forget(id: string, writeId: string): void {
    this.catalog.release(id, writeId);
    const writeIds = this.#writeIdsByApp.get(id);
    if (writeIds?.delete(writeId) && writeIds.size === 0) this.#writeIdsByApp.delete(id);
  }
}
