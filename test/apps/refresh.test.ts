import { describe, expect, it } from "vitest";
import { createRegistry, digestDescription, MemoryDataStore } from "../../src/index.ts";
import { APP, FRESH, OTHER, refused, versionsOf } from "../../src/testing/fixtures.ts";
import { ping, writeApp } from "./support/folders.ts";
import { eightMethodStore } from "./support/model-store.ts";
import { STORES } from "./support/stores.ts";

async function registered(store?, app?) {
  const registry = createRegistry({ store });
  const dir = writeApp(app);
  await registry.register(dir);
  return { registry, edit: (fields) => writeApp({ ...app, ...fields }, dir) };
}

describe.each([...STORES, ["eight methods", async () => Array(2).fill(eightMethodStore())]])(
  "%s",
  (_, open) => {
    it("each change of the description is stored under one bumped version", async () => {
      const [store] = await open();
      const { registry, edit } = await registered(store);
      expect(await registry.refresh(APP)).toMatchObject({ registered: false, bumped: false });
      for (const number of ["1.0.1", "1.0.2"]) {
        edit({ description: `Becomes ${number}` });
        const { version, ...result } = await registry.refresh(APP);
        expect(result).toMatchObject({
          registered: true,
          latestAdvanced: true,
          bumped: true,
          sourceVersion: "1.0.0",
        });
        expect(version).toMatchObject({
          version: number,
          manifest: { version: number },
          digest: digestDescription(version),
        });
        expect(await registry.refresh(APP)).toMatchObject({ registered: false, version });
        expect((await registry.load(APP, { version: number })).manifest).toEqual(version.manifest);
      }
      expect(await versionsOf(store)).toEqual(["1.0.2", "1.0.1", "1.0.0"]);
    });
  },
);

describe.each(STORES)("%s", (_, open) => {
  it("once: changed code is stored under one bumped version, even if two replicas refresh", async () => {
    const [store, replica] = await open();
    const { registry, edit } = await registered(store);
    edit({ reply: "changed" });
    const results = await Promise.all(
      [registry, createRegistry({ store: replica })].map((each) => each.refresh(APP)),
    );
    expect(results.map((result) => result.registered).toSorted()).toEqual([false, true]);
    expect(await versionsOf(store, FRESH)).toEqual(["1.0.1", "1.0.0"]);
    expect(await ping(await registry.load(APP))).toBe("changed");
    expect(await ping(await registry.load(APP, { version: "1.0.0" }))).toBe("pong");
  });
});

it.each([
  ["1.2.3", "minor", "1.3.0"],
  ["1.2.3", "major", "2.0.0"],
  ["1.2.3+build", "patch", "1.2.4"],
])("%s with a %s bump becomes %s", async (version, versionBump, bumped) => {
  const { registry, edit } = await registered(undefined, { version });
  edit({ reply: "changed" });
  expect((await registry.refresh(APP, { versionBump })).version.version).toBe(bumped);
});

it("a higher version is stored as it is", async () => {
  const { registry, edit } = await registered();
  edit({ version: "1.5.0" });
  expect(await registry.refresh(APP)).toMatchObject({
    bumped: false,
    sourceVersion: "1.5.0",
    version: { version: "1.5.0" },
  });
});

it("a rollback survives a refresh of the unchanged source, and a new change takes a free number", async () => {
  const { registry, edit } = await registered();
  edit({ reply: "bad" });
  await registry.refresh(APP);
  await registry.setLatest(APP, "1.0.0");
  expect((await registry.refresh(APP)).registered).toBe(false);
  expect(await ping(await registry.load(APP))).toBe("pong");
  edit({ reply: "mended" });
  expect((await registry.refresh(APP)).version.version).toBe("1.0.2");
});

it("a lower version, another id, an unknown app and an unknown bump are refused", async () => {
  const { registry, edit } = await registered();
  await refused("unknown_app", registry.refresh(OTHER));
  await refused("invalid_query", registry.refresh(APP, { versionBump: "huge" }));
  edit({ version: "0.9.0" });
  await refused("version_conflict", registry.refresh(APP));
  edit({ id: OTHER });
  await refused("manifest_id_mismatch", registry.refresh(APP));
  expect((await registry.list()).items).toMatchObject([{ id: APP, versionCount: 1 }]);
});

it.each(STORES)("%s: a refresh does not bring back an app that was removed meanwhile", async (_, open) => {
  const [store] = await open();
  const { registry, edit } = await registered(store);
  edit({ description: "Changed" });
  const racing = createRegistry({
    store,
    async transformManifest({ manifest }) {
      await registry.unregister(APP, { allVersions: true });
      return manifest;
    },
  });
  await refused("unknown_app", racing.refresh(APP));
  expect(await registry.get(APP)).toBeUndefined();
});

it("a change is stored once, whichever bump stored it, and a rollback holds", async () => {
  const { registry, edit } = await registered();
  edit({ reply: "changed" });
  await registry.refresh(APP, { versionBump: "minor" });
  await registry.setLatest(APP, "1.0.0");
  expect(await registry.refresh(APP)).toMatchObject({ registered: false, version: { version: "1.1.0" } });
  expect(await registry.get(APP)).toMatchObject({ versionCount: 2, latest: { version: "1.0.0" } });
});

it("a slow refresh does not put an older source on top of a newer", async () => {
  const store = new MemoryDataStore();
  const { registry, edit } = await registered(store);
  edit({ reply: "older" });
  let overtaken = false;
  const slow = createRegistry({
    store,
    async transformManifest({ manifest }) {
      if (!overtaken) {
        overtaken = true;
        edit({ reply: "newer" });
        await registry.refresh(APP);
      }
      return manifest;
    },
  });
  expect(await slow.refresh(APP)).toMatchObject({ registered: false, version: { version: "1.0.1" } });
  expect(await ping(await registry.load(APP))).toBe("newer");
});

it("a bumped version without stored code still loads once the source takes its number", async () => {
  const { registry, edit } = await registered(eightMethodStore());
  edit({ reply: "changed" });
  await registry.refresh(APP);
  edit({ reply: "changed", version: "1.0.1" });
  expect(await ping(await registry.load(APP))).toBe("changed");
});
