import { setTimeout as sleep } from "node:timers/promises";
import { forEachConcurrently } from "./concurrent.ts";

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

/** The memory that stays when each id is read and its result is kept. */
export async function bytesPerApp(
  ids: readonly string[],
  read: (id: string) => Promise<unknown>,
): Promise<number> {
  const kept: unknown[] = [];
  const before = await heldBytes();
  await forEachConcurrently(ids, async (id) => kept.push(await read(id)));
  return Math.max((await heldBytes()) - before, 1) / kept.length;
}
