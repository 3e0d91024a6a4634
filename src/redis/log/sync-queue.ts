import { Alarm } from "../../core/alarm.ts";
import type { Clock } from "../../core/clock.ts";

/** Callers that arrive this close together share one promise and one deadline. */
const COHORT_MS = 20;

class Cohort {
  readonly formedAt: number;
  resolve!: () => void;
  reject!: (error: unknown) => void;
  readonly done = new Promise<void>((resolve, reject) => {
    this.resolve = resolve;
    this.reject = reject;
  });

  constructor(formedAt: number) {
    this.formedAt = formedAt;
  }
}

/** Runs one sync at a time. Callers that wait together share the next one, which starts after they all began. */
export class SyncQueue {
  readonly #sync: () => Promise<void>;
  readonly #timeoutMs: number;
  readonly #timeoutError: () => Error;
  readonly #clock: Clock;
  readonly #alarm: Alarm;
  #served: Cohort[] = [];
  #waiting: Cohort[] = [];
  #running = false;
  #closed = false;

  constructor(sync: () => Promise<void>, timeoutMs: number, timeoutError: () => Error, clock: Clock) {
    this.#clock = clock;
    this.#alarm = new Alarm(clock, () => this.#failOverdue());
    this.#sync = sync;
    this.#timeoutMs = timeoutMs;
    this.#timeoutError = timeoutError;
  }

  next(): Promise<void> {
    const now = this.#clock.now();
    let cohort = this.#waiting.at(-1);
    if (!cohort || now - cohort.formedAt > Math.min(COHORT_MS, this.#timeoutMs / 10)) {
      cohort = new Cohort(now);
      this.#waiting.push(cohort);
      if (!this.#closed) this.#alarm.ringBy(cohort.formedAt + this.#timeoutMs);
    }
    if (!this.#running) this.#schedule();
    return cohort.done;
  }

  /** The sync that is running or about to, which may have started before this call. */
  current(): Promise<void> | undefined {
    return (this.#served.at(-1) ?? this.#waiting.at(-1))?.done;
  }

  /** Lets all who wait go on without their sync. */
  release(): void {
    for (const cohort of [...this.#served, ...this.#waiting]) cohort.resolve();
    // Whoever comes next must not join a cohort that is done.
    this.#waiting = [];
  }

  /** From now on syncs fail at once, so no timer is needed. */
  close(): void {
    this.#closed = true;
    this.#alarm.cancel();
  }

  /** Starts once the callers that the last sync served have had their turn to ask again. */
  #schedule(): void {
    this.#running = true;
    process.nextTick(this.#run);
  }

  readonly #run = async (): Promise<void> => {
    this.#served = this.#waiting;
    this.#waiting = [];
    try {
      await this.#sync();
      for (const cohort of this.#served) cohort.resolve();
    } catch (error) {
      for (const cohort of this.#served) cohort.reject(error);
    }
    this.#served = [];
    this.#running = false;
    if (this.#waiting.length > 0) this.#schedule();
  };

  #failOverdue(): void {
    for (const cohort of [...this.#served, ...this.#waiting]) {
      const deadline = cohort.formedAt + this.#timeoutMs;
      if (this.#clock.now() >= deadline) cohort.reject(this.#timeoutError());
      else if (!this.#closed) this.#alarm.ringBy(deadline);
    }
  }
}
