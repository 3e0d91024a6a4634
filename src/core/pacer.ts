import { setImmediate } from "node:timers/promises";

const SLICE_MS = 2;

/** Cuts a long loop into slices, so that it never holds up the event loop: `if (pacer.due) await pacer.pause()`. */
export class Pacer {
  #sliceEndsAt = performance.now() + SLICE_MS;

  get due(): boolean {
    return performance.now() > this.#sliceEndsAt;
  }

  async pause(): Promise<void> {
    await setImmediate();
    this.#sliceEndsAt = performance.now() + SLICE_MS;
  }
}

/** A loop that lets timers and sockets run every few milliseconds, however many items there are. */
export async function forEachPaced<T>(items: Iterable<T>, visit: (item: T) => void): Promise<void> {
  const pacer = new Pacer();
  for (const item of items) {
    visit(item);
    if (pacer.due) await pacer.pause();
  }
}
