import { messageOf, quote } from "../../core/errors.ts";
import { forEachPaced } from "../../core/pacer.ts";
import {
  type Commit,
  EMPTY_HEAD,
  type EntryStore,
  type Head,
  type StoredRecord,
} from "../../entries/history/store.ts";
import { toEntryError } from "../../entries/model/errors.ts";
import { Damage } from "../errors.ts";
import { decode, encode } from "../format/codec.ts";
import { entryRecordsKey } from "../format/keys.ts";
import type { LogPoint, LogRecord } from "../format/log.ts";
import { ChangeLog } from "../log/change-log.ts";
import { Follower, type Mirror } from "../log/follower.ts";
import { parseStoreOptions, type RedisStoreOptions, type StoreSettings } from "../options.ts";
import { Connection } from "../transport/connection.ts";
import type { Argument } from "../transport/scripts.ts";
import { inspectServer } from "../transport/server-checks.ts";
import { WriteOnce } from "../transport/write-once.ts";

/**
 * Keeps an entry registry's history in Redis. It mirrors only the head: each log record is a whole
 * head, and a registry reads the records that it lacks.
 */
export class RedisEntryStore implements EntryStore {
  #head = EMPTY_HEAD;
  readonly #connection: Connection;
  readonly #follower: Follower;
  readonly #writes: WriteOnce;
  readonly #keys: [records: string];
  readonly #listeners: (() => Promise<void>)[] = [];

  /** Takes the options of `RedisDataStore.connect`. A registry holds all its entries, so `cache.maxBytes` has no effect. */
  static async connect(options: RedisStoreOptions = {}): Promise<RedisEntryStore> {
    let connection: Connection | undefined;
    try {
      const settings = parseStoreOptions(options);
      connection = new Connection(settings, "entries");
      const store = new RedisEntryStore(connection, settings, await inspectServer(connection, settings));
      await store.#follower.start();
      return store;
    } catch (error) {
      connection?.close();
      throw toEntryError(error);
    }
  }

  private constructor(connection: Connection, settings: StoreSettings, minReplicas: number) {
    const headOnly: Mirror = {
      apply: (records) => {
        const [head = Buffer.alloc(0)] = (records.at(-1) as LogRecord).values;
        this.#moveTo(decode(head, "the change log's last record"));
      },
      build: async () => {
        const { head, tip } = await this.#readHead();
        this.#moveTo(head);
        return tip;
      },
    };
    this.#connection = connection;
    this.#keys = [entryRecordsKey(settings.namespace)];
    this.#follower = new Follower(new ChangeLog(connection), headOnly, settings);
    this.#writes = new WriteOnce(connection, this.#keys, minReplicas, this.#follower);
  }

  leasedHead(): Head | undefined {
    return this.#follower.isCurrent() ? this.#head : undefined;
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
    const reply = await this.#writes.run("entries-commit", args).catch(rethrow);
    if (reply.status === "ok") return true;
    // A head that the log says has not moved would otherwise be a retryable conflict for ever.
    const unmoved = reply.tip.hash === this.#follower.point.hash && this.#head.stamp === expectedStamp;
    // Only a read can tell damage from a head that a failover dropped and its writer sent again.
    if (unmoved) await this.#readHead().catch(rethrow);
    return false;
  }

  async attach(record: StoredRecord, anchor: string): Promise<void> {
    await this.#writes.run("entries-attach", [anchor, record.name, encode(record)]).catch(rethrow);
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
    // Imported on first use, so that a replica of the app registry alone never loads the entry model.
    return (await import("../../entries/history/verify.ts")).verifyHistory(this, head);
  }

  /** Afterwards nothing keeps the process alive. A host's own `client` is left open. */
  async close(): Promise<void> {
    this.#follower.close();
    this.#connection.close();
  }

  #moveTo(head: Head): void {
    if (head.stamp === this.#head.stamp) return;
    this.#head = head;
    for (const listener of this.#listeners) void listener();
  }

  async #readHead(): Promise<{ head: Head; tip: LogPoint }> {
    const { fields, tip } = await this.#readFields(["head", "stamp"]);
    const [record, stamp] = fields;
    if (tip.revision === 0 && !record && !stamp) return { head: EMPTY_HEAD, tip };
    if (!record) throw new Damage('the entry record "head" is missing');
    const head = decode<Head>(record, 'the entry record "head"');
    if (head.stamp !== stamp?.toString()) throw new Damage('the entry records "head" and "stamp" disagree');
    return { head, tip };
  }

  async #readFields(names: readonly string[]): Promise<{ fields: (Buffer | null)[]; tip: LogPoint }> {
    const reply = await this.#connection.read<[(Buffer | null)[]]>("entries-read", this.#keys, names);
    return { fields: reply.values[0], tip: reply.tip };
  }
}

function decodeRecord(field: Buffer, name: string | undefined): StoredRecord {
  const what = `the entry record ${quote(name)}`;
  const record = decode<StoredRecord>(field, what);
  if (record.name !== name) throw new Damage(`${what} holds another record`);
  return record;
}

function rethrow(error: unknown): never {
  throw toEntryError(error);
}
