import { forEachConcurrently } from "../harness/concurrent.ts";
import type { Context } from "../harness/context.ts";
import { bytesPerApp, heldBytes } from "../harness/heap.ts";
import { registryKeys } from "../harness/redis.ts";
import { type Figure, MANY_APPS } from "../harness/results.ts";
import { workingIds } from "../harness/workloads.ts";

const MILLION = 1e6;

export async function run(context: Context): Promise<void> {
  const { apps, catalog, report } = context;
  const ids = workingIds(context).slice(0, 4000);
  // Half of the ids overflow it twice over.
  const maxBytes = ids.length * 2000;
  // Compiled code and connection buffers are paid for once, not by the app.
  await (await context.replica({ cache: false }, 1)).registry.load(ids[0] as string);

  await context.case("memory, index", async (name) => {
    const before = await heldBytes();
    const { store } = await context.replica();
    const perApp = ((await heldBytes()) - before) / apps;
    report({
      name,
      figures: [
        {
          label: "of heap an app",
          value: perApp / 1000,
          unit: "KB",
          target: { atMost: 1.5, apps: MANY_APPS },
        },
        { label: "for 1,000,000 apps, extrapolated", value: (perApp * MILLION) / 1e9, unit: "GB" },
      ],
      notes: ["Heap is what survives a full collection, buffers included. A KB is 1,000 bytes."],
    });
    await store.close();
  });

  await context.case("memory, a warm app", async (name) => {
    const { store, registry } = await context.replica();
    const unread = await bytesPerApp(ids, (id) => registry.get(id));
    const more = await bytesPerApp(ids, async (id) => JSON.stringify(await registry.get(id)).length);
    const figures: Figure[] = [
      { label: "with its actions unread", value: unread / 1000, unit: "KB", target: { atMost: 10 } },
      { label: "read whole", value: (unread + more) / 1000, unit: "KB", target: { atMost: 45 } },
    ];
    report({ name, figures });
    await store.close();
  });

  /** Overflows a cache, and then reads as much again: a bounded one has stopped growing. */
  async function fill(bound: string, read: (id: string) => Promise<unknown>): Promise<Figure[]> {
    const before = await heldBytes();
    await forEachConcurrently(ids.slice(0, ids.length / 2), read);
    const full = (await heldBytes()) - before;
    await forEachConcurrently(ids.slice(ids.length / 2), read);
    const later = (await heldBytes()) - before;
    return [
      { label: `as ${bound}`, value: maxBytes / 1e6, unit: "MB" },
      { label: "that in real heap", value: later / maxBytes, unit: "×", target: { atMost: 1.5 } },
      { label: "the heap after twice the reads", value: later / full, unit: "×", target: { atMost: 1.1 } },
    ];
  }

  await context.case("memory, bodies", async (name) => {
    const { store, registry } = await context.replica({ cache: { maxBytes } });
    const figures = await fill("cache.maxBytes", (id) => registry.get(id));
    const value = store.stats().cacheBytes / maxBytes;
    figures.push({ label: "of the bound in use", value, unit: "%", target: { atMost: 1, apps: "any" } });
    report({ name, figures });
    await store.close();
  });

  await context.case("memory, loaded apps", async (name) => {
    // No bodies are cached, so all that stays is the load cache's.
    const { store, registry } = await context.replica({ cache: { maxBytes: 1 } }, maxBytes);
    report({ name, figures: await fill("loadCache.maxBytes", (id) => registry.load(id)) });
    await store.close();
  });

  await context.case("memory, Redis", async (name) => {
    const redis = await context.redis();
    const bytes = { bodies: 0, code: 0, log: 0, rest: 0 };
    for (const key of await registryKeys(redis, context.namespace)) {
      const part = (["bodies", "code", "log"] as const).find((each) => key.endsWith(`:${each}`)) ?? "rest";
      bytes[part] += Number(await redis.memory("USAGE", key, "SAMPLES", 2000));
    }
    const perApp = (bytes.bodies + bytes.rest) / apps;
    report({
      name,
      figures: [
        { label: "an app in rows and indexes", value: bytes.rest / apps / 1000, unit: "KB" },
        { label: "a version's body", value: bytes.bodies / apps / 1000, unit: "KB" },
        { label: "a version's code", value: bytes.code / catalog.workingSet.length / 1000, unit: "KB" },
        { label: "of change log", value: bytes.log / 1e6, unit: "MB" },
        {
          label: "for 1,000,000 apps without code, extrapolated",
          value: (perApp * MILLION) / 1e9,
          unit: "GB",
        },
      ],
    });
  });
}
