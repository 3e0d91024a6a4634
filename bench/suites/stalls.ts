import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { MAX_IDS_PER_QUERY, MAX_PAGE_SIZE, type Registry } from "hotshelf";
import { Catalog } from "../data/catalog.ts";
import type { Context, Replica } from "../harness/context.ts";
import { registryKeys } from "../harness/redis.ts";
import { MANY_APPS } from "../harness/results.ts";
import { reportStalls } from "../harness/stalls.ts";

export async function run(context: Context): Promise<void> {
  // Not `context.catalog`, which would stay on the heap and lengthen collections.
  const ids = context.random.sample(new Catalog(context.apps).cards, MAX_IDS_PER_QUERY).map(({ id }) => id);
  const measure = (title: string, work: () => Promise<unknown>) =>
    context.case(`stalls, ${title}`, (name) => reportStalls(context, name, MANY_APPS, work));
  const heavyReads: Record<string, (registry: Registry) => Promise<unknown>> = {
    "the largest page and id set": async (registry) => {
      await registry.list({ limit: MAX_PAGE_SIZE });
      assert.equal((await registry.list({ ids })).items.length, ids.length);
    },
    "a search that finds nothing": async (registry) =>
      assert.deepEqual((await registry.list({ q: "no such app" })).items, []),
    "counts of a one-letter q": async (registry) =>
      assert((await registry.listSummaries({ q: "o", counts: true }, { unscoped: true })).total),
  };

  const uncached = await context.replica({ cache: false });
  for (const [title, read] of Object.entries(heavyReads)) {
    await measure(`cache: false, ${title}`, () => read(uncached.registry));
  }

  let started: Replica | undefined;
  await measure("start-up", async () => {
    started = await context.replica();
  });
  const replica = started ?? (await context.replica());
  for (const [title, read] of Object.entries(heavyReads)) await measure(title, () => read(replica.registry));

  await context.case("stalls, rebuild after a restore", async (name) => {
    // To a replica, an earlier tip and log in the place of the present ones are a restore.
    const redis = await context.redis();
    const keys = (await registryKeys(redis, context.namespace)).filter((key) => /:(head|log)$/.test(key));
    const moveOn = async () => {
      for (const key of keys) await redis.copy(key, `${key}:earlier`);
      for (const visibility of ["private", null] as const)
        await replica.registry.setLifecycle(ids[0] as string, { visibility });
    };
    const restore = async () => {
      const { rebuilds } = replica.store.stats();
      await redis.multi(keys.map((key) => ["rename", `${key}:earlier`, key])).exec();
      while (replica.store.stats().rebuilds === rebuilds) await sleep(10);
      assert.equal(replica.store.stats().apps, context.apps);
    };
    await moveOn();
    await reportStalls(context, name, MANY_APPS, restore);
    await context.profile(name, () => moveOn().then(restore));
  });
}
