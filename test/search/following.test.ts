import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Redis } from "ioredis";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { createRegistry, MemoryDataStore, RegistryError } from "../../src/index.ts";
import { createSearch } from "../../src/search/index.ts";
import { ACME, putMany, refused } from "../../src/testing/fixtures.ts";
import { temporaryFolder, writeApp } from "../apps/support/folders.ts";
import { connect, STORES } from "../apps/support/stores.ts";
import { writePack } from "../releases/packs.ts";
import { redisUrl, uniqueNamespace } from "../support/index.ts";
import { idOf, manyActions, putApp, setUp } from "./support.ts";

describe.each(STORES)("on %s", (_, replicas) => {
  it("follows another replica's versions, rollbacks, overlays and removals", async () => {
    const [store, other] = await replicas();
    const { names } = setUp({ store });
    const found = () => expect.poll(() => names("anvil hammer"), { interval: 5 });
    await found().toEqual([]);
    await putApp(other, "tool", { actions: { old: "Anvil" } });
    await found().toEqual(["tool#old"]);
    await putApp(other, "tool", { version: "2.0.0", actions: { new: "Hammer" } });
    await found().toEqual(["tool#new"]);
    await other.setLatest(idOf("tool"), "1.0.0");
    await found().toEqual(["tool#old"]);
    await other.patchOverlay(idOf("tool"), { visibility: "private" });
    await found().toEqual([]);
    await other.patchOverlay(idOf("tool"), { visibility: null });
    await found().toEqual(["tool#old"]);
    await other.remove(idOf("tool"), { allVersions: true });
    await found().toEqual([]);
  });

  it("a release's retired app leaves the results, and a rollback brings it back", async () => {
    const [store, other] = await replicas();
    const { names } = setUp({ store });
    const operator = createRegistry({ store: other });
    const dir = temporaryFolder();
    for (const name of ["old", "new"]) writeApp({ id: idOf(name), displayName: "Anvil" }, join(dir, name));
    const deploy = (path) => {
      const pack = { kind: "pack", manifestVersion: "1", name: "tools", apps: [{ path }] };
      writeFileSync(join(dir, "w6w-pack.json"), JSON.stringify(pack));
      return operator.deploy(dir);
    };
    const found = () => expect.poll(() => names("anvil", { kind: "app" }), { interval: 5 });
    await deploy("old");
    await found().toEqual(["old"]);
    await deploy("new");
    await found().toEqual(["new"]);
    await operator.rollback();
    await found().toEqual(["old"]);
  });

  it("fresh: sees a write that has resolved on another replica", async () => {
    const [store, other] = await replicas();
    const { names } = setUp({ store });
    for (const name of ["anvil", "hammer", "chisel"]) {
      await putApp(other, name, { owner: ACME });
      expect(await names(name, { caller: ACME, fresh: true })).toEqual([name]);
    }
  });
});

it("a search sees its own replica's last write", async () => {
  const { put, names } = setUp({ store: await connect() });
  for (const name of ["anvil", "hammer", "chisel"]) {
    await put(name);
    expect(await names(name)).toEqual([name]);
  }
});

it("thousands of changes at once all arrive, while the event loop turns", async () => {
  const { store, search, names } = setUp();
  await names("");
  await putMany(store, 5000);
  let turns = 0;
  const timer = setInterval(() => turns++, 0);
  onTestFinished(() => clearInterval(timer));
  expect((await search.find("n04999")).items[0].id).toBe("com.example.n04999");
  expect(turns).toBeGreaterThan(5);
});

/** A registry whose watchers hear only what the test tells them. */
function withScriptedWatch() {
  const world = setUp();
  const streams = [];
  vi.spyOn(world.registry, "watch").mockImplementation(() =>
    new ReadableStream({ start: (stream) => void streams.push(stream) }).values(),
  );
  return { ...world, streams };
}

it("after a reset it reads again only the apps that differ", async () => {
  const { put, names, registry, streams } = withScriptedWatch();
  for (const name of ["same", "changed", "gone"]) await put(name, { actions: { old: "Anvil" } });
  await names("");
  await put("changed", { version: "2.0.0", actions: { new: "Anvil" } });
  await registry.unregister(idOf("gone"), { allVersions: true });
  const list = vi.spyOn(registry, "list");
  streams[0].enqueue({ type: "reset" });
  await expect.poll(async () => (await names("anvil")).sort()).toEqual(["changed#new", "same#old"]);
  expect(list.mock.calls.flatMap(([{ ids }]) => ids)).toEqual([idOf("changed")]);
});

it("an app that is hidden before its event arrives is not shown", async () => {
  const { put, names, registry } = withScriptedWatch();
  await put("anvil");
  expect(await names("anvil")).toEqual(["anvil"]);
  await registry.setVisibility(idOf("anvil"), "private");
  expect(await names("anvil")).toEqual([]);
});

it("a watch that fails is started again, and nothing is missed", async () => {
  const { put, names, streams } = withScriptedWatch();
  await names("");
  streams[0].error(new Error("lost"));
  await put("anvil");
  await expect.poll(() => names("anvil")).toEqual(["anvil"]);
});

it("a failed read fails the search that waits for it, and the next one recovers", async () => {
  const { put, names, registry } = setUp();
  await put("anvil");
  vi.spyOn(registry, "list").mockRejectedValueOnce(new RegistryError("unavailable", "Redis is away."));
  await refused("unavailable", names("anvil"));
  expect(await names("anvil")).toEqual(["anvil"]);
});

it.each(["bodies", "rows"])("an app that is damaged in %s costs no other its place", async (key) => {
  const namespace = uniqueNamespace();
  const { store, put, names } = setUp({ store: await connect({ namespace, cache: false, onError() {} }) });
  await put("broken", { displayName: "Anvil" });
  expect(await names("anvil")).toEqual(["broken"]);
  const redis = new Redis(redisUrl());
  onTestFinished(() => redis.disconnect());
  const hash = `hotshelf:{${namespace}}:apps:${key}`;
  for (const field of await redis.hkeys(hash)) if (field !== "~") await redis.hset(hash, field, "garbage");
  await put("sound", { displayName: "Anvil" });
  expect(await names("anvil", { fresh: true })).toContain("sound");
  expect(await setUp({ store }).names("anvil")).toEqual(["sound"]);
});

it("with indexFrom, indexing leaves the store's cache empty", async () => {
  const namespace = uniqueNamespace();
  const [store, uncached] = await Promise.all([connect({ namespace }), connect({ namespace, cache: false })]);
  await putApp(uncached, "anvil", { actions: manyActions(10) });
  const { names } = setUp({ store, indexFrom: createRegistry({ store: uncached }) });
  expect(await names("count", { fresh: true })).toHaveLength(10);
  expect(store.stats().cacheBytes).toBe(0);
});

it("close ends the watchers, a build under way and later searches", async () => {
  const { store, search, registry } = setUp();
  await putMany(store, 500);
  const watch = vi.spyOn(registry, "watch");
  const building = search.find("sample");
  await new Promise(setImmediate);
  await search.close();
  expect(await refused("unavailable", building)).toContain("closed");
  await refused("unavailable", search.find("sample"));
  expect((await watch.mock.results[0].value.next()).done).toBe(true);
});

it("a search sees a whole release, though its watcher has heard of only a part", async () => {
  const registry = createRegistry({ store: new MemoryDataStore() });
  const watch = registry.watch;
  vi.spyOn(registry, "watch").mockImplementation(async function* (opts) {
    for await (const change of watch(opts)) if (change.id !== "com.example.new") yield change;
  });
  const search = createSearch({ registry });
  onTestFinished(() => search.close());
  await registry.deploy(writePack({ old: { displayName: "Widget" } }));
  const found = async () => (await search.find("widget", { kind: "app" })).items.map(({ id }) => id);
  expect(await found()).toEqual(["com.example.old"]);
  await registry.deploy(writePack({ new: { displayName: "Widget" } }));
  await setTimeout(50);
  expect(await found()).toEqual(["com.example.new"]);
});
