import { times } from "../data/random.ts";

/** Starts the items in order, with a bounded number under way. */
export async function forEachConcurrently<T>(items: readonly T[], work: (item: T) => unknown): Promise<void> {
  const queue = items.values();
  await Promise.all(
    times(32, async () => {
      for (const item of queue) await work(item);
    }),
  );
}
