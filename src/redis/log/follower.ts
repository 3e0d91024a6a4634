import { type Clock, systemClock } from "../../core/clock.ts";
import { RegistryError } from "../../core/errors.ts";
import type { Alerts } from "../alerts.ts";
import { isStorageError, unavailable, Vanished } from "../errors.ts";
import { type LogPoint, type LogRecord, NO_TIP, type Tip } from "../format/log.ts";
import type { StoreSettings } from "../options.ts";
import type { WriteObserver } from "../transport/write-once.ts";
import { type ChangeLog, Diverged } from "./change-log.ts";
import { Lease } from "./lease.ts";
import { SyncQueue } from "./sync-queue.ts";

/** Local state that follows a change log. Its two methods never run at the same time. */
export interface Mirror {
  /** Applies consecutive records. A failure must leave the state usable. */
  apply(records: LogRecord[]): void;
  /** Builds the state anew, swaps it in and gives its point. It may throw `Diverged` to start over. */
  build(log: ChangeLog): Promise<LogPoint>;
}

const MIN_SYNC_INTERVAL_MS = 50;
const MAX_SYNC_INTERVAL_MS = 1000;
/** A store that is writing follows its own changes in batches, instead of with a sync for each. */
const OWN_WRITE_BATCH_MS = 5;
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
  readonly #log: ChangeLog;
  readonly #mirror: Mirror;
  readonly #clock: Clock;
  readonly #alerts: Alerts;
  readonly #lease: Lease;
  readonly #syncs: SyncQueue;
  readonly #syncIntervalMs: number;
  #rebuilds = 0;
  #closed = false;
  #cancelPause: (() => void) | undefined;
  #unbuilt = true;
  #diverged = false;
  /** Whether the next sync will probably find nothing, so that a look at the tip is worth trying first. */
  #quiet = false;
  #wroteAt = Number.NEGATIVE_INFINITY;

  constructor(log: ChangeLog, mirror: Mirror, settings: StoreSettings, clock = systemClock) {
    this.#log = log;
    this.#mirror = mirror;
    this.#clock = clock;
    this.#alerts = settings.alerts;
    this.#lease = new Lease(settings, clock);
    const halfLeaseMs = Math.floor(settings.maxStalenessMs / 2) || MAX_SYNC_INTERVAL_MS;
    this.#syncIntervalMs = Math.min(Math.max(halfLeaseMs, MIN_SYNC_INTERVAL_MS), MAX_SYNC_INTERVAL_MS);
    const tooLate = () => unavailable(log.problem ?? "the mirror did not catch up with it in time");
    this.#syncs = new SyncQueue(() => this.#syncAloud(), settings.timeoutMs, tooLate, clock);
  }

  /** Builds the mirror, however long that takes, and follows the log until `close`. Otherwise the first read does. */
  async start(): Promise<void> {
    await this.#build();
    this.#unbuilt = false;
    await this.#sync();
    void this.#follow();
  }

  /** Follows the log from `point` without a build, for state that needs none. */
  resume(point: LogPoint): void {
    this.point = point;
    this.#unbuilt = false;
    void this.#follow();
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

  /** Makes later reads wait for a new sync, unless Redis is unavailable and stale answers are allowed. */
  doubt(): void {
    this.#lease.suspend();
  }

  onWriting(): void {
    this.#wroteAt = this.#clock.now();
    this.#quiet = false;
  }

  onWritten(tip: Tip): void {
    if (tip.hash !== this.point.hash) this.#lease.revoke();
  }

  onWriteFailed(): void {
    this.doubt();
  }

  stats(): { revision: number; leaseAgeMs: number; rebuilds: number } {
    return { revision: this.point.revision, leaseAgeMs: this.#lease.ageMs, rebuilds: this.#rebuilds };
  }

  close(): void {
    this.#closed = true;
    this.#cancelPause?.();
    this.#lease.revoke();
    this.#syncs.close();
  }

  async #syncAloud(): Promise<void> {
    try {
      await this.#sync();
      this.#alerts.end(OUTAGE);
      this.#alerts.end(REFUSAL);
    } catch (error) {
      // The connection has told of it.
      if (error instanceof Vanished) this.doubt();
      else if (!this.#closed) this.#alerts.raise(error as Error, isStorageError(error) ? REFUSAL : OUTAGE);
      throw error;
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
        this.#lease.renew(sentAt);
        this.#quiet = this.point === point;
        return;
      } catch (error) {
        // A damaged record is passed by building from the data itself.
        if (!(error instanceof Diverged || (isStorageError(error) && builds === 0))) throw error;
        this.#lease.revoke();
        this.#diverged = true;
        if (builds === BUILD_ATTEMPTS) throw unsettled();
      }
    }
  }

  readonly #apply = (records: LogRecord[], reached: LogPoint): void => {
    this.#mirror.apply(records);
    this.point = reached;
  };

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
    const inTime = await new Promise<boolean>((resolve) => {
      const cancel = this.#clock.after(OUTAGE_AFTER_MS, () => resolve(false));
      sync
        .then(
          () => resolve(true),
          () => resolve(false),
        )
        .finally(cancel);
    });
    if (!inTime && !this.#lease.extend()) await sync;
  }

  /** Syncs early, so that reads seldom wait. Nothing here is needed for correctness, so failures only pause it. */
  async #follow(): Promise<void> {
    while (!this.#closed) {
      await this.#log
        .waitForChange(this.point.revision, this.#syncIntervalMs)
        .catch(() => this.#pause(MIN_SYNC_INTERVAL_MS));
      if (this.#clock.now() - this.#wroteAt < OWN_WRITE_BATCH_MS) await this.#pause(OWN_WRITE_BATCH_MS);
      this.#quiet = false;
      await this.#syncs.next().catch(() => this.#pause(this.#syncIntervalMs));
    }
  }

  /** `close` cancels it, and so ends the loop that waits for it. */
  #pause(delayMs: number): Promise<void> {
    return new Promise((resolve) => {
      if (!this.#closed) this.#cancelPause = this.#clock.after(delayMs, resolve);
    });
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
