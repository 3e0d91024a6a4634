import { type Card, codeOf, versionOf } from "../data/catalog.ts";
import { PlainRedis } from "../rivals/plain-redis.ts";
import { forEachConcurrently } from "./concurrent.ts";
import type { Context } from "./context.ts";

export async function seedRegistry(context: Context): Promise<void> {
  const { store } = await context.replica({ cache: false });
  const withCode = new Set(context.catalog.workingSet);
  const put = (card: Card) =>
    store.putVersion({ version: versionOf(card), code: withCode.has(card) ? codeOf(card) : undefined });
  const [first, ...rest] = context.catalog.cards;
  // The first write loads the script. After it, one connection keeps the writes in order.
  await put(first as Card);
  await forEachConcurrently(rest, put);
}

export async function seedPlainRedis(context: Context): Promise<void> {
  const plain = await PlainRedis.connect(context);
  await forEachConcurrently([...context.catalog.cards.entries()], ([index, card]) => plain.add(card, index));
}
