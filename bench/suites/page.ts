import type { AppSort, Page, RegisteredApp } from "hotshelf";
import { type Context, faster, share } from "../harness/context.ts";
import {
  everyPage,
  idsOf,
  latestOfEach,
  type PageRequest,
  randomPages,
  readAll,
  workingSetNotes,
} from "../harness/workloads.ts";
import { fillBentocache } from "../rivals/bentocache.ts";
import { warmNodeRedis } from "../rivals/node-redis.ts";
import { PlainRedis } from "../rivals/plain-redis.ts";

const SORTS: AppSort[] = ["name", "-name", "recent", "-recent"];

export async function run(context: Context): Promise<void> {
  const { registry, counters } = await context.replica();
  const plain = await PlainRedis.connect(context);
  const list = ({ sort, cursor }: PageRequest) => registry.list({ sort, cursor });
  const warm = (requests: PageRequest[], sort: AppSort) =>
    readAll(
      requests.map(({ cursor }) => cursor),
      (cursor) => registry.list({ sort, cursor }),
    );

  for (const sort of SORTS) {
    await context.case(`list, page of 50, sort ${sort}`, async (name) => {
      const inputs = randomPages(context, await everyPage(context, registry, sort));
      const pages = await warm(inputs, sort);
      const bentocache = await fillBentocache(context, pages);
      // The order makes no difference to node-redis, which spends its time decoding.
      const ids = () => [...new Set(pages.flatMap(([, page]) => idsOf(page)))];
      const nodeRedis = sort === "name" ? [await warmNodeRedis(context, ids(), inputs)] : [];
      await context.compare<PageRequest, Page<RegisteredApp>>(name, {
        inputs,
        answer: latestOfEach,
        contenders: [
          { name: "hotshelf", call: list, counters },
          { name: "bentocache", call: ({ cursor }) => bentocache.get(cursor), versus: faster(2) },
          ...nodeRedis.map((enter) => enter((client, page: PageRequest) => client.page(page))),
          { name: "plain Redis", call: (page) => plain.page(page), versus: faster(2000) },
        ],
        notes: [
          "bentocache holds each page whole, which it could not keep true.",
          ...workingSetNotes(context),
        ],
      });
    });
  }

  await context.extra("list, deep pages", async (name) => {
    const all = await everyPage(context, registry, "name");
    const count = Math.min(1000, Math.ceil(all.length / 10));
    const [first, last] = [all.slice(0, count), all.slice(-count)];
    await warm([...first, ...last], "name");
    await context.compare(name, {
      inputs: context.random.sample(last),
      contenders: [
        { name: "the last pages", call: list, counters },
        {
          name: "the first pages",
          call: list,
          counters,
          inputs: context.random.sample(first),
          versus: share(),
        },
      ],
    });
  });
}
