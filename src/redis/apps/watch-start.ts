import type { Connection } from "../transport/connection.ts";

/** Each reading of Redis's clock is early by the time that its reply took, so the best of a few is kept. */
const CLOCK_READINGS = 8;

/**
 * The time of the last change before a `watch` call. A write on another connection can overtake the
 * question, so where the clock leaves doubt the answer errs towards the past: a watcher may get a change
 * from just before its call, but misses none after it.
 */
export async function watchStartUs(connection: Connection): Promise<number> {
  const calledAt = performance.now();
  let startUs = connection.tip.changedAtUs;
  try {
    for (let reading = 0; reading < CLOCK_READINGS; reading++) {
      const { tip, nowUs } = await connection.read("inspect", [], []);
      startUs = Math.max(startUs, nowUs - (performance.now() - calledAt) * 1000);
      if (tip.changedAtUs <= startUs) return tip.changedAtUs;
    }
  } catch {
    // The last tip seen before the call is a safe start too.
  }
  return startUs;
}
