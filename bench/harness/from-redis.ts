// The races of reads that go to Redis, which `cache: false` and a cold cache share.
import type { Page, RegisteredApp } from "hotshelf";
import { PlainRedis } from "../rivals/plain-redis.ts";
import { type Context, faster, type Replica, share, type Versus } from "./context.ts";
import { allIds, everyPage, type PageRequest, randomIdSets } from "./workloads.ts";

/** Bodies are decoded lazily, so each race is run for both ways of reading. */
const READINGS = [
  {
    way: "manifests",
    read: (app: RegisteredApp) => app.latest.manifest.displayName,
    one: faster(1.3),
    many: faster(4),
  },
  {
    way: "every action",
    read: (app: RegisteredApp) => app.latest.actions.map(({ key }) => key),
    one: share(0.55),
    many: share(0.55),
  },
];

export function spreadPages(context: Context, { registry }: Replica): Promise<PageRequest[]> {
  const step = Math.min(200, Math.ceil(context.apps / 500));
  return everyPage(context, registry, "name", step).then((pages) => context.random.sample(pages));
}

export async function raceFromRedis(context: Context, replica: Replica, mode: string): Promise<void> {
  const { registry, counters } = replica;
  const plain = await PlainRedis.connect(context);
  const pages = await spreadPages(context, replica);

  for (const { way, read, one, many } of READINGS) {
    const readEach = ({ items }: Page<RegisteredApp>) => items.map((app) => read(app));
    const race = <Input>(
      what: string,
      inputs: Input[],
      versus: Versus,
      ours: (input: Input) => Promise<unknown>,
      theirs: typeof ours,
    ) =>
      context.case(`${mode}, ${what}, reading ${way}`, (name) =>
        context.compare(name, {
          inputs,
          longerTurns: 2,
          contenders: [
            { name: "hotshelf", call: ours, counters, expect: "misses" },
            { name: "plain Redis", call: theirs, versus },
          ],
        }),
      );
    await race(
      "get",
      context.random.sample(allIds(context)),
      one,
      async (id) => read((await registry.get(id)) as RegisteredApp),
      async (id) => read((await plain.get(id)) as RegisteredApp),
    );
    await race(
      "page of 50",
      pages,
      many,
      async ({ cursor }) => readEach(await registry.list({ cursor })),
      async (page) => readEach(await plain.page(page)),
    );
    await race(
      "100 ids",
      randomIdSets(context, allIds(context)).slice(0, 500),
      many,
      async (ids) => readEach(await registry.list({ ids })),
      async (ids) => readEach(await plain.getMany(ids)),
    );
  }
}
