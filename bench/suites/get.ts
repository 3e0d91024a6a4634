import type { RegisteredApp } from "hotshelf";
import { type Context, faster, share } from "../harness/context.ts";
import { raceOneApp } from "../harness/one-app.ts";
import { latestOf, randomIds, readAll, workingIds } from "../harness/workloads.ts";
import { fillBentocache } from "../rivals/bentocache.ts";
import { Floor } from "../rivals/floor.ts";
import { warmNodeRedis } from "../rivals/node-redis.ts";
import { PlainRedis } from "../rivals/plain-redis.ts";

export async function run(context: Context): Promise<void> {
  const replica = await context.replica();
  const { registry, counters } = replica;
  const values = await readAll(workingIds(context), async (id) => (await registry.get(id)) as RegisteredApp);
  const bentocache = await fillBentocache(context, values);
  const plain = await PlainRedis.connect(context);
  const nodeRedis = await warmNodeRedis(context, workingIds(context));
  await raceOneApp(context, replica, {
    names: ["get", "peek"],
    read: registry.get,
    peek: registry.peek,
    values,
    floorShare: 0.7,
    answer: latestOf,
    others: [
      { name: "bentocache", call: (id) => bentocache.get(id), versus: faster(15) },
      nodeRedis((client, id: string) => client.get(id)),
      { name: "plain Redis", call: (id) => plain.get(id), versus: faster() },
    ],
  });

  await context.extra("get, unknown app", (name) => {
    const floor = new Floor(values);
    return context.compare(name, {
      inputs: randomIds(context).map((id) => `${id}-absent`),
      contenders: [
        { name: "hotshelf", call: (id) => registry.get(id), counters },
        { name: "floor", call: (id) => floor.get(id), versus: share() },
      ],
    });
  });
}
