import { codeOf, versionOf } from "../data/catalog.ts";
import { PlainRedis } from "../rivals/plain-redis.ts";
import { forEachConcurrently } from "./concurrent.ts";
import type { Context } from "./context.ts";

export async function seedRegistry(context: Context): Promise<void> {
  const { store } = await context.replica({ cache: false });
  const withCode = new Set(context.catalog.workingSet);
  // One by one: writes made at once may land in any order, and the suites rely on the order of recency.
  for (const card of context.catalog.cards)
    await store.putVersion({ version: versionOf(card), code: withCode.has(card) ? codeOf(card) : undefined });
}

export async function seedPlainRedis(context: Context): Promise<void> {
  const plain = await PlainRedis.connect(context);
  await forEachConcurrently([...context.catalog.cards.entries()], ([index, card]) => plain.add(card, index));
}
