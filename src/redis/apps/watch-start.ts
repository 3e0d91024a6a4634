import type { Connection } from "../connection.ts";

/** A reply this prompt is taken to show Redis as it was at the call. */
const PROMPT_MS = 2;

/**
 * The time on Redis's clock that a `watch` call stands for. Where the answer is slow or fails, it errs
 * towards the past: a watcher may then get a change from just before its call, but misses none after it.
 */
export async function watchStartUs(connection: Connection): Promise<number> {
  const { repliedAtUs } = connection;
  const askedAt = performance.now();
  try {
    const { nowUs } = await connection.read("inspect", [], []);
    return Math.max(repliedAtUs, nowUs - Math.max(0, performance.now() - askedAt - PROMPT_MS) * 1000);
  } catch {
    return repliedAtUs;
  }
}
