import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { expect, onTestFinished } from "vitest";
import { createEntryRegistry } from "../../src/entries/index.ts";
import { createRegistry } from "../../src/index.ts";
import { RedisDataStore, RedisEntryStore } from "../../src/redis/index.ts";
import { APP, FRESH, latestOf, listed, OTHER, put, putVersions } from "../../src/testing/fixtures.ts";
import { check } from "../faults/check.ts";
import { Fleet, until } from "../faults/fleet.ts";
import { ask, QUICK_SYNC, untilReplicated } from "../faults/pair.ts";
import { repositoryRoot, startProxy, startRedis } from "../support/index.ts";

// Whatever these functions start is stopped when the test ends.

export async function server(args = [], options = {}) {
  const started = await startRedis({ args: [...QUICK_SYNC, ...args], ...options });
  onTestFinished(started.stop);
  return started;
}

export async function replicated(count = 1) {
  const primary = await server();
  const follow = () => server(["--replicaof", "127.0.0.1", String(primary.port)]);
  const standbys = await Promise.all(Array.from({ length: count }, follow));
  await untilReplicated(primary, count);
  // A Redis replica is online a moment before writes reach it.
  const admin = client({ port: primary.port });
  await admin.set("first write", "");
  await admin.wait(count, 0);
  return { primary, standbys };
}

export async function proxyTo({ port }) {
  const proxy = await startProxy(port);
  onTestFinished(() => proxy.close());
  return proxy;
}

export function client(options) {
  const redis = new Redis({ host: "127.0.0.1", ...options }).on("error", () => {});
  onTestFinished(() => redis.disconnect());
  return redis;
}

export const PASSWORD = "s3cret/p@ss word";
export const login = ({ port }, user = "", password = PASSWORD) => ({
  url: `redis://${user}:${encodeURIComponent(password)}@127.0.0.1:${port}`,
  namespace: "prod",
});

/** Creates a user with the very rules that the manual gives. */
export async function documentedUser(redis, user, ...changes) {
  const manual = readFileSync(join(repositoryRoot, "docs/redis.md"), "utf8");
  const rules = new RegExp(`ACL SETUSER ${user} on >\\S+ ([^\`]+?)\n(?! )`).exec(manual)[1].split(/\s+/);
  await ask(redis, "ACL", "SETUSER", user, "reset", "on", `>${PASSWORD}`, ...rules, ...changes);
  return login(redis, user);
}

export async function openApps(options) {
  const store = await RedisDataStore.connect(options);
  onTestFinished(() => store.close());
  return store;
}

export async function openEntryStore(options) {
  const store = await RedisEntryStore.connect(options);
  onTestFinished(() => store.close());
  return store;
}

export async function openEntries(options) {
  return createEntryRegistry({ store: await openEntryStore(options) });
}

/** Waits until a write has found too few Redis replicas, and dates that back by 30 s. */
export async function ageShortage(redis, ...registries) {
  const script = `local start, since, rest = redis.call("GET", KEYS[1]):match("^(.* )(%d+)( %d+)$")
    return since ~= "0" and redis.call("SET", KEYS[1], start .. string.format("%d", since - 30e6) .. rest)`;
  for (const registry of registries)
    await until("a write is short", () =>
      ask(redis, "EVAL", script, 1, `hotshelf:{hotshelf}:${registry}:head`),
    );
}

export async function createEntry(entries, id, data = {}) {
  return (await entries.snapshot()).changes().create({ id, kind: "item", data }).apply();
}

export async function entryIds(entries) {
  return (await entries.find({})).map(({ id }) => id);
}

/** Runs every kind of write as `writer`, and every kind of read as `reader`, on an empty namespace. */
export async function expectBothRegistriesWork(writer, reader = writer) {
  const readers = [await openApps(reader), await openApps({ ...reader, cache: false })];
  const watcher = readers[0].watch();
  const store = await openApps(writer);
  await put(store, OTHER);
  await putVersions(store, "1.0.0", "2.0.0", "3.0.0");
  await store.setLatest(APP, "2.0.0");
  await store.patchOverlay(APP, { maturity: "beta" });
  await store.remove(APP, { version: "3.0.0" });
  await store.remove(OTHER, { allVersions: true });
  expect((await watcher.next()).value).toEqual({ type: "registered", id: OTHER });
  for (const each of [...readers, await openApps(reader)]) {
    expect(await latestOf(each, FRESH)).toBe("2.0.0");
    expect(await each.listVersions(APP)).toHaveLength(2);
    expect(await listed(each, { sort: "recent", maturity: "beta" })).toEqual([APP]);
    expect((await each.getCode(await each.locate(APP, "1.0.0"))).version.version).toBe("1.0.0");
    expect(await each.verify()).toEqual([]);
  }

  const registry = createRegistry({ store });
  await registry.deploy("examples/apps");
  await registry.rollback();
  for (const each of readers) {
    expect((await createRegistry({ store: each }).releases()).items).toHaveLength(2);
    expect((await each.history({ id: APP })).items).toHaveLength(6);
  }
  expect(await registry.removeOwner({ tenant: "nobody" })).toEqual({ removed: 0 });

  const entries = await openEntries(reader);
  await createEntry(await openEntries(writer), "app:one");
  expect((await entries.snapshot()).get("app:one").kind).toBe("item");
}

/** Runs `scenario` under the fault run's traffic, and expects a history with no violation. */
export async function expectGuaranteesHold(options, scenario: (fleet: Fleet) => Promise<void>) {
  const fleet = new Fleet(1, () => ({ timeoutMs: 3000, ...options }));
  onTestFinished(() => fleet.kill());
  await fleet.recovered();
  await scenario(fleet);
  await fleet.recovered();
  expect(check(await fleet.finish()).slice(0, 5)).toEqual([]);
}
