import { setImmediate } from "node:timers/promises";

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
