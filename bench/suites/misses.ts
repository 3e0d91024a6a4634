import type { RegisteredApp } from "hotshelf";
import { LRUCache } from "lru-cache";
import { forEachConcurrently } from "../harness/concurrent.ts";
import { type Context, faster, share } from "../harness/context.ts";
import { raceFromRedis } from "../harness/from-redis.ts";
import { bytesPerApp } from "../harness/heap.ts";
import { allIds, workingIds } from "../harness/workloads.ts";
import { PlainRedis } from "../rivals/plain-redis.ts";

const ZIPF_BYTES = 56e6;

export async function run(context: Context): Promise<void> {
  const { random, apps } = context;
  const plain = await PlainRedis.connect(context);
  // Caches that nothing fits in.
  const cold = await context.replica({ cache: { maxBytes: 1 } }, 1);

  await raceFromRedis(context, cold, "cold");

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

  await context.case(`get, Zipf, reading manifests, in ${ZIPF_BYTES / 1e6} MB`, async (name) => {
    // Each holds as many apps as really fit, by the heap that a sample of its own takes.
    const sample = allIds(context).slice(0, 1000);
    const probe = await context.replica();
    const ourBytes = await bytesPerApp(sample, (id) => probe.registry.get(id));
    const maxBytes = Math.floor((ZIPF_BYTES / ourBytes) * (probe.store.stats().cacheBytes / sample.length));
    await probe.store.close();
    const { registry, counters } = await context.replica({ cache: { maxBytes } });
    const lru = new LRUCache<string, RegisteredApp>({
      max: Math.floor(ZIPF_BYTES / (await bytesPerApp(sample, (id) => plain.get(id)))),
    });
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
    await forEachConcurrently(random.zipf(byPopularity, apps * 5), (id) =>
      Promise.all([registry.get(id), throughLru(id)]),
    );
    await context.compare(name, {
      inputs: random.zipf(byPopularity, context.settings.scale.queries * 32),
      answer: (app) => app?.latest.manifest,
      longerTurns: 2,
      contenders: [
        { name: "hotshelf", call: (id) => registry.get(id), counters, expect: "either" },
        {
          name: "an LRU over plain Redis",
          call: throughLru,
          counters: () => counted,
          expect: "either",
          versus: faster(8),
        },
        { name: "plain Redis", call: (id) => plain.get(id), versus: faster() },
      ],
      notes: ["The LRU is never invalidated and does not freeze what it shares."],
    });
  });
}
