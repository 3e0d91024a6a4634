import { Redis } from "ioredis";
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
import { startProxy, startRedis } from "../support/index.ts";
import { ping, writeApp } from "./support/folders.ts";
import { CACHE_MODES, connect, MAX_STALENESS_MS } from "./support/stores.ts";

/** A private Redis, a store connected straight to it, and a way to open replicas behind a proxy. */
async function deployment() {
  const server = await startRedis();
  const proxy = await startProxy(server.port);
  onTestFinished(() => proxy.close().then(server.stop));
  const open = (options?) => connect({ url: proxy.url, namespace: "outages", ...options });
  return { server, proxy, open, store: await open({ url: server.url }) };
}

describe.each(["cached", "uncached"])("%s", (mode) => {
  const cache = CACHE_MODES[mode];

  it.each(["refuse", "silence"])(
    "bounded staleness: a replica that was cut off (%s) drops a removed app",
    async (fault) => {
      const { store, proxy, open } = await deployment();
      await createRegistry({ store }).register(writeApp());
      const replica = createRegistry({ store: await open({ cache, timeoutMs: 1000 }) });
      expect(await ping(await replica.load(APP))).toBe("pong");
      proxy[fault]();
      await store.remove(APP, { allVersions: true });
      await outwait(MAX_STALENESS_MS);
      await Promise.all([replica.get(APP), replica.load(APP)].map((read) => refused("unavailable", read)));
      proxy.heal();
      await expect.poll(() => replica.list()).toEqual({ items: [] });
      await refused("unknown_app", replica.load(APP));
    },
  );

  it("bounded staleness: with Redis down, nothing looks like an unknown app or an empty page", async () => {
    const { server, open } = await deployment();
    const store = await open({ url: server.url, cache, timeoutMs: 1000 });
    const registry = createRegistry({ store });
    await put(store, APP);
    await server.kill();
    await outwait(MAX_STALENESS_MS);
    const calls = [
      registry.get(OTHER),
      registry.getVersion(APP, "1.0.0"),
      registry.listVersions(OTHER),
      registry.resolve(OTHER, "*"),
      registry.list(),
      registry.list({ ids: [OTHER] }),
      registry.listSummaries({ counts: true }),
      registry.load(OTHER),
      registry.refresh(OTHER),
      registry.register(writeApp({ id: OTHER })),
      registry.setMaturity(APP, "beta"),
    ];
    const failure = { reason: { name: "RegistryError", code: "unavailable", retryable: true } };
    expect(await Promise.allSettled(calls)).toMatchObject(calls.map(() => failure));
    await refused("invalid_query", registry.resolve(APP, "junk!"));
    await refused("invalid_query", registry.load(APP, { version: "junk!" }));

    // Redis comes back empty, and the refused writes never land.
    await server.restart();
    await store.repair();
    await expect.poll(() => listed(store)).toEqual([]);
    await put(store, APP, "0.1.0");
    expect([await listed(store), await latestOf(store)]).toEqual([[APP], "0.1.0"]);
  });

  it("once: a write whose reply is lost runs once and reports its first result", async () => {
    const { proxy, open } = await deployment();
    const store = await open({ cache });
    for (const [write, result] of [
      [() => put(store, APP).then(({ registered }) => registered), true],
      [() => store.remove(APP, { allVersions: true }), 1],
    ]) {
      const lost = proxy.loseReply(APP);
      expect(await write()).toBe(result);
      await lost;
    }
  });
});

it("monotonic: a body that arrives after a newer write does not bring the old state back", async () => {
  const { store, proxy, open } = await deployment();
  await put(store, APP, "1.0.0", { description: "Old" });
  const replica = await open({ cache: { maxStalenessMs: 60_000 } });
  const { writeId } = await store.locate(APP, undefined);
  const held = proxy.holdReply(new RegExp(`${writeId}|${APP}`));
  const slow = replica.getLatest(APP);
  await held;
  await store.remove(APP, { allVersions: true });
  const { version } = await put(store, APP, "1.0.0", { description: "New" });
  const newer = replica.getLatest(APP, FRESH);
  await outwait(50);
  proxy.heal();
  await slow;
  expect((await newer).latest).toEqual(version);
  expect((await replica.getLatest(APP)).latest).toEqual(version);
  expect(await replica.listVersions(APP)).toEqual([version]);
});

it("a cold read takes in a change to its app that arrives while it waits", async () => {
  const { store, proxy, open } = await deployment();
  await put(store, APP);
  const replica = await open({ cache: { maxStalenessMs: 60_000 } });
  const [bodyHeld, slow] = [proxy.holdReply(/hmget/i), latestOf(replica)];
  await bodyHeld;
  await put(store, APP, "2.0.0");
  await expect.poll(() => replica.stats().revision).toBe(2);
  proxy.heal();
  expect(await slow).toBe("2.0.0");
});

it("a watcher misses nothing while its connection is away", async () => {
  const { store, proxy, open } = await deployment();
  const watcher = (await open()).watch();
  await put(store, OTHER);
  await watcher.next();
  proxy.refuse();
  await put(store, APP);
  await store.remove(APP, { allVersions: true });
  proxy.heal();
  for (const type of ["registered", "removed"])
    expect((await watcher.next()).value).toEqual({ type, id: APP });
});

it("monotonic: after a flush and a repair a replica rebuilds, and its watcher gets a reset", async () => {
  const { server, store } = await deployment();
  await putVersions(store, "1.0.0", "2.0.0");
  expect(await latestOf(store)).toBe("2.0.0");
  const watcher = store.watch();
  const redis = new Redis(server.url);
  await redis.flushall().finally(() => redis.disconnect());
  await store.repair();
  expect(await latestOf(store, FRESH)).toBeUndefined();
  expect((await watcher.next()).value).toEqual({ type: "reset" });
  expect(store.stats()).toMatchObject({ rebuilds: 1, apps: 0 });
});

it("bounded staleness: a lease runs out while the machine is suspended", async () => {
  const { store, proxy, open } = await deployment();
  await put(store, APP);
  const replica = await open({ cache: { maxStalenessMs: 60_000 }, timeoutMs: 200, onError() {} });
  await latestOf(replica);
  proxy.refuse();
  const wallClock = Date.now;
  const asleep = vi.spyOn(Date, "now").mockImplementation(() => wallClock() + 61_000);
  onTestFinished(() => asleep.mockRestore());
  await outwait(2);
  await refused("unavailable", latestOf(replica));
});
