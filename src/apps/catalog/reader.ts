import type { Schema } from "../../core/schema.ts";
import { checkName } from "../model/arguments.ts";
import { checkReadOpts, type Viewer, viewerOf } from "../model/viewer.ts";
import type { ReadOpts, RegisteredApp } from "../types.ts";
import { MISS } from "./attempt.ts";
import type { Backend } from "./backend.ts";
import { readCold } from "./cold.ts";
import type { LocalCatalog } from "./local.ts";
import { APP, type Read } from "./reads.ts";

/** Runs a store's reads and counts them. The hottest take a shortcut, by the app's slot. */
export class CatalogReader {
  hits = 0;
  misses = 0;
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /** Every read: one warm attempt, and then the cold path. */
  read<Target, Result>(read: Read<Target, Result>, viewer: Viewer, target: Target) {
    const local = viewer.fresh ? undefined : this.#backend.warm();
    const result = local ? read.answer(local, viewer, target) : MISS;
    if (result !== MISS) {
      this.hits++;
      return result;
    }
    this.misses++;
    return readCold(this.#backend, read, viewer, read.beforeWaiting?.(target) ?? target);
  }

  /** Checks a read of one app, and gives the local catalog if that may answer it. */
  warmFor(id: string, opts: ReadOpts | undefined, schema?: Schema): LocalCatalog | undefined {
    checkName("The app id", id);
    if (opts === undefined) return this.#backend.warm();
    checkReadOpts(opts, schema);
    return opts.fresh ? undefined : this.#backend.warm();
  }

  // Not async: a warm read hands out the promise that the catalog already holds.
  get(id: string, opts: ReadOpts | undefined): Promise<RegisteredApp | undefined> {
    try {
      const local = this.warmFor(id, opts);
      const slot = local?.visibleSlot(id, opts);
      const held = slot === undefined ? undefined : local?.promiseAt(slot);
      if (held === undefined) return Promise.resolve(this.read(APP, viewerOf(opts), id));
      this.hits++;
      return held;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  peek(id: string, opts: ReadOpts | undefined): RegisteredApp | undefined {
    const local = this.warmFor(id, opts);
    const slot = local?.visibleSlot(id, opts);
    const app = slot === undefined ? undefined : local?.appAt(slot);
    if (app !== undefined) this.hits++;
    return app;
  }
}
