import { performance } from "node:perf_hooks";

/** Monotonic time in milliseconds. Tests pass one that they move by hand. */
export interface Clock {
  now(): number;
  /** Gives the function that cancels the call. */
  after(delayMs: number, call: () => void): () => void;
}

export const systemClock: Clock = {
  now: () => performance.now(),
  after(delayMs, call) {
    // After the sockets' turn, because a reply may have come while the event loop was held up.
    const timer = setTimeout(() => setImmediate(call), Math.max(1, Math.ceil(delayMs)));
    return () => clearTimeout(timer);
  },
};
