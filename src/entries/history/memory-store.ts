import { NO_OPTIONS } from "../../core/schema.ts";
import { parseArgument } from "../model/errors.ts";
import { type Commit, EMPTY_HEAD, type EntryStore, type Head, type StoredRecord } from "./store.ts";

/** Keeps the history in this process. Registries that share one instance are replicas of each other. */
export class MemoryEntryStore implements EntryStore {
  #head = EMPTY_HEAD;
  readonly #records = new Map<string, StoredRecord>();
  readonly #listeners: (() => Promise<void>)[] = [];

  constructor(options: Record<string, never> = {}) {
    parseArgument(NO_OPTIONS, options, "The argument of MemoryEntryStore");
  }

  leasedHead(): Head {
    return this.#head;
  }

  async head(): Promise<Head> {
    return this.#head;
  }

  onChange(listener: () => Promise<void>): void {
    this.#listeners.push(listener);
  }

  async commit({ expectedStamp, head, records }: Commit): Promise<boolean> {
    if (this.#head.stamp !== expectedStamp) return false;
    for (const record of records) this.#records.set(record.name, record);
    this.#head = head;
    await Promise.all(this.#listeners.map((listener) => listener()));
    return true;
  }

  async attach(record: StoredRecord): Promise<void> {
    this.#records.set(record.name, record);
  }

  async read(names: readonly string[]): Promise<(StoredRecord | undefined)[]> {
    return names.map((name) => this.#records.get(name));
  }

  /** There is nothing to close. It lets a host treat both stores alike. */
  async close(): Promise<void> {}
}
