import { invalidQuery, RegistryError } from "./errors.ts";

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
