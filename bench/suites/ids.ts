import type { Page, RegisteredApp } from "hotshelf";
import { type Context, faster, share } from "../harness/context.ts";
import { latestOfEach, randomIdSets, readAll, workingIds, workingSetNotes } from "../harness/workloads.ts";
import { fillBentocache } from "../rivals/bentocache.ts";
import { Floor } from "../rivals/floor.ts";
import { fillLayeredLoaders } from "../rivals/layered-loader.ts";
import { warmNodeRedis } from "../rivals/node-redis.ts";
import { PlainRedis } from "../rivals/plain-redis.ts";

export async function run(context: Context): Promise<void> {
  await context.case("list, 100 ids", async (name) => {
    const { registry, counters } = await context.replica();
    const apps = await readAll(workingIds(context), async (id) => (await registry.get(id)) as RegisteredApp);
    const floor = new Floor(apps);
    const bentocache = await fillBentocache(context, apps);
    const loaders = await fillLayeredLoaders(context, apps);
    const nodeRedis = await warmNodeRedis(context, workingIds(context));
    const plain = await PlainRedis.connect(context);

    await context.compare<string[], Page<RegisteredApp>>(name, {
      inputs: randomIdSets(context),
      answer: (page) => latestOfEach(Array.isArray(page) ? { items: page } : page),
      contenders: [
        { name: "hotshelf", call: (ids) => registry.list({ ids }), counters },
        { name: "floor", call: (ids) => floor.getMany(ids), versus: share(0.4) },
        ...loaders.map(({ name, loader }) => ({
          name,
          call: (ids: string[]) => loader.getMany(ids) as never,
          versus: faster(3),
        })),
        { name: "bentocache", call: (ids) => bentocache.getMany(ids), versus: faster(50) },
        nodeRedis((client, ids: string[]) => client.getMany(ids)),
        { name: "plain Redis", call: (ids) => plain.getMany(ids), versus: faster() },
      ],
      notes: workingSetNotes(context),
    });
  });
}
