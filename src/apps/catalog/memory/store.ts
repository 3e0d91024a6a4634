import { parse } from "../../../core/parse.ts";
import { NO_OPTIONS } from "../../../core/schema.ts";
import { CatalogStore } from "../store.ts";
import { MemoryLedger } from "./ledger.ts";
import { Shelf } from "./shelf.ts";
import { MemoryWriter } from "./writer.ts";

/** The embedded default: one process, nothing shared and nothing kept after it ends. */
export class MemoryDataStore extends CatalogStore {
  constructor(options: Record<string, never> = {}) {
    parse(NO_OPTIONS, options, "The argument of MemoryDataStore");
    const shelf = new Shelf();
    super(shelf, new MemoryWriter(shelf), new MemoryLedger(shelf));
  }
}
