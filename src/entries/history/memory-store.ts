import { Mutex } from "../../core/mutex.ts";
import { randomId } from "../../core/random-id.ts";
import { NO_OPTIONS } from "../../core/schema.ts";
import { parseArgument } from "../model/errors.ts";
import {
  type Commit,
  EMPTY_HEAD,
  type EntryStore,
  type Head,
  type StoredRecord,
  type Turn,
} from "./store.ts";

/** Keeps the history in this process. Registries that share one instance are replicas of each other. */
export class MemoryEntryStore implements EntryStore {
  #head = EMPTY_HEAD;
  #turn: Turn | undefined;
  readonly #turns = new Mutex();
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

  async takeTurn(holdMs: number): Promise<Turn> {
    const unlock = await this.#turns.lock();
    const end = async () => {
      clearTimeout(timer);
      if (this.#turn === turn) this.#turn = undefined;
      unlock();
    };
    const timer = setTimeout(end, holdMs);
    const turn = { id: randomId(), end };
    this.#turn = turn;
    return turn;
  }

  async commit({ expectedStamp, head, records }: Commit, turn?: Turn): Promise<boolean> {
    if (this.#head.stamp !== expectedStamp || (this.#turn && this.#turn !== turn)) return false;
    for (const record of records) this.#records.set(record.name, record);
    this.#head = head;
    void turn?.end();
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
