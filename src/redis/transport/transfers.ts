import type { Redis } from "ioredis";
import type { Link } from "./link.ts";

/** Enough to fill a fast and distant link. Redis holds each reply in memory until it is sent. */
export const MAX_BYTES_IN_FLIGHT = 2 ** 21;

interface Waiter {
  bytes: number;
  start(): void;
  fail(error: unknown): void;
}

/** Fetches over one link in order, with a bound on the bytes under way. A fetch lasts as long as bytes arrive. */
export class Transfers {
  readonly link: Link;
  readonly #timeoutMs: number;
  readonly #waiting = new Set<Waiter>();
  #bytes = 0;

  constructor(link: Link, timeoutMs: number) {
    this.link = link;
    this.#timeoutMs = timeoutMs;
  }

  async fetch<T>(bytes: number, send: (client: Redis) => Promise<T>): Promise<T> {
    if (this.#waiting.size === 0 && this.#hasRoom(bytes)) this.#bytes += bytes;
    else await new Promise<void>((start, fail) => this.#waiting.add({ bytes, start, fail }));
    try {
      return await this.link.call(send, this.#timeoutMs, { lastsWhileBytesArrive: true });
    } catch (error) {
      // Those in line share an outage, instead of each waiting out a timeout.
      for (const waiter of this.#waiting) waiter.fail(error);
      this.#waiting.clear();
      throw error;
    } finally {
      this.#bytes -= bytes;
      this.#startNext();
    }
  }

  #hasRoom(bytes: number): boolean {
    return this.#bytes === 0 || this.#bytes + bytes <= MAX_BYTES_IN_FLIGHT;
  }

  #startNext(): void {
    for (const waiter of this.#waiting) {
      if (!this.#hasRoom(waiter.bytes)) return;
      this.#waiting.delete(waiter);
      this.#bytes += waiter.bytes;
      waiter.start();
    }
  }
}
