import type { Page } from "hotshelf";
import { type Context, faster, share } from "../harness/context.ts";
import {
  allIds,
  everyPage,
  idsOf,
  latestOf,
  latestOfEach,
  type PageRequest,
  randomIdSets,
} from "../harness/workloads.ts";
import { PlainRedis } from "../rivals/plain-redis.ts";

export async function run(context: Context): Promise<void> {
  const { registry, counters } = await context.replica({ cache: false });
  const plain = await PlainRedis.connect(context);
  const hotshelf = { name: "hotshelf", counters, expect: "misses" } as const;
  const step = Math.min(200, Math.ceil(context.apps / 500));
  const pages = context.random.sample(await everyPage(context, registry, "name", step));

  await context.case("cache: false, get", (name) =>
    context.compare(name, {
      inputs: context.random.sample(allIds(context)),
      answer: latestOf,
      longerTurns: 2,
      contenders: [
        { ...hotshelf, call: (id) => registry.get(id) },
        { name: "plain Redis", call: (id) => plain.get(id), versus: share(0.7) },
      ],
    }),
  );

  await context.case("cache: false, page of 50", (name) =>
    context.compare(name, {
      inputs: pages,
      answer: latestOfEach,
      longerTurns: 3,
      contenders: [
        { ...hotshelf, call: ({ cursor }) => registry.list({ cursor }) },
        { name: "plain Redis", call: (page) => plain.page(page), versus: share(0.8) },
      ],
    }),
  );

  await context.case("cache: false, 100 ids", (name) =>
    context.compare(name, {
      inputs: randomIdSets(context, allIds(context)).slice(0, 500),
      answer: latestOfEach,
      longerTurns: 3,
      contenders: [
        { ...hotshelf, call: (ids) => registry.list({ ids }) },
        { name: "plain Redis", call: (ids) => plain.getMany(ids), versus: share(0.8) },
      ],
    }),
  );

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
