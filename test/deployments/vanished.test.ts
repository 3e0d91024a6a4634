import { describe, expect, it, vi } from "vitest";
import { createEntryRegistry } from "../../src/entries/index.ts";
import { APP, FRESH, latestOf, listed, OTHER, outwait, put, refused } from "../../src/testing/fixtures.ts";
import { ask } from "../faults/pair.ts";
import {
  createEntry,
  documentedUser,
  entryIds,
  openApps,
  openEntryStore,
  proxyTo,
  server,
} from "./support.ts";

const MAX_STALENESS_MS = 100;
const VANISHED = /has vanished.*verify --repair/;

/** A replica of both registries that has seen data, with a watcher and a handler. */
async function liveReplica(options) {
  const errors = [];
  const own = {
    cache: { maxStalenessMs: MAX_STALENESS_MS },
    onError: (error) => errors.push(error),
    ...options,
  };
  const [store, entryStore] = [await openApps(own), await openEntryStore(own)];
  const entries = createEntryRegistry({ store: entryStore });
  const [changes, onDelete] = [[], vi.fn()];
  await entries.observe("**", { delete: onDelete });
  expect([await listed(store), await entryIds(entries)]).toEqual([[APP], ["app:one"]]);
  (async () => {
    for await (const change of store.watch()) changes.push(change);
  })();
  const losses = () =>
    errors
      .filter(({ message }) => VANISHED.test(message))
      .map(({ code }) => code)
      .sort();
  async function expectOutage() {
    await expect.poll(losses).toEqual(["UNAVAILABLE", "unavailable"]);
    await outwait(3 * MAX_STALENESS_MS);
    for (const call of [() => latestOf(store), () => listed(store), () => put(store, OTHER)])
      expect(await refused("unavailable", call())).toMatch(VANISHED);
    for (const call of [() => entryIds(entries), () => createEntry(entries, "app:two")])
      expect(await refused("UNAVAILABLE", call())).toMatch(VANISHED);
    expect([changes, onDelete.mock.calls, losses()]).toEqual([[], [], ["UNAVAILABLE", "unavailable"]]);
  }
  return { store, entryStore, entries, changes, onDelete, losses, expectOutage };
}

async function filledServer() {
  const redis = await server();
  const options = { url: redis.url, namespace: "prod", onError() {} };
  const [store, entryStore] = [await openApps(options), await openEntryStore(options)];
  await put(store, APP);
  await createEntry(createEntryRegistry({ store: entryStore }), "app:one");
  await Promise.all([store.close(), entryStore.close()]);
  const repair = async (given?) => {
    const operator = { ...options, cache: false };
    return [
      await (await openApps(operator)).repair(given),
      await (await openEntryStore(operator)).repair(given),
    ];
  };
  return { redis, options, repair };
}

describe.each([true, false])("a registry that vanishes (cached: %s)", (cached) => {
  const cache = cached && { maxStalenessMs: MAX_STALENESS_MS };

  it("is an outage, for new stores too, until a restore", async () => {
    const { redis, options } = await filledServer();
    const replica = await liveReplica({ url: redis.url, namespace: "prod", cache });
    const keys = await ask(redis, "KEYS", "*");
    for (const key of keys) await ask(redis, "COPY", key, key, "DB", 1);
    await ask(redis, "FLUSHDB");
    await replica.expectOutage();

    expect(await refused("unavailable", openApps(options))).toMatch(VANISHED);
    expect(await refused("UNAVAILABLE", openEntryStore(options))).toMatch(VANISHED);
    await refused("unavailable", put(await openApps({ ...options, cache: false }), APP));
    expect(await ask(redis, "DBSIZE")).toBe(2);

    await ask(redis, "SWAPDB", 0, 1);
    expect([await listed(replica.store), await entryIds(replica.entries)]).toEqual([[APP], ["app:one"]]);
    expect([replica.changes, replica.onDelete.mock.calls]).toEqual([[], []]);
  });

  it("is given up by a repair that is confirmed, and then its replicas rebuild", async () => {
    const { redis, repair } = await filledServer();
    const replica = await liveReplica({ url: redis.url, namespace: "prod", cache });
    await redis.restart();
    await replica.expectOutage();
    for (const result of await repair({ confirm: () => false }))
      expect(result).toEqual({ repaired: [], dropped: [], remaining: [expect.stringMatching(VANISHED)] });
    await replica.expectOutage();

    for (const result of await repair())
      expect(result).toMatchObject({ dropped: [expect.any(String)], remaining: [] });
    expect([await listed(replica.store), await entryIds(replica.entries)]).toEqual([[], []]);
    await expect
      .poll(() => [replica.changes, replica.onDelete.mock.calls.length])
      .toEqual([[{ type: "reset" }], 1]);
    await put(replica.store, OTHER);
    expect((await createEntry(replica.entries, "app:new")).id).toBe(1);
  });
});

it("a registry that is begun over a loss before any store has noticed is not taken for the old one", async () => {
  const { redis, options, repair } = await filledServer();
  const proxy = await proxyTo(redis);
  const replica = await liveReplica({ url: proxy.url, namespace: "prod" });
  proxy.refuse();
  await redis.restart();
  await put(await openApps(options), "com.example.squatter");
  await createEntry(createEntryRegistry({ store: await openEntryStore(options) }), "app:new");
  proxy.heal();
  await replica.expectOutage();
  await repair({ confirm: () => true });
  await replica.expectOutage();
  await repair();
  expect([await listed(replica.store), await entryIds(replica.entries)]).toEqual([
    ["com.example.squatter"],
    ["app:new"],
  ]);
});

it("a store that may only read leaves no marker, and a refused write creates nothing", async () => {
  const { redis, options, repair } = await filledServer();
  const { store, losses } = await liveReplica(await documentedUser(redis, "reader"));
  await ask(redis, "FLUSHALL");
  await expect.poll(losses).toHaveLength(2);
  await refused("unknown_app", (await openApps(options)).setLatest(APP, "1.0.0"));
  expect(await ask(redis, "DBSIZE")).toBe(0);
  expect(await refused("unavailable", latestOf(store, FRESH))).toContain("--repair --yes");
  await repair();
  expect(await listed(store)).toEqual([]);
});

it("staleIfErrorMs serves a vanished registry from the mirror", async () => {
  const { redis, options } = await filledServer();
  const store = await openApps({ ...options, cache: { maxStalenessMs: 50, staleIfErrorMs: 60_000 } });
  await latestOf(store);
  await ask(redis, "FLUSHALL");
  await refused("unavailable", latestOf(store, FRESH));
  await outwait(100);
  expect(await latestOf(store)).toBe("1.0.0");
});
