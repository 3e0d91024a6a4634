import { Pacer } from "../core/pacer.ts";

/** A loop that lets timers and sockets run every few milliseconds, however many items there are. */
export async function forEachPaced<T>(items: Iterable<T>, visit: (item: T) => void): Promise<void> {
  const pacer = new Pacer();
  for (const item of items) {
    visit(item);
    if (pacer.due) await pacer.pause();
  }
}
