import { setTimeout as sleep } from "node:timers/promises";

/** What survives a full collection, buffers included. Needs --expose-gc. */
export async function heldBytes(): Promise<number> {
  // Buffers are freed some time after the collection that finds them dead.
  for (let pass = 0; pass < 2; pass++) {
    await sleep(20);
    globalThis.gc?.();
  }
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}
