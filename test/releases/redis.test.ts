import { join } from "node:path";
import { expect, it } from "vitest";
import { createRegistry } from "../../src/index.ts";
import { createSearch } from "../../src/search/index.ts";
import { ACME, APP, appVersion, FRESH, OTHER, put } from "../../src/testing/fixtures.ts";
import { temporaryFolder } from "../apps/support/folders.ts";
import { client, openApps, proxyTo, server } from "../deployments/support.ts";
import { writePack } from "./packs.ts";

const keyOf = (name) => `hotshelf:{hotshelf}:apps:${name}`;
const ICONS = { light: { type: "image/png", bytes: Buffer.from("an icon") } };
const idsUpTo = (count) => Array.from({ length: count }, (_, index) => `com.example.n${index}`);

async function setUp(options = {}) {
  const redis = await server();
  const store = await openApps({ url: redis.url, onError() {}, ...options });
  const admin = client({ port: redis.port });
  const sizes = async () => ({
    bodies: (await admin.hlen(keyOf("bodies"))) - 1,
    icons: (await admin.hlen(keyOf("icons"))) - 1,
    waiting: (await admin.zcard(keyOf("to-sweep"))) - 1,
  });
  return {
    redis,
    store,
    admin,
    sizes,
    registry: createRegistry({ store, sources: { ownersMayUseLocal: true } }),
  };
}

/** Adds these apps. `afterUpload` runs once all but the last few are in Redis. */
function draftOf(ids, afterUpload = async () => {}) {
  async function* contents() {
    for (const id of ids) yield { version: appVersion(id), icons: ICONS };
    await afterUpload();
  }
  const steps = ids.map((id) => ({ id, owner: {}, type: "added", latest: "1.0.0", retired: false }));
  const record = { source: "test", changes: [], unchanged: 0, failed: [], undo: [] };
  return {
    scope: {},
    after: undefined,
    stamps: new Map(ids.map((id) => [id, undefined])),
    steps,
    contents: contents(),
    record,
  };
}

const NOTHING = { bodies: 0, icons: 0, waiting: 0 };

it("equal icons are stored once, and go with their last user", async () => {
  const { store, sizes } = await setUp();
  for (const id of [APP, OTHER]) await store.putVersion({ version: appVersion(id), icons: ICONS });
  // The icon, its count, and a field for each version.
  expect((await sizes()).icons).toBe(4);
  await store.getLatest(APP);
  const { cacheBytes } = store.stats();
  await store.getIcon(APP);
  expect(store.stats().cacheBytes).toBeGreaterThan(cacheBytes);
  for (const id of [APP, OTHER]) await store.remove(id, { allVersions: true });
  expect(await sizes()).toEqual(NOTHING);
});

it("a damaged icon is named, and costs nothing else", async () => {
  const { store, admin } = await setUp();
  const { version } = await store.putVersion({ version: appVersion(APP), icons: ICONS });
  await admin.hset(keyOf("icons"), version.iconDigests.light, "image/png\nother bytes");
  await expect(store.getIcon(APP)).rejects.toMatchObject({ code: "storage_error" });
  expect(await store.verify()).toEqual([expect.stringContaining("The icon of")]);
  await store.putVersion({ version: appVersion(OTHER), icons: ICONS });
  expect([await store.verify(), await store.getIcon(APP)]).toEqual([[], ICONS.light]);
});

it("an upload is no damage while it waits, and is freed when its release fails", async () => {
  const { store, sizes } = await setUp();
  const fail = async () => {
    expect((await sizes()).bodies).toBeGreaterThan(0);
    expect(await store.repair()).toEqual({ repaired: [], dropped: [], remaining: [] });
    throw new Error("given up");
  };
  await expect(store.commitRelease(draftOf(idsUpTo(70), fail))).rejects.toThrow("given up");
  expect(await sizes()).toEqual(NOTHING);
});

it("what a dead deployer uploaded is freed by the owner's next release, which it can no longer overtake", async () => {
  const { store, registry, sizes } = await setUp();
  const overtake = async () => {
    await registry.deploy(writePack({ a: {} }));
    expect(await sizes()).toEqual({ ...NOTHING, bodies: 1 });
  };
  expect(await store.commitRelease(draftOf(idsUpTo(20), overtake))).toBeUndefined();
  expect(await sizes()).toEqual({ ...NOTHING, bodies: 1 });
});

it("an upload past its time is freed by any removal", async () => {
  const { store, admin, sizes } = await setUp();
  await put(store, APP);
  const prefix = "\x7f1000000000000000dead\0scope\0";
  await admin
    .multi()
    .zadd(keyOf("to-sweep"), 0, prefix)
    .zadd(keyOf("version-order"), 0, `${prefix}\0w`)
    .hset(keyOf("bodies"), "w", "body")
    .exec();
  await store.remove(APP, { allVersions: true });
  expect(await sizes()).toEqual(NOTHING);
});

it("atomic: a release whose upload is no longer whole writes nothing", async () => {
  const { store, admin } = await setUp();
  const lose = () => admin.zremrangebyrank(keyOf("version-order"), -1, -1);
  await expect(store.commitRelease(draftOf(idsUpTo(20), lose))).rejects.toMatchObject({
    code: "unavailable",
    retryable: true,
  });
  expect((await store.listLatest()).items).toEqual([]);
});

it("atomic: a Redis that fills up midway is named, and keeps nothing of the release", async () => {
  const { store, admin, sizes } = await setUp();
  const fill = () => admin.config("SET", "maxmemory", 1);
  await expect(store.commitRelease(draftOf(idsUpTo(32), fill))).rejects.toThrow(/Redis is full/);
  expect([await sizes(), (await store.listReleases()).items]).toEqual([NOTHING, []]);
});

it("once: a release whose reply is lost lands once", async () => {
  const { redis, store } = await setUp();
  const proxy = await proxyTo(redis);
  const distant = await openApps({ url: proxy.url });
  const lose = async () => void proxy.loseReply("added");
  expect(await distant.commitRelease(draftOf(idsUpTo(3), lose))).toMatchObject({ id: 1 });
  expect((await store.history()).items).toHaveLength(3);
});

it("a release of the largest size makes no replica rebuild, and a watcher hears of it", async () => {
  const { redis, store } = await setUp({ timeoutMs: 20_000 });
  const follower = await openApps({ url: redis.url });
  const watcher = follower.watch();
  const sizes = new Set();
  const looking = setInterval(() => sizes.add(follower.stats().apps));
  await store.commitRelease(draftOf(idsUpTo(5000)));
  expect((await follower.listSummaries({ counts: true }, FRESH)).total).toBe(5000);
  clearInterval(looking);
  expect([...sizes].filter((size) => size % 5000 !== 0)).toEqual([]);
  expect([follower.stats().rebuilds, (await watcher.next()).value]).toEqual([0, { type: "reset" }]);
});

it("the history keeps its last 10,000 changes", async () => {
  const { store, admin } = await setUp({ cache: false });
  await put(store, APP);
  await Promise.all(
    Array.from({ length: 10_050 }, (_, index) =>
      store.patchOverlay(APP, { successor: `com.example.n${index}` }),
    ),
  );
  expect(await admin.zcard(keyOf("history"))).toBe(3 * 10_000 + 1);
});

it("after removeOwner, only the change log holds the name", async () => {
  const { registry, admin } = await setUp();
  await registry.deploy(writePack({ a: {} }), { owner: ACME });
  await registry.deploy(writePack({ b: {} }), { owner: { ...ACME, subject: "ann" } });
  expect(await registry.removeOwner(ACME, { caller: ACME, by: "acme" })).toEqual({ removed: 2 });
  for (const key of await admin.keys("*")) {
    const type = await admin.type(key);
    const held =
      type === "hash" ? await admin.hgetall(key) : type === "zset" ? await admin.zrange(key, 0, -1) : "";
    expect(JSON.stringify(held), key).not.toContain("acme");
  }
});

it("an import ends the outage of a vanished registry, and no replica sees it empty", async () => {
  const { redis, store, registry, admin } = await setUp();
  await put(store, APP);
  const file = join(temporaryFolder(), "backup.gz");
  await registry.export(file);
  await admin.flushall();
  const expectOutage = () =>
    expect(store.getLatest(APP, FRESH)).rejects.toMatchObject({ code: "unavailable" });
  await expectOutage();
  const rescuer = await openApps({ url: redis.url, cache: false, onError() {} });
  await rescuer.refill(async () => {
    await expectOutage();
    await createRegistry({ store: rescuer }).import(file);
  });
  expect((await store.getLatest(APP, FRESH)).id).toBe(APP);
});

it("a repair keeps retirement, adoption and withdrawals", async () => {
  const { store, registry, admin } = await setUp({ cache: false });
  await registry.deploy(writePack({ a: {} }));
  await registry.deploy(writePack({ a: { reply: "new" }, b: {} }));
  await registry.rollback();
  const standings = async () =>
    (await store.readStandings({ scope: {} })).map(({ stamp: _stamp, ...rest }) => rest);
  const before = await standings();
  await admin.hset(keyOf("rows"), "com.example.b", "junk");
  await admin.hdel(
    keyOf("versions"),
    ...(await admin.hkeys(keyOf("versions"))).filter((field) => field.endsWith("+r2")),
  );
  expect(await store.repair()).toMatchObject({ dropped: [], remaining: [] });
  expect(await standings()).toEqual(before);
});

it("a damaged release costs only its own way back, and a repair drops it or lists it again", async () => {
  const { store, registry, admin } = await setUp();
  for (const reply of ["one", "two"]) await registry.deploy(writePack({ a: { reply } }));
  await admin.hset(keyOf("releases"), "0000000000000002", "junk", "last", "junk");
  await expect(registry.rollback()).rejects.toMatchObject({ code: "storage_error" });
  expect(await registry.deploy(writePack({ a: { reply: "three" } }))).toMatchObject({ id: 3 });
  await admin.zrem(keyOf("history"), "s\u00000000000000000001");
  expect(await store.repair()).toMatchObject({
    repaired: { length: 2 },
    dropped: [expect.stringContaining("release 2")],
    remaining: [],
  });
  expect((await registry.releases()).items.map(({ id }) => id)).toEqual([3, 1]);
});

it("a damaged app fails its own entry, and an export", async () => {
  const { store, registry, admin } = await setUp({ cache: false });
  await registry.deploy(writePack({ a: {}, b: {}, c: {} }));
  await admin.hdel(keyOf("code"), (await store.locate("com.example.a", undefined)).writeId);
  await expect(registry.export(join(temporaryFolder(), "apps.gz"))).rejects.toThrow('"com.example.a" 1.0.0');
  for (const id of ["com.example.b", "com.example.c"])
    await admin.hdel(keyOf("bodies"), (await store.locate(id, undefined)).writeId);
  const release = await registry.deploy(
    writePack({ a: { version: "2.0.0" }, b: { entry: { optional: true } } }),
  );
  expect(release).toMatchObject({
    changes: [{ to: "2.0.0" }],
    failed: [{ path: "./b", error: { code: "storage_error" } }],
  });
});

it("a search without a mirror sees no part of a release", async () => {
  const { registry, redis } = await setUp();
  const search = createSearch({
    registry: createRegistry({ store: await openApps({ url: redis.url, cache: false }) }),
  });
  const sources = ["x", "y"].map((name) => writePack({ [name]: { displayName: "Widget" } }));
  await registry.deploy(sources[0]);
  await registry.deploy(sources[1]);
  for (let turn = 0; turn < 30; turn++) {
    expect((await search.find("widget", { kind: "app" })).items).toHaveLength(1);
    await registry.rollback();
  }
  await search.close();
});
