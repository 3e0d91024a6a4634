import { setImmediate } from "node:timers/promises";
import { Gate } from "./gate.ts";

const SLICE_MS = 2;

/** A loop that lets timers and sockets run every few milliseconds, however many items there are. */
export async function forEachPaced<T>(items: Iterable<T>, visit: (item: T) => void): Promise<void> {
  let sliceEndsAt = performance.now() + SLICE_MS;
  for (const item of items) {
    visit(item);
    if (performance.now() <= sliceEndsAt) continue;
    await setImmediate();
    sliceEndsAt = performance.now() + SLICE_MS;
  }
}

const eventLoop = new Gate(1);
let sharedSliceEndsAt = 0;

/**
 * Lets timers and sockets run every few milliseconds, however many callers have work. `followUpMs` is for
 * what the work sets going, which the clock would show too late.
 */
export function paced<T>(work: () => T, followUpMs = 0): Promise<T> {
  return eventLoop.pass(async () => {
    if (performance.now() > sharedSliceEndsAt) {
      await setImmediate();
      sharedSliceEndsAt = performance.now() + SLICE_MS;
    }
    sharedSliceEndsAt -= followUpMs;
    return work();
  });
}
