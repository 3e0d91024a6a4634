import type { RegisteredApp } from "hotshelf";
import { LRUCache } from "lru-cache";
import { cachedBytes } from "../data/catalog.ts";
import { forEachConcurrently } from "../harness/concurrent.ts";
import { type Context, faster, share } from "../harness/context.ts";
import { allIds, latestOf, workingIds } from "../harness/workloads.ts";
import { PlainRedis } from "../rivals/plain-redis.ts";

export async function run(context: Context): Promise<void> {
  const { random, apps } = context;
  const plain = await PlainRedis.connect(context);
  // Caches that nothing fits in.
  const cold = await context.replica({ cache: { maxBytes: 1 } }, 1);

  await context.extra("get, cold", (name) =>
    context.compare(name, {
      inputs: random.sample(allIds(context)),
      answer: latestOf,
      contenders: [
        { name: "hotshelf", call: (id) => cold.registry.get(id), counters: cold.counters, expect: "misses" },
        { name: "plain Redis", call: (id) => plain.get(id), versus: share() },
      ],
    }),
  );

  await context.extra("load, cold", (name) => {
    const inputs = workingIds(context);
    return context.compare<string, unknown>(name, {
      inputs,
      contenders: [
        { name: "hotshelf", call: (id) => cold.registry.load(id) },
        { name: "a cold get", call: (id) => cold.registry.get(id), inputs, versus: share() },
      ],
    });
  });
  await cold.store.close();

  await context.extra("get, Zipf, cache a tenth of the catalog", async (name) => {
    const maxBytes = Math.ceil(cachedBytes(context.catalog.cards) / 10);
    const { registry, counters } = await context.replica({ cache: { maxBytes } });
    const lru = new LRUCache<string, RegisteredApp>({ max: Math.ceil(apps / 10) });
    const counted = { hits: 0, misses: 0 };
    const throughLru = async (id: string) => {
      let app = lru.get(id);
      counted[app ? "hits" : "misses"]++;
      if (!app) {
        app = await plain.get(id);
        lru.set(id, app);
      }
      return app;
    };
    const byPopularity = random.sample(allIds(context));
    // Enough to fill both caches, and not the sequence that is timed.
    await forEachConcurrently(random.zipf(byPopularity, apps / 2), (id) =>
      Promise.all([registry.get(id), throughLru(id)]),
    );
    await context.compare(name, {
      inputs: random.zipf(byPopularity, context.settings.scale.queries * 32),
      answer: latestOf,
      longerTurns: 2,
      contenders: [
        { name: "hotshelf", call: (id) => registry.get(id), counters, expect: "either" },
        {
          name: "an LRU over plain Redis",
          call: throughLru,
          counters: () => counted,
          expect: "either",
          versus: share(),
        },
        { name: "plain Redis", call: (id) => plain.get(id), versus: faster() },
      ],
      notes: ["The LRU is never invalidated and does not freeze what it shares."],
    });
  });
}
