import { setTimeout as sleep } from "node:timers/promises";
import { RegistryError } from "../core/errors.ts";
import { ChangeLog, Diverged, type LogRecord, positionOf } from "./change-log.ts";
import type { Connection } from "./connection.ts";
import { unavailable } from "./errors.ts";
import { Lease } from "./lease.ts";
import type { CacheOptions } from "./options.ts";
import type { Argument, Position, Reply, ScriptName } from "./scripts.ts";
import { SyncQueue } from "./sync-queue.ts";

/** Local state that follows a change log. Its two methods never run at the same time. */
export interface Mirrored {
  /** Applies consecutive records. It may throw `Diverged`; any other failure must leave the state usable. */
  apply(records: LogRecord[]): void | Promise<void>;
  /** Builds the state anew, swaps it in and gives its position. It may throw `Diverged` to start over. */
  build(log: ChangeLog): Promise<Position>;
}

const MIN_SYNC_INTERVAL_MS = 50;
const MAX_SYNC_INTERVAL_MS = 1000;
/** A store that is writing follows its own changes in batches, instead of with a sync for each. */
const OWN_WRITE_BATCH_MS = 5;
/** With `staleIfErrorMs`, a sync that takes longer than this counts as an outage. */
const OUTAGE_AFTER_MS = 200;
const BUILD_ATTEMPTS = 5;

/** Keeps a mirror within its staleness bound. Reads may use the mirror while `lease.holds()`, or after `catchUp`. */
export class Follower {
  readonly lease: Lease;
  // Invariant: the mirror holds every record up to `position`. Not promised: that Redis holds no more.
  position: Position = { revision: 0, commit: "" };
  /** Builds after the first. */
  rebuilds = 0;
  readonly #connection: Connection;
  readonly #mirror: Mirrored;
  readonly #log: ChangeLog;
  readonly #syncs: SyncQueue;
  readonly #syncIntervalMs: number;
  readonly #closing = new AbortController();
  #diverged = false;
  /** Whether the next sync will probably find nothing, so that a look at the head is worth trying first. */
  #quiet = false;
  #wroteAt = Number.NEGATIVE_INFINITY;

  constructor(connection: Connection, cache: Required<CacheOptions>, mirror: Mirrored) {
    this.lease = new Lease(cache);
    this.#connection = connection;
    this.#mirror = mirror;
    this.#log = new ChangeLog(connection);
    const halfLeaseMs = Math.floor(cache.maxStalenessMs / 2) || MAX_SYNC_INTERVAL_MS;
    this.#syncIntervalMs = Math.min(Math.max(halfLeaseMs, MIN_SYNC_INTERVAL_MS), MAX_SYNC_INTERVAL_MS);
    this.#syncs = new SyncQueue(
      () => this.#sync(),
      connection.timeoutMs,
      () => unavailable(connection.problem ?? "the mirror did not catch up with it in time"),
    );
  }

  /** Builds the mirror, however long that takes, and follows the log until `close`. */
  async start(): Promise<void> {
    await this.#build();
    await this.#sync();
    void this.#follow();
  }

  /** Follows the log from `position` without a build, for state that needs none. */
  resume(position: Position): void {
    this.position = position;
    void this.#follow();
  }

  /** Afterwards the mirror may answer a read that began before this call, even if the lease has run out again. */
  catchUp(fresh: boolean): Promise<void> {
    if (fresh) return this.#syncs.next();
    if (this.lease.holds()) return Promise.resolve();
    return this.lease.extendable ? this.#syncOrServeStale() : this.#syncs.next();
  }

  /** `Connection.write`, after which reads wait until the mirror has all that the write saw or did. */
  async write(
    script: ScriptName,
    ownKeys: readonly string[],
    args: readonly Argument[],
  ): Promise<Reply<Buffer[]>> {
    this.#wroteAt = performance.now();
    this.#quiet = false;
    try {
      const reply = await this.#connection.write(script, ownKeys, args);
      if (reply.head.commit !== this.position.commit) this.lease.revoke();
      return reply;
    } catch (error) {
      this.lease.suspend();
      throw error;
    }
  }

  /** Also closes the connection. */
  close(): void {
    this.#closing.abort();
    this.lease.revoke();
    this.#syncs.close();
    this.#connection.close();
  }

  async #sync(): Promise<void> {
    const { position } = this;
    if (this.#quiet) {
      const sentAt = performance.now();
      const head = await this.#connection.peekHead();
      if (head?.commit === position.commit) return this.lease.renew(sentAt);
    }
    this.#quiet = false;
    for (let builds = 0; ; ) {
      if (this.#diverged) {
        await this.#build();
        builds++;
        this.#diverged = false;
        this.rebuilds++;
      }
      const sentAt = performance.now();
      try {
        await this.#log.replay(this.position, this.#apply);
        this.lease.renew(sentAt);
        this.#quiet = this.position === position;
        return;
      } catch (error) {
        // A damaged record is passed by building from the data itself.
        const unreadable = error instanceof RegistryError && error.code === "storage_error";
        if (!(error instanceof Diverged || (unreadable && builds === 0))) throw error;
        this.lease.revoke();
        this.#diverged = true;
        if (builds === BUILD_ATTEMPTS) throw unsettled();
      }
    }
  }

  readonly #apply = async (records: LogRecord[]): Promise<void> => {
    await this.#mirror.apply(records);
    this.position = positionOf(records.at(-1) as LogRecord);
  };

  async #build(): Promise<void> {
    for (let attempt = 0; attempt < BUILD_ATTEMPTS; attempt++) {
      try {
        this.position = await this.#mirror.build(this.#log);
        return;
      } catch (error) {
        if (!(error instanceof Diverged)) throw error;
      }
    }
    throw unsettled();
  }

  async #syncOrServeStale(): Promise<void> {
    const sync = this.#syncs.next();
    const synced = sync.then(
      () => true,
      () => false,
    );
    const inTime = await Promise.race([synced, sleep(OUTAGE_AFTER_MS, false, { ref: false })]);
    if (!inTime && !this.lease.extend()) await sync;
  }

  /** Syncs early, so that reads seldom wait. Nothing here is needed for correctness, so failures only pause it. */
  async #follow(): Promise<void> {
    const { signal } = this.#closing;
    const blocking = this.#connection.openLink();
    const pause = (delayMs: number) => sleep(delayMs, undefined, { signal }).catch(() => {});
    while (!signal.aborted) {
      await this.#log
        .waitForChange(blocking, this.position.revision, this.#syncIntervalMs)
        .catch(() => pause(MIN_SYNC_INTERVAL_MS));
      if (performance.now() - this.#wroteAt < OWN_WRITE_BATCH_MS) await pause(OWN_WRITE_BATCH_MS);
      this.#quiet = false;
      await this.#syncs.next().catch(() => pause(this.#syncIntervalMs));
    }
  }
}

function unsettled(): RegistryError {
  return unavailable("its history kept changing while the mirror was being built");
}
