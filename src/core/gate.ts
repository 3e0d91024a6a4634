import { setImmediate } from "node:timers/promises";
import { invalidQuery, RegistryError } from "./errors.ts";

const SLICE_MS = 2;

/**
 * Runs a few tasks at a time. It lets in the oldest and the newest by turns, so that none waits for ever,
 * and one that comes after a crowd need not wait for all of it.
 */
export class Gate {
  #freeLanes: number;
  readonly #waiting: { enter(): void; fail(error: unknown): void }[] = [];
  #takesNewest = false;

  constructor(lanes: number) {
    this.#freeLanes = lanes;
  }

  /** With `request`, a task that has had to wait is dropped if the client has gone meanwhile. */
  async pass<T>(task: () => Promise<T>, request?: Request): Promise<T> {
    const waits = this.#freeLanes === 0;
    if (waits) await new Promise<void>((enter, fail) => this.#waiting.push({ enter, fail }));
    else this.#freeLanes--;
    try {
      if (waits && request?.signal.aborted) throw invalidQuery("The request was aborted");
      return await task();
    } catch (error) {
      // In an outage, each task in turn would take a whole timeout to learn the same.
      if (error instanceof RegistryError && error.code === "unavailable")
        for (const { fail } of this.#waiting.splice(0)) fail(error);
      throw error;
    } finally {
      this.#takesNewest = !this.#takesNewest;
      const next = this.#takesNewest ? this.#waiting.pop() : this.#waiting.shift();
      if (next) next.enter();
      else this.#freeLanes++;
    }
  }
}

const eventLoop = new Gate(1);
let sliceEndsAt = 0;

/**
 * Lets timers and sockets run every few milliseconds, however many callers have work. `followUpMs` is for
 * what the work sets going, which the clock would show too late.
 */
export function paced<T>(work: () => T, followUpMs = 0): Promise<T> {
  return eventLoop.pass(async () => {
    if (performance.now() > sliceEndsAt) {
      await setImmediate();
      sliceEndsAt = performance.now() + SLICE_MS;
    }
    sliceEndsAt -= followUpMs;
    return work();
  });
}
