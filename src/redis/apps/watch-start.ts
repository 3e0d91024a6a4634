import type { Connection } from "../connection.ts";

/** Each reading of Redis's clock is early by the time that its reply took, so the best of a few is kept. */
const CLOCK_READINGS = 8;

/**
 * The time on Redis's clock that a `watch` call stands for. A write on another connection can overtake
 * the question, so the answer errs towards the past: a watcher may get a change from just before its
 * call, but misses none after it.
 */
export async function watchStartUs(connection: Connection): Promise<number> {
  const calledAt = performance.now();
  let startUs = connection.repliedAtUs;
  try {
    for (let reading = 0; reading < CLOCK_READINGS; reading++) {
      const { nowUs } = await connection.read("inspect", [], []);
      startUs = Math.max(startUs, nowUs - (performance.now() - calledAt) * 1000);
    }
  } catch {
    // The last reply before the call is a safe start too.
  }
  return startUs;
}
