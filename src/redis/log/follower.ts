import { type Clock, systemClock } from "../../core/clock.ts";
import { RegistryError } from "../../core/errors.ts";
import type { Alerts } from "../alerts.ts";
import { isStorageError, unavailable, Vanished } from "../errors.ts";
import { type LogPoint, type LogRecord, NO_TIP, type Tip } from "../format/log.ts";
import type { StoreSettings } from "../options.ts";
import type { WriteObserver } from "../transport/write-once.ts";
import { type ChangeLog, Diverged } from "./change-log.ts";
import { Lease } from "./lease.ts";
import { Prompter } from "./prompter.ts";
import { SyncQueue } from "./sync-queue.ts";

/** Local state that follows a change log. Its two methods never run at the same time. */
export interface Mirror {
  /** Applies consecutive records. A failure must leave the state usable. */
  apply(records: LogRecord[]): void;
  /** Builds the state anew and gives its point. It may throw `Diverged` to start over. */
  build(log: ChangeLog): Promise<LogPoint>;
  /** Whether its reads can do without it while the follower `isBehind`. */
  readonly hasStandIn?: boolean;
}

/** How long a write waits for the mirror, before it ends the lease instead. */
const MAX_OWN_WRITE_WAIT_MS = 1000;
/** A replay that has more records to go than this takes too long for reads to wait. */
const MAX_AWAITED_RECORDS = 1000;
/** With `staleIfErrorMs`, a sync that takes longer than this counts as an outage. */
const OUTAGE_AFTER_MS = 200;
const BUILD_ATTEMPTS = 5;
/** Why syncs fail. The words of each failure vary with the attempt. */
const OUTAGE = "outage";
const REFUSAL = "refusal";

/** Keeps a mirror within its staleness bound. Reads may use the mirror while `isCurrent()`, or after `catchUp`. */
export class Follower implements WriteObserver {
  // Invariant: the mirror holds every record up to `point`. Not promised: that Redis holds no more.
  point: LogPoint = NO_TIP;
  /**
   * Reads must go to the mirror's stand-in. When this ends the lease is revoked, so the mirror serves only after
   * a sync that was sent later, which has all that those reads returned.
   */
  isBehind = false;
  readonly #log: ChangeLog;
  readonly #mirror: Mirror;
  readonly #clock: Clock;
  readonly #alerts: Alerts;
  readonly #lease: Lease;
  readonly #syncs: SyncQueue;
  readonly #prompter: Prompter;
  readonly #ownWriteWaitMs: number;
  #rebuilds = 0;
  #closed = false;
  #isSyncing = false;
  #unbuilt = true;
  #diverged = false;
  /** Whether the next sync will probably find nothing, so that a look at the tip is worth trying first. */
  #quiet = false;

  constructor(log: ChangeLog, mirror: Mirror, settings: StoreSettings, clock = systemClock) {
    this.#log = log;
    this.#mirror = mirror;
    this.#clock = clock;
    this.#alerts = settings.alerts;
    this.#lease = new Lease(settings, clock);
    this.#prompter = new Prompter(log, settings.maxStalenessMs, clock);
    this.#ownWriteWaitMs = Math.min(settings.timeoutMs / 4, MAX_OWN_WRITE_WAIT_MS);
    const tooLate = () => unavailable(log.problem ?? "the mirror did not catch up with it in time");
    this.#syncs = new SyncQueue(() => this.#syncAloud(), settings.timeoutMs, tooLate, clock);
  }

  /** Builds the mirror, however long that takes, and follows the log until `close`. Otherwise the first read does. */
  async start(): Promise<void> {
    await this.#build();
    this.#unbuilt = false;
    await this.#sync();
    this.#follow();
  }

  /** Follows the log from `point` without a build, for state that needs none. */
  resume(point: LogPoint): void {
    this.point = point;
    this.#unbuilt = false;
    this.#follow();
  }

  isCurrent(): boolean {
    return this.#lease.holds();
  }

  /** Afterwards the mirror may answer a read that began before this call, even if the lease has run out again. */
  catchUp(fresh: boolean): Promise<void> {
    if (fresh) return this.#syncs.next();
    if (this.#lease.holds()) return Promise.resolve();
    return this.#lease.extendable ? this.#syncOrServeStale() : this.#syncs.next();
  }

  /** Resolves once the mirror has the write, so that the lease can stand, or else once the lease has ended. */
  async onWritten(tip: Tip, record: LogRecord | undefined): Promise<void> {
    if (this.#takeIn(tip, record)) return;
    if (!this.#lease.holds() || !(await this.#endsWithin(this.#syncTo(tip, record), this.#ownWriteWaitMs)))
      this.#lease.revoke();
  }

  /** Later reads wait for a new sync, unless Redis is unavailable and stale answers are allowed. */
  onWriteFailed(): void {
    this.#lease.suspend();
  }

  stats(): { revision: number; leaseAgeMs: number; rebuilds: number } {
    return { revision: this.point.revision, leaseAgeMs: this.#lease.ageMs, rebuilds: this.#rebuilds };
  }

  close(): void {
    this.#closed = true;
    this.#prompter.close();
    this.#lease.revoke();
    this.#syncs.close();
  }

  /** Gives whether the mirror is at `tip`. A write's own record spares a sync, if it is the next. */
  #takeIn(tip: Tip, record: LogRecord | undefined): boolean {
    const isIdle = !this.#isSyncing && !this.#unbuilt && !this.#diverged;
    if (isIdle && record?.hash === tip.hash && record.previousHash === this.point.hash) {
      this.#mirror.apply([record]);
      this.point = { revision: record.revision, hash: record.hash };
    }
    return tip.hash === this.point.hash;
  }

  async #syncTo(tip: Tip, record: LogRecord | undefined): Promise<void> {
    await this.#syncs.current();
    if (this.#takeIn(tip, record)) return;
    this.#quiet = false;
    await this.#syncs.next();
  }

  async #syncAloud(): Promise<void> {
    this.#isSyncing = true;
    try {
      await this.#sync();
      this.#alerts.end(OUTAGE);
      this.#alerts.end(REFUSAL);
    } catch (error) {
      // The connection has told of it.
      if (error instanceof Vanished) this.#lease.suspend();
      else if (!this.#closed) this.#alerts.raise(error as Error, isStorageError(error) ? REFUSAL : OUTAGE);
      throw error;
    } finally {
      this.#isSyncing = false;
    }
  }

  async #sync(): Promise<void> {
    if (this.#unbuilt) {
      await this.#build();
      this.resume(this.point);
    }
    const { point } = this;
    if (this.#quiet) {
      const sentAt = this.#clock.now();
      if ((await this.#log.peekTip())?.hash === point.hash) return this.#lease.renew(sentAt);
    }
    this.#quiet = false;
    for (let builds = 0; ; ) {
      if (this.#diverged) {
        await this.#build();
        builds++;
        this.#diverged = false;
        this.#rebuilds++;
        void this.#alerts.tell(rebuilt());
      }
      const sentAt = this.#clock.now();
      try {
        await this.#log.replay(this.point, this.#apply);
        if (this.isBehind) this.#lease.revoke();
        else this.#lease.renew(sentAt);
        this.isBehind = false;
        this.#quiet = this.point === point;
        return;
      } catch (error) {
        // A damaged record is passed by building from the data itself.
        if (!(error instanceof Diverged || (isStorageError(error) && builds === 0))) throw error;
        this.#fallBehind();
        this.#diverged = true;
        if (builds === BUILD_ATTEMPTS) throw unsettled();
      }
    }
  }

  readonly #apply = (records: LogRecord[], reached: LogPoint, left: number): void => {
    this.#mirror.apply(records);
    this.point = reached;
    if (left > MAX_AWAITED_RECORDS && this.#mirror.hasStandIn && !this.#lease.holds()) this.#fallBehind();
  };

  #fallBehind(): void {
    this.#lease.revoke();
    if (!this.#mirror.hasStandIn) return;
    this.isBehind = true;
    this.#syncs.release();
  }

  async #build(): Promise<void> {
    for (let attempt = 0; attempt < BUILD_ATTEMPTS; attempt++) {
      try {
        this.point = await this.#mirror.build(this.#log);
        return;
      } catch (error) {
        if (!(error instanceof Diverged)) throw error;
      }
    }
    throw unsettled();
  }

  async #syncOrServeStale(): Promise<void> {
    const sync = this.#syncs.next();
    if (!(await this.#endsWithin(sync, OUTAGE_AFTER_MS)) && !this.#lease.extend()) await sync;
  }

  /** Gives whether `work` has succeeded by then. */
  #endsWithin(work: Promise<void>, delayMs: number): Promise<boolean> {
    return new Promise((resolve) => {
      const cancel = this.#clock.after(delayMs, () => resolve(false));
      work
        .then(
          () => resolve(true),
          () => resolve(false),
        )
        .finally(cancel);
    });
  }

  #follow(): void {
    const sync = () => {
      this.#quiet = false;
      return this.#syncs.next();
    };
    void this.#prompter.run({ revision: () => this.point.revision, sync });
  }
}

function unsettled(): RegistryError {
  return unavailable("its history kept changing while the mirror was being built");
}

function rebuilt(): RegistryError {
  return new RegistryError(
    "unavailable",
    "The mirror had to be rebuilt, because the change log no longer leads on from it: Redis was restored, repaired or failed over, or this replica fell too far behind.",
  );
}
