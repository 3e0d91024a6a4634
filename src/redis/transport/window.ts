import { RegistryError } from "../../core/errors.ts";

interface Waiter {
  size: number;
  start(): void;
  fail(error: unknown): void;
}

/** Starts requests in order, with a bound on the size of those under way. A request's time counts from its start. */
export class SendWindow {
  readonly #maxSize: number;
  readonly #waiting = new Set<Waiter>();
  #size = 0;

  constructor(maxSize: number) {
    this.#maxSize = maxSize;
  }

  async run<T>(size: number, request: () => Promise<T>): Promise<T> {
    if (this.#waiting.size === 0 && this.#hasRoom(size)) this.#size += size;
    else await new Promise<void>((start, fail) => this.#waiting.add({ size, start, fail }));
    try {
      return await request();
    } catch (error) {
      // Those in line share an outage, instead of each waiting out a timeout.
      if (error instanceof RegistryError && error.code === "unavailable") {
        for (const waiter of this.#waiting) waiter.fail(error);
        this.#waiting.clear();
      }
      throw error;
    } finally {
      this.#size -= size;
      this.#startNext();
    }
  }

  #hasRoom(size: number): boolean {
    return this.#size === 0 || this.#size + size <= this.#maxSize;
  }

  #startNext(): void {
    for (const waiter of this.#waiting) {
      if (!this.#hasRoom(waiter.size)) return;
      this.#waiting.delete(waiter);
      this.#size += waiter.size;
      waiter.start();
    }
  }
}
