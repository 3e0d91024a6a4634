import { hrtime } from "node:process";

/** Monotonic time in milliseconds. Tests pass one that they move by hand. */
export interface Clock {
  now(): number;
  /** Gives the function that cancels the call. */
  after(delayMs: number, call: () => void): () => void;
}

/** More than the two clocks can drift apart unless the machine has slept, or the wall clock was set. */
const LEAP_MS = 20;
const sleep = { totalMs: 0, nextLookAt: 0, wallLeadMs: Number.POSITIVE_INFINITY };

/** The monotonic clock stands still while the machine is suspended, and a lease must not. */
function countSleep(time: number): void {
  const wallLeadMs = Date.now() - time;
  if (wallLeadMs - sleep.wallLeadMs > LEAP_MS) sleep.totalMs += wallLeadMs - sleep.wallLeadMs;
  sleep.wallLeadMs = wallLeadMs;
  sleep.nextLookAt = time + 1;
}

export const systemClock: Clock = {
  // Every warm read asks, and `performance.now` takes a seventh longer.
  now() {
    const parts = hrtime();
    const time = parts[0] * 1e3 + parts[1] / 1e6;
    if (time > sleep.nextLookAt) countSleep(time);
    return time + sleep.totalMs;
  },
  after(delayMs, call) {
    // After the sockets' turn, because a reply may have come while the event loop was held up.
    const timer = setTimeout(() => setImmediate(call), Math.max(1, Math.ceil(delayMs)));
    return () => clearTimeout(timer);
  },
};
