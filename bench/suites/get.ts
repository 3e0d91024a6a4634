import type { RegisteredApp } from "hotshelf";
import { type Context, type Entrant, faster, share } from "../harness/context.ts";
import { latestOf, randomIds, readAll, workingIds, workingSetNotes } from "../harness/workloads.ts";
import { fillBentocache } from "../rivals/bentocache.ts";
import { Floor } from "../rivals/floor.ts";
import { warmNodeRedis } from "../rivals/node-redis.ts";
import { PlainRedis } from "../rivals/plain-redis.ts";

type Getter = Entrant<string, RegisteredApp | undefined>;

export async function run(context: Context): Promise<void> {
  const { registry, counters } = await context.replica();
  const apps = await readAll(workingIds(context), (id) => registry.get(id));
  const floor = new Floor(apps);
  const bentocache = await fillBentocache(context, apps);
  const inMemory: Getter[] = [
    { name: "floor", call: (id) => floor.get(id), versus: share(0.7) },
    { name: "bentocache", call: (id) => bentocache.get(id), versus: faster(15) },
  ];
  const shared = { inputs: randomIds(context), answer: latestOf, notes: workingSetNotes(context) };

  await context.case("get, warm", async (name) => {
    const plain = await PlainRedis.connect(context);
    const nodeRedis = await warmNodeRedis(context, workingIds(context));
    await context.compare(name, {
      ...shared,
      contenders: [
        { name: "hotshelf", call: (id) => registry.get(id), counters },
        ...inMemory,
        nodeRedis((client, id: string) => client.get(id)),
        { name: "plain Redis", call: (id) => plain.get(id), versus: faster() },
      ],
    });
  });

  await context.case("get, warm, with a caller", (name) => {
    // Callers vary and options are built for each call, as in a server.
    const tenants = context.random.sample(workingIds(context), 1024).map((_, index) => `tenant-${index}`);
    let calls = 0;
    const call = (id: string) =>
      registry.get(id, { caller: { tenant: tenants[calls++ % tenants.length], subject: "user-1" } });
    return context.compare(name, {
      ...shared,
      contenders: [{ name: "hotshelf", call, counters }, ...inMemory],
    });
  });

  await context.extra("get, warm, with the same caller", (name) => {
    const opts = { caller: { tenant: "tenant-1", subject: "user-1" } };
    return context.compare(name, {
      ...shared,
      contenders: [{ name: "hotshelf", call: (id) => registry.get(id, opts), counters }, ...inMemory],
    });
  });

  await context.extra("get, unknown app", (name) =>
    context.compare(name, {
      inputs: shared.inputs.map((id) => `${id}-absent`),
      contenders: [
        { name: "hotshelf", call: (id) => registry.get(id), counters },
        { name: "floor", call: (id) => floor.get(id), versus: share() },
      ],
    }),
  );
}
