import { messageOf, quote } from "../../core/errors.ts";
import { forEachPaced } from "../../core/pacer.ts";
import { toEntryError } from "../../entries/errors.ts";
import {
  type Commit,
  EMPTY_HEAD,
  type EntryStore,
  type Head,
  type StoredRecord,
} from "../../entries/store.ts";
import { verifyHistory } from "../../entries/verify.ts";
import type { LogRecord } from "../change-log.ts";
import { decode, encode } from "../codec.ts";
import { Connection } from "../connection.ts";
import { damaged } from "../errors.ts";
import { Follower } from "../follower.ts";
import { type CacheOptions, parseStoreOptions, type RedisStoreOptions } from "../options.ts";
import type { Argument, Position } from "../scripts.ts";

/**
 * Keeps an entry registry's history in Redis. It mirrors only the head: each log record is a whole
 * head, and a registry reads the records that it lacks.
 */
export class RedisEntryStore implements EntryStore {
  #head = EMPTY_HEAD;
  readonly #connection: Connection;
  readonly #follower: Follower;
  readonly #keys: readonly [records: string];
  readonly #listeners: (() => Promise<void>)[] = [];

  /** Takes the options of `RedisDataStore.connect`. A registry holds all its entries, so `cache.maxBytes` has no effect. */
  static async connect(options: RedisStoreOptions = {}): Promise<RedisEntryStore> {
    let store: RedisEntryStore | undefined;
    try {
      const cache = parseStoreOptions(options);
      store = new RedisEntryStore(await Connection.open(cache, "entries"), cache);
      await store.#follower.start();
      return store;
    } catch (error) {
      await store?.close();
      throw toEntryError(error);
    }
  }

  private constructor(connection: Connection, cache: Required<CacheOptions>) {
    this.#connection = connection;
    this.#keys = [connection.key("records")];
    this.#follower = new Follower(connection, cache, {
      apply: (records) => {
        const [head = Buffer.alloc(0)] = (records.at(-1) as LogRecord).values;
        this.#moveTo(decode(head, "the change log's last record"));
      },
      build: async () => {
        const { head, position } = await this.#readHead();
        this.#moveTo(head);
        return position;
      },
    });
  }

  leasedHead(): Head | undefined {
    return this.#follower.lease.holds() ? this.#head : undefined;
  }

  async head(fresh: boolean): Promise<Head> {
    await this.#follower.catchUp(fresh).catch(rethrow);
    return this.#head;
  }

  onChange(listener: () => Promise<void>): void {
    this.#listeners.push(listener);
  }

  async commit({ expectedStamp, head, records, addsNoEntries }: Commit): Promise<boolean> {
    const args: Argument[] = [expectedStamp, head.stamp, encode(head), addsNoEntries ? "1" : ""];
    await forEachPaced(records, (record) => args.push(record.name, encode(record)));
    const reply = await this.#follower.write("entries-commit", this.#keys, args).catch(rethrow);
    if (reply.status === "ok") return true;
    // A head that the log says has not moved would otherwise be a retryable conflict for ever.
    const unmoved =
      reply.head.commit === this.#follower.position.commit && this.#head.stamp === expectedStamp;
    // Only a read can tell damage from a head that a failover dropped and its writer sent again.
    if (unmoved) await this.#readHead().catch(rethrow);
    return false;
  }

  async attach(record: StoredRecord, anchor: string): Promise<void> {
    await this.#connection
      .write("entries-attach", this.#keys, [anchor, record.name, encode(record)])
      .catch(rethrow);
  }

  async read(names: readonly string[]): Promise<(StoredRecord | undefined)[]> {
    const records: (StoredRecord | undefined)[] = [];
    try {
      const { fields } = await this.#readFields(names);
      for (const field of fields)
        records.push(field ? decodeRecord(field, names[records.length]) : undefined);
    } catch (error) {
      // A caller may read ahead of what it needs, so damage is an error only in the first record.
      if (records.length === 0) rethrow(error);
    }
    return records;
  }

  /** Reads the whole history, and gives one line for each record that is damaged or missing. */
  async verify(): Promise<string[]> {
    let head: Head;
    try {
      ({ head } = await this.#readHead());
    } catch (error) {
      return toEntryError(error).code === "INTERNAL" ? [messageOf(error)] : rethrow(error);
    }
    return verifyHistory(this, head);
  }

  /** Afterwards nothing keeps the process alive. A host's own `client` is left open. */
  async close(): Promise<void> {
    this.#follower.close();
  }

  #moveTo(head: Head): void {
    if (head.stamp === this.#head.stamp) return;
    this.#head = head;
    for (const listener of this.#listeners) void listener();
  }

  async #readHead(): Promise<{ head: Head; position: Position }> {
    const { fields, position } = await this.#readFields(["head", "stamp"]);
    const [record, stamp] = fields;
    if (position.revision === 0 && !record && !stamp) return { head: EMPTY_HEAD, position };
    if (!record) throw damaged('the entry record "head" is missing');
    const head = decode<Head>(record, 'the entry record "head"');
    if (head.stamp !== stamp?.toString()) throw damaged('the entry records "head" and "stamp" disagree');
    return { head, position };
  }

  async #readFields(names: readonly string[]): Promise<{ fields: (Buffer | null)[]; position: Position }> {
    const reply = await this.#connection.read<[(Buffer | null)[]]>("entries-read", this.#keys, names);
    return { fields: reply.values[0], position: reply.head };
  }
}

function decodeRecord(field: Buffer, name: string | undefined): StoredRecord {
  const what = `the entry record ${quote(name)}`;
  const record = decode<StoredRecord>(field, what);
  if (record.name !== name) throw damaged(`${what} holds another record`);
  return record;
}

function rethrow(error: unknown): never {
  throw toEntryError(error);
}
