import type { Clock } from "../../core/clock.ts";
import type { ChangeLog } from "./change-log.ts";

const MIN_INTERVAL_MS = 50;
const MAX_INTERVAL_MS = 1000;
const MAX_BATCH_MS = 100;
/** This many changes after a quiet spell get a sync each. Then they are a stream, which is taken in batches. */
const BURST = 20;

interface Prompted {
  revision(): number;
  sync(): Promise<void>;
}

/** Asks for syncs early, so that reads seldom wait. Nothing here is needed for correctness, so failures only pause it. */
export class Prompter {
  readonly #log: ChangeLog;
  readonly #clock: Clock;
  readonly #intervalMs: number;
  readonly #batchMs: number;
  #closed = false;
  #cancelPause: (() => void) | undefined;

  constructor(log: ChangeLog, maxStalenessMs: number, clock: Clock) {
    const halfLeaseMs = Math.floor(maxStalenessMs / 2) || MAX_INTERVAL_MS;
    this.#log = log;
    this.#clock = clock;
    this.#intervalMs = Math.min(Math.max(halfLeaseMs, MIN_INTERVAL_MS), MAX_INTERVAL_MS);
    this.#batchMs = Math.min(this.#intervalMs / 5, MAX_BATCH_MS);
  }

  async run({ revision, sync }: Prompted): Promise<void> {
    // Each sync moves it on by a batch's time. While it lies in the past, there is no need to hold back.
    let dueAt = Number.NEGATIVE_INFINITY;
    let hasChanged = false;
    while (!this.#closed) {
      const earlyMs = dueAt - this.#clock.now();
      if (earlyMs > 0) await this.#pause(earlyMs);
      if (earlyMs <= 0 || !hasChanged)
        await this.#log.waitForChange(revision(), this.#intervalMs).catch(() => this.#pause(MIN_INTERVAL_MS));
      dueAt = Math.max(dueAt, this.#clock.now() - (BURST - 1) * this.#batchMs) + this.#batchMs;
      const before = revision();
      await sync().catch(() => this.#pause(this.#intervalMs));
      hasChanged = revision() !== before;
    }
  }

  close(): void {
    this.#closed = true;
    this.#cancelPause?.();
  }

  /** `close` cancels it, and so ends the loop that waits for it. */
  #pause(delayMs: number): Promise<void> {
    return new Promise((resolve) => {
      if (!this.#closed) this.#cancelPause = this.#clock.after(delayMs, resolve);
    });
  }
}
