import { EpochCache } from "../../core/epoch-cache.ts";
import type { LoadedApp } from "../../loader/types.ts";
import { Handle } from "../model/handle.ts";
import type { VersionRef } from "../types.ts";

interface Entry {
  readonly cache: LoadCache;
  epoch: number;
  /** Absent once the entry has left the cache. */
  answer: Promise<LoadedApp> | undefined;
}

/** Loaded apps, by the write that stored their version. */
export class LoadCache {
  readonly #entries: EpochCache<Entry>;

  constructor(maxBytes: number) {
    this.#entries = new EpochCache(maxBytes, (entry) => {
      entry.answer = undefined;
    });
  }

  get(ref: VersionRef): Promise<LoadedApp> | undefined {
    const noted = Handle.noteOn(ref) as Entry | undefined;
    if (noted?.cache === this && noted.epoch === this.#entries.epoch && noted.answer) return noted.answer;
    const entry = this.#entries.get(ref.writeId);
    if (!entry) return undefined;
    entry.epoch = this.#entries.epoch;
    Handle.leaveNote(ref, entry);
    return entry.answer;
  }

  set(ref: VersionRef, app: LoadedApp, bytes: number): void {
    this.#entries.set(ref.writeId, { cache: this, epoch: -1, answer: Promise.resolve(app) }, bytes);
  }
}
