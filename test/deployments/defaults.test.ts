import { describe, expect, it, onTestFinished, vi } from "vitest";
import { createRegistry } from "../../src/index.ts";
import {
  APP,
  FRESH,
  latestOf,
  listed,
  OTHER,
  outwait,
  put,
  putVersions,
  refused,
} from "../../src/testing/fixtures.ts";
import { writeApp } from "../apps/support/folders.ts";
import { ask } from "../faults/pair.ts";
import {
  createEntry,
  entryIds,
  expectBothRegistriesWork,
  openApps,
  openEntries,
  proxyTo,
  server,
} from "./support.ts";

it("a policy that can evict the registry is refused by name, and the others are accepted", async () => {
  const redis = await server();
  for (const policy of ["allkeys-lru", "allkeys-lfu", "allkeys-random"]) {
    await ask(redis, "CONFIG", "SET", "maxmemory-policy", policy);
    expect(await refused("storage_error", openApps({ url: redis.url }))).toContain(policy);
    await expect(openEntries({ url: redis.url })).rejects.toThrow(policy);
  }
  await ask(redis, "CONFIG", "SET", "maxmemory-policy", "volatile-lru");
  await expectBothRegistriesWork({ url: redis.url });
  expect(await ask(redis, "INFO", "keyspace")).toContain("expires=0");
});

it("an evicting policy is refused where only a plain INFO tells it, and also once it is set later", async () => {
  const redis = await server(["--maxmemory-policy", "allkeys-lru"]);
  const proxy = await proxyTo(redis);
  proxy.rewrite("redis.pcall('INFO'", "redis.pcall('NONE'");
  expect(await refused("storage_error", openApps({ url: proxy.url }))).toContain("allkeys-lru");

  await ask(redis, "CONFIG", "SET", "maxmemory-policy", "noeviction");
  const store = await openApps({ url: redis.url });
  await put(store, APP);
  await ask(redis, "CONFIG", "SET", "maxmemory-policy", "allkeys-lfu");
  const later = vi.spyOn(performance, "now").mockImplementation(() => process.uptime() * 1000 + 11_000);
  onTestFinished(() => later.mockRestore());
  await expect.poll(() => put(store, APP).catch((error) => error.message)).toContain("allkeys-lfu");
});

it("atomic: a full server refuses new data whole, and still serves reads and removals", async () => {
  const redis = await server();
  const options = { url: redis.url };
  const [store, entries] = [await openApps(options), await openEntries(options)];
  await putVersions(store, "1.0.0", "2.0.0");
  await createEntry(entries, "app:one");
  await ask(redis, "CONFIG", "SET", "maxmemory", 1);

  for (const write of [
    () => put(store, OTHER),
    () => put(store, APP, "3.0.0"),
    () => store.setLatest(APP, "1.0.0"),
    () => store.patchOverlay(APP, { maturity: "beta" }),
    async () => put(await openApps({ ...options, namespace: "new" }), APP),
  ]) {
    expect(await refused("storage_error", write())).toMatch(/full.*nothing was written/);
  }
  await expect(createEntry(entries, "app:two")).rejects.toThrow(/full.*nothing was written/);
  expect(await ask(redis, "KEYS", "*{new}*")).toEqual([]);

  for (const cache of [true, false]) {
    const replica = await openApps({ ...options, cache });
    expect(await replica.listLatest()).toMatchObject({
      items: [{ versionCount: 2, latest: { version: "2.0.0" } }],
    });
    expect([replica.stats().revision, await replica.verify()]).toEqual([2, []]);
  }
  expect(await entryIds(await openEntries(options))).toEqual(["app:one"]);

  expect(await store.remove(APP, { version: "2.0.0" })).toBe(1);
  expect(await store.remove(APP, { allVersions: true })).toBe(1);
  await (await entries.snapshot()).changes().delete("app:one").apply();
  expect([await listed(store), await entryIds(entries)]).toEqual([[], []]);
  await entries.applyVersion(1);
  expect(await entryIds(entries)).toEqual(["app:one"]);
});

describe("staleIfErrorMs", () => {
  async function outage(staleIfErrorMs, fault = "refuse") {
    const proxy = await proxyTo(await server());
    const options = { url: proxy.url, timeoutMs: 1000, cache: { maxStalenessMs: 50, staleIfErrorMs } };
    const [store, entries] = [await openApps(options), await openEntries(options)];
    await put(store, APP);
    await createEntry(entries, "app:one");
    await Promise.all([latestOf(store), entryIds(entries)]);
    proxy[fault]();
    await outwait(50);
    return { proxy, store, entries };
  }

  it("is off by default", async () => {
    const { store, entries } = await outage(undefined);
    await Promise.all([refused("unavailable", latestOf(store)), refused("UNAVAILABLE", entryIds(entries))]);
  });

  it.each(["refuse", "silence"])("serves the mirror in an outage (%s), but no fresh read", async (fault) => {
    const { store, entries } = await outage(60_000, fault);
    expect([await latestOf(store), await entryIds(entries)]).toEqual(["1.0.0", ["app:one"]]);
    await Promise.all([
      refused("unavailable", latestOf(store, FRESH)),
      refused("UNAVAILABLE", entries.snapshot()),
    ]);
  });

  it("serves a load by range, and every other read that was warm", async () => {
    const proxy = await proxyTo(await server());
    const store = await openApps({ url: proxy.url, cache: { maxStalenessMs: 50, staleIfErrorMs: 60_000 } });
    const registry = createRegistry({ store });
    for (const version of ["1.0.0", "2.0.0"]) await registry.register(writeApp({ version }));
    const readAll = () =>
      Promise.all([
        ...["^1.0.0", "1.0.0", "*", undefined].map((version) => registry.load(APP, { version })),
        ...[registry.resolve(APP, "<2"), registry.listVersions(APP), registry.listVersionSummaries(APP)],
      ]);
    const warm = await readAll();
    proxy.refuse();
    await outwait(50);
    expect(await readAll()).toEqual(warm);
  });

  it("goes on serving after a write has failed", async () => {
    const { store } = await outage(60_000);
    await refused("unavailable", put(store, OTHER));
    expect(await latestOf(store)).toBe("1.0.0");
  });

  it("goes on serving after a watch has begun", async () => {
    const { store } = await outage(60_000);
    store.watch();
    expect(await latestOf(store)).toBe("1.0.0");
  });

  it("ends when its time is up", async () => {
    const { store } = await outage(300);
    await outwait(300);
    await refused("unavailable", latestOf(store));
  });
});
