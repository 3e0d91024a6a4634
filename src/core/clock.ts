import { hrtime } from "node:process";

/** Monotonic time in milliseconds. Tests pass one that they move by hand. */
export interface Clock {
  now(): number;
  /** Gives the function that cancels the call. */
  after(delayMs: number, call: () => void): () => void;
}

export const systemClock: Clock = {
  // Every warm read asks, and `performance.now` takes a seventh longer.
  now() {
    const time = hrtime();
    return time[0] * 1e3 + time[1] / 1e6;
  },
  after(delayMs, call) {
    // After the sockets' turn, because a reply may have come while the event loop was held up.
    const timer = setTimeout(() => setImmediate(call), Math.max(1, Math.ceil(delayMs)));
    return () => clearTimeout(timer);
  },
};
