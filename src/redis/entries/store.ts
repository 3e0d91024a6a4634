import { quote } from "../../core/errors.ts";
import { forEachPaced } from "../../core/pacer.ts";
import {
  type Commit,
  EMPTY_HEAD,
  type EntryStore,
  type Head,
  type StoredRecord,
  type Turn,
} from "../../entries/history/store.ts";
import { DamagedRecord, toEntryError } from "../../entries/model/errors.ts";
import { Damage, ifSound } from "../errors.ts";
import { decode, encode } from "../format/codec.ts";
import { entryRecordsKey } from "../format/keys.ts";
import type { LogPoint, LogRecord } from "../format/log.ts";
import { ChangeLog } from "../log/change-log.ts";
import { Follower, type Mirror } from "../log/follower.ts";
import { parseStoreOptions, type RedisStoreOptions, type StoreSettings } from "../options.ts";
import { type Finding, Inspection, type RepairOptions, type RepairResult } from "../repair.ts";
import { Connection } from "../transport/connection.ts";
import type { Argument } from "../transport/scripts.ts";
import { inspectServer } from "../transport/server-checks.ts";
import { WriteOnce } from "../transport/write-once.ts";
import { Upkeep } from "../upkeep.ts";
import { takeTurn } from "./turns.ts";

interface RecordFields {
  fields: (Buffer | null)[];
  tip: LogPoint;
}

/** A repair waits for no writer. */
const ANY_TURN = "*";
const HEAD_FIELDS = ["head", "stamp"];

/**
 * Keeps an entry registry's history in Redis. It mirrors only the head: each log record is a whole
 * head, and a registry reads the records that it lacks.
 */
export class RedisEntryStore implements EntryStore {
  #head = EMPTY_HEAD;
  readonly #connection: Connection;
  readonly #follower: Follower;
  readonly #writes: WriteOnce;
  readonly #upkeep: Upkeep;
  readonly #inspection: Inspection;
  readonly #keys: [records: string];
  readonly #listeners: (() => Promise<void>)[] = [];

  /** Takes the options of `RedisDataStore.connect`. A registry holds all its entries, so `cache.maxBytes` has no effect. */
  static async connect(options: RedisStoreOptions = {}): Promise<RedisEntryStore> {
    let connection: Connection | undefined;
    try {
      const settings = parseStoreOptions(options, toEntryError);
      connection = new Connection(settings, "entries");
      await inspectServer(connection);
      const store = new RedisEntryStore(connection, settings);
      if (settings.cached) await store.#follower.start();
      return store;
    } catch (error) {
      connection?.close();
      throw toEntryError(error);
    }
  }

  private constructor(connection: Connection, settings: StoreSettings) {
    const headOnly: Mirror = {
      apply: (records) => this.#moveTo(headOf(records.at(-1) as LogRecord)),
      build: async () => {
        const { head, tip } = await this.#readHead();
        this.#moveTo(head);
        return tip;
      },
    };
    this.#connection = connection;
    this.#keys = [entryRecordsKey(settings.namespace)];
    this.#follower = new Follower(new ChangeLog(connection), headOnly, settings);
    this.#writes = new WriteOnce(connection, this.#keys, settings.minReplicas, this.#follower);
    const typedKeys = [[this.#keys[0], "hash"]] as const;
    this.#upkeep = new Upkeep(connection, typedKeys, this.#writes);
    this.#inspection = new Inspection(connection, typedKeys, () => this.#examine());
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

  takeTurn(holdMs: number): Promise<Turn> {
    return takeTurn(this.#connection, this.#keys, holdMs).catch(rethrow);
  }

  async commit({ expectedStamp, ...commit }: Commit, turn?: Turn): Promise<boolean> {
    const reply = await this.#send(expectedStamp, commit, turn?.id ?? "").catch(rethrow);
    if (reply.status !== "moved") return reply.status === "ok";
    // The writer of a head that the log says has not moved would otherwise try again for ever.
    const unmoved = reply.tip.hash === this.#follower.point.hash && this.#head.stamp === expectedStamp;
    if (unmoved) await this.#requireStamp(expectedStamp, reply.tip).catch(rethrow);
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
      if (error instanceof Damage) this.#connection.alerts.raise(error);
      // A caller may read ahead of what it needs, so damage is an error only in the first record.
      if (records.length === 0) rethrow(error instanceof Damage ? new DamagedRecord(error.message) : error);
    }
    return records;
  }

  /** Reads the whole history, and gives one line for each record that is damaged or missing. */
  verify(): Promise<string[]> {
    return this.#inspection.verify().catch(rethrow);
  }

  /** As `RedisDataStore.repair`. */
  repair(options?: RepairOptions): Promise<RepairResult> {
    return this.#inspection.repair(options).catch(rethrow);
  }

  /** As `RedisDataStore.migrate`. */
  migrate(): Promise<boolean> {
    return this.#upkeep.migrate().catch(rethrow);
  }

  /** As `RedisDataStore.replicas`. */
  replicas(count?: number): Promise<number> {
    return this.#upkeep.replicas(count).catch(rethrow);
  }

  keepOpenFor<T>(write: () => Promise<T>): Promise<T> {
    return this.#upkeep.keepOpenFor(write, toEntryError);
  }

  /** Lets the writes under way finish. Afterwards nothing keeps the process alive. A host's own `client` is left open. */
  async close(): Promise<void> {
    await this.#upkeep.drain();
    this.#follower.close();
    this.#connection.close();
  }

  async #send(
    expectedStamp: Argument,
    { head, records, addsNoEntries }: Omit<Commit, "expectedStamp">,
    turnId: string,
  ) {
    const args: Argument[] = [expectedStamp, head.stamp, encode(head), addsNoEntries ? "1" : "", turnId];
    await forEachPaced(records, (record) => args.push(record.name, encode(record)));
    return this.#writes.run("entries-commit", args);
  }

  /** Only a read can tell damage from a head that a failover dropped and its writer sent again. */
  async #requireStamp(stamp: string, at: LogPoint): Promise<void> {
    const { head, tip } = await this.#readHead();
    if (tip.hash === at.hash && head.stamp !== stamp) {
      throw new Damage('the entry record "head" and the change log disagree');
    }
  }

  async #examine(): Promise<Finding[]> {
    // Imported on first use, so that a replica of the app registry alone never loads the entry model.
    const [{ verifyHistory }, { salvageHistory }] = await Promise.all([
      import("../../entries/history/verify.ts"),
      import("../../entries/history/salvage.ts"),
    ]);
    const found = await this.#readFields(HEAD_FIELDS);
    const stored = ifSound(() => headIn(found));
    const logged = await this.#loggedHead(found.tip);
    // Where they disagree, one key was restored without the other, and the longer history counts.
    const head = logged && logged.newestVersion >= (stored?.newestVersion ?? 0) ? logged : stored;
    const problems = head ? await verifyHistory(this, head) : [];
    if (!stored) problems.unshift('The entry records "head" and "stamp" are missing, damaged or at odds.');
    else if (logged && logged.stamp !== stored.stamp)
      problems.unshift('The entry record "head" and the change log disagree.');
    if (problems.length === 0) return [];
    const { losses, prepare } = await salvageHistory(this, head);
    // The stamp goes back as bytes, which a damaged one need not survive as text.
    const mend = async () =>
      (await this.#send(found.fields[1] ?? "", await prepare(), ANY_TURN)).status === "ok";
    return [{ problems, losses, mend }];
  }

  async #loggedHead({ hash }: LogPoint): Promise<Head | undefined> {
    for await (const record of new ChangeLog(this.#connection).all()) {
      if (record.hash === hash) return ifSound(() => headOf(record));
    }
    return undefined;
  }

  #moveTo(head: Head): void {
    if (head.stamp === this.#head.stamp) return;
    this.#head = head;
    for (const listener of this.#listeners) void listener();
  }

  async #readHead(): Promise<{ head: Head; tip: LogPoint }> {
    const found = await this.#readFields(HEAD_FIELDS);
    return { head: headIn(found), tip: found.tip };
  }

  async #readFields(names: readonly string[]): Promise<RecordFields> {
    const reply = await this.#connection.read<[(Buffer | null)[]]>("entries-read", this.#keys, names);
    return { fields: reply.values[0], tip: reply.tip };
  }
}

function headOf({ values: [head = Buffer.alloc(0)] }: LogRecord): Head {
  return decode(head, "the change log's last record");
}

function headIn({ fields: [record, stamp], tip }: RecordFields): Head {
  if (tip.revision === 0 && !record && !stamp) return EMPTY_HEAD;
  if (!record) throw new Damage('the entry record "head" is missing');
  const head = decode<Head>(record, 'the entry record "head"');
  if (head.stamp !== stamp?.toString()) throw new Damage('the entry records "head" and "stamp" disagree');
  return head;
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
