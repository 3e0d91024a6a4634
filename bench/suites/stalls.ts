import assert from "node:assert/strict";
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

  await context.case("stalls, rebuild after a flush and a restore", async (name) => {
    // To a replica, moving its namespace's keys aside is a flush, and moving them back a restore.
    const redis = await context.redis();
    const keys = await registryKeys(redis, context.namespace);
    const rename = (from: string, to: string) =>
      redis.multi(keys.map((key) => ["rename", key + from, key + to])).exec();
    const expectApps = async (count: number) => {
      await replica.registry.listSummaries({ limit: 1 }, { fresh: true });
      assert.equal(replica.store.stats().apps, count);
    };
    const flushAndRestore = async () => {
      await rename("", ":aside");
      await expectApps(0).finally(() => rename(":aside", ""));
      await expectApps(context.apps);
    };
    await reportStalls(context, name, MANY_APPS, flushAndRestore);
    await context.profile(name, flushAndRestore);
  });
}
