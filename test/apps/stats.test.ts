import { describe, expect, it } from "vitest";
import { MemoryDataStore } from "../../src/index.ts";
import { APP, FRESH, latestOf, listed, put, putMany, putVersions } from "../../src/testing/fixtures.ts";
import { uniqueNamespace } from "../support/index.ts";
import { connect, STORES } from "./support/stores.ts";

it("a cold read counts as a miss and warm reads as hits", async () => {
  const options = { namespace: uniqueNamespace(), cache: { maxStalenessMs: 60_000 } };
  await put(await connect(options), APP);
  const store = await connect(options);
  expect(store.stats()).toMatchObject({
    apps: 1,
    revision: 1,
    hits: 0,
    misses: 0,
    cacheBytes: 0,
    rebuilds: 0,
  });
  const [first, ...later] = [
    await store.getLatest(APP),
    await store.getLatest(APP),
    await store.getLatest(APP),
  ];
  for (const app of later) expect(app).toBe(first);
  expect(store.stats()).toMatchObject({ hits: 2, misses: 1 });
  expect(store.stats().cacheBytes).toBeGreaterThan(0);
  expect(store.stats().leaseAgeMs).toBeLessThan(60_000);
});

it("the cache stays within maxBytes, even for a page that is larger", async () => {
  const store = await connect({ cache: { maxBytes: 50_000 } });
  const ids = await putMany(store, 40, { extra: "x".repeat(10_000) });
  expect(await listed(store)).toEqual(ids);
  for (const id of ids) {
    expect((await store.getLatest(id)).latest.manifest.extra).toHaveLength(10_000);
    expect(store.stats().cacheBytes).toBeLessThanOrEqual(50_000);
  }
});

it("the memory store never waits for a body, even after a removal", async () => {
  const store = new MemoryDataStore();
  await putVersions(store, "1.0.0", "1.1.0", "1.2.0");
  await store.remove(APP, { version: "1.1.0" });
  await store.setLatest(APP, "1.0.0");
  expect([await latestOf(store), store.stats().misses]).toEqual(["1.0.0", 0]);
});

it("an uncached store keeps nothing", async () => {
  const store = await connect({ cache: false });
  await put(store, APP);
  await store.getLatest(APP);
  expect(store.stats()).toMatchObject({ apps: 0, hits: 0, cacheBytes: 0, leaseAgeMs: 0 });
});

it("isolated: namespaces in one Redis never meet", async () => {
  const namespace = uniqueNamespace();
  const [store, ...others] = await Promise.all(
    ["", ":apps", "*"].map((suffix) => connect({ namespace: namespace + suffix })),
  );
  await put(store, APP);
  for (const other of others) expect(await listed(other, {}, FRESH)).toEqual([]);
});

describe.each(STORES)("%s", (_, open) => {
  it("a watcher that falls far behind gets one reset, and then goes on", async () => {
    const [store] = await open();
    const watcher = store.watch();
    const ids = await putMany(store, 12_000);
    await put(store, APP);
    const events = [];
    const reading = (async () => {
      for await (const event of watcher) {
        if (event.id === "app.last") return;
        events.push(event);
      }
    })();
    await expect.poll(() => events.length).toBeGreaterThan(0);
    await put(store, "app.last");
    await reading;
    expect(events.filter(({ type }) => type === "reset")).toHaveLength(1);
    expect(events.length).toBeLessThan(ids.length);
  });
});
