import type { Page } from "hotshelf";
import { type Context, faster } from "../harness/context.ts";
import { raceFromRedis, spreadPages } from "../harness/from-redis.ts";
import { idsOf, type PageRequest } from "../harness/workloads.ts";
import { PlainRedis } from "../rivals/plain-redis.ts";

export async function run(context: Context): Promise<void> {
  const replica = await context.replica({ cache: false });
  await raceFromRedis(context, replica, "cache: false");

  const { registry, counters } = replica;
  const plain = await PlainRedis.connect(context);
  const hotshelf = { name: "hotshelf", counters, expect: "misses" } as const;
  const pages = await spreadPages(context, replica);
  await context.case("cache: false, page of 50 summaries", (name) =>
    context.compare<PageRequest, Page<{ id: string }>>(name, {
      inputs: pages,
      answer: idsOf,
      longerTurns: 2,
      contenders: [
        { ...hotshelf, call: ({ cursor }) => registry.listSummaries({ cursor }) },
        { name: "plain Redis's full pages", call: (page) => plain.page(page), versus: faster(10) },
        { name: "hotshelf's full pages", call: ({ cursor }) => registry.list({ cursor }), versus: faster() },
      ],
    }),
  );
}
