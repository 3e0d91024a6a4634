/** Callers that arrive this close together share one promise and one timer. */
const COHORT_MS = 20;

class Cohort {
  readonly formedAt = performance.now();
  readonly done: Promise<void>;
  settle!: (error?: unknown) => void;

  constructor(timeoutMs: number, timeoutError: () => Error) {
    this.done = new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(timeoutError()), timeoutMs);
      this.settle = (error) => {
        clearTimeout(timer);
        if (error) reject(error);
        else resolve();
      };
    });
  }
}

/** Runs one sync at a time. Callers that wait together share the next one, which starts after they all began. */
export class SyncQueue {
  readonly #sync: () => Promise<void>;
  readonly #timeoutMs: number;
  readonly #timeoutError: () => Error;
  #waiting: Cohort[] = [];
  #running = false;

  constructor(sync: () => Promise<void>, timeoutMs: number, timeoutError: () => Error) {
    this.#sync = sync;
    this.#timeoutMs = timeoutMs;
    this.#timeoutError = timeoutError;
  }

  next(): Promise<void> {
    let cohort = this.#waiting.at(-1);
    if (!cohort || performance.now() - cohort.formedAt > COHORT_MS) {
      cohort = new Cohort(this.#timeoutMs, this.#timeoutError);
      this.#waiting.push(cohort);
    }
    if (!this.#running) this.#schedule();
    return cohort.done;
  }

  /** Starts once the callers that the last sync released have had their turn to ask again. */
  #schedule(): void {
    this.#running = true;
    process.nextTick(async () => {
      const served = this.#waiting;
      this.#waiting = [];
      let failure: unknown;
      try {
        await this.#sync();
      } catch (error) {
        failure = error;
      }
      for (const cohort of served) cohort.settle(failure);
      this.#running = false;
      if (this.#waiting.length > 0) this.#schedule();
    });
  }
}
