import type { Row } from "../model/row.ts";
import { LocalIndex } from "../query/local-index.ts";
import type { AppVersion, RegisteredApp } from "../types.ts";

/** A local index joined to the bodies in memory: all that a warm read needs. */
export class LocalCatalog {
  index = new LocalIndex();
  /** A row asks for its body once an epoch, not once a read. */
  readonly bodies: { readonly epoch: number; get(writeId: string): AppVersion | undefined };

  constructor(bodies: LocalCatalog["bodies"]) {
    this.bodies = bodies;
  }

  /** `undefined` if the latest body is not in memory. `row` must be in the index. */
  appOf(row: Row): RegisteredApp | undefined {
    if (row.epoch === this.bodies.epoch) return row.app;
    const body = this.bodies.get(row.writeId);
    if (!body) return undefined;
    row.app ??= row.withBody(body);
    row.answer ??= Promise.resolve(row.app);
    row.epoch = this.bodies.epoch;
    return row.app;
  }

  /** Lets go of a body that has left the cache. */
  release(id: string, writeId: string): void {
    const row = this.index.get(id);
    if (row?.writeId !== writeId) return;
    row.app = row.answer = undefined;
    row.epoch = -1;
  }
}
