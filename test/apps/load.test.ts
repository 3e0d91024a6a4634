import { rmSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import { createRegistry, MemoryDataStore } from "../../src/index.ts";
import { ACME, APP, appVersion, FRESH, GLOBEX, refused } from "../../src/testing/fixtures.ts";
import { hostLoadedApp, ping, writeApp } from "./support/folders.ts";
import { eightMethodStore } from "./support/model-store.ts";
import { STORES } from "./support/stores.ts";

const resolveSource = async () => "/somewhere";

describe.each(STORES)("%s", (_, open) => {
  const openRegistries = async (options?) =>
    (await open()).map((store) => createRegistry({ store, ...options }));

  it("immutable: a replica runs the registered code after the source has changed or gone", async () => {
    const [registry, replica] = await openRegistries();
    const dir = writeApp();
    await registry.register(dir);
    writeApp({ reply: "changed", displayName: "Changed" }, dir);
    expect(await ping(await registry.load(APP))).toBe("pong");
    rmSync(dir, { recursive: true });
    expect(await ping(await replica.load(APP, FRESH))).toBe("pong");
  });

  it("load takes latest, an exact version or a range, and a rollback holds", async () => {
    const [registry] = await openRegistries();
    const loaded = async (version?) => ping(await registry.load(APP, { version }));
    await refused("unknown_app", loaded());
    for (const version of ["1.0.0+a", "1.1.0", "2.0.0"])
      await registry.register(writeApp({ version, reply: version }));
    expect([await loaded(), await loaded("^1"), await loaded("1.0.0+a")]).toEqual([
      "2.0.0",
      "1.1.0",
      "1.0.0+a",
    ]);
    await registry.setLatest(APP, "1.0.0+a");
    expect([await loaded(), await loaded("^1"), await loaded(">1")]).toEqual(["1.0.0+a", "1.0.0+a", "2.0.0"]);
    for (const version of ["1.0.0", "^3"]) await refused("unknown_version", loaded(version));
    await refused("invalid_query", loaded("newest"));
  });

  it("a version that is removed and registered again never loads its old code", async () => {
    const registries = await openRegistries();
    for (const reply of ["first", "second"]) {
      await registries[0].register(writeApp({ reply }));
      for (const each of registries) expect(await ping(await each.load(APP, FRESH))).toBe(reply);
      await registries[0].unregister(APP, { allVersions: true });
    }
    for (const each of registries) await refused("unknown_app", each.load(APP, FRESH));
  });

  it.each(["before", "after"])(
    "monotonic: a load that stalls %s it fetches the code leaves a newer write in place",
    async (when) => {
      const [store] = await open();
      const registry = createRegistry({ store });
      await registry.register(writeApp({ reply: "old" }));
      const getCode = store.getCode.bind(store);
      let resume;
      vi.spyOn(store, "getCode").mockImplementationOnce(async (ref) => {
        const fetched = when === "after" && (await getCode(ref));
        await new Promise((resolve) => {
          resume = resolve;
        });
        return fetched || getCode(ref);
      });
      const slow = registry.load(APP);
      await expect.poll(() => resume).toBeDefined();
      await registry.unregister(APP, { allVersions: true });
      await registry.register(writeApp({ reply: "new" }));
      expect(await ping(await registry.load(APP))).toBe("new");
      resume();
      expect(await ping(await slow)).toBe(when === "after" ? "old" : "new");
      expect(await ping(await registry.load(APP))).toBe("new");
    },
  );

  it("isolated: the load cache serves neither another tenant nor a blocked app", async () => {
    const [registry] = await openRegistries({ sources: { ownersMayUseLocal: true } });
    await registry.register(writeApp(), { owner: ACME });
    await registry.register(writeApp({ id: "app.global" }));
    await registry.load(APP, { caller: ACME, policy: { allowOnly: [] } });
    await registry.load("app.global");
    for (const opts of [undefined, { caller: GLOBEX }])
      await refused("unknown_app", registry.load(APP, opts));
    await refused("unknown_app", registry.load("app.global", { policy: { blocked: ["app.global"] } }));
  });

  it("1,000 loads at once run the loader once, and its failure is not kept", async () => {
    const loadAppFn = vi
      .fn(async (dir) => hostLoadedApp(dir))
      .mockRejectedValueOnce(new Error("disk hiccup"));
    const [store] = await open();
    await store.putVersion({ version: appVersion(APP) });
    const registry = createRegistry({ store, resolveSource, loadAppFn });
    await expect(registry.load(APP)).rejects.toThrow("disk hiccup");
    const apps = await Promise.all(Array.from({ length: 1000 }, () => registry.load(APP)));
    expect([new Set(apps).size, loadAppFn.mock.calls.length]).toEqual([1, 2]);
  });

  it("1,000 loads at once fetch stored code once", async () => {
    const [store, replica] = await open();
    await createRegistry({ store }).register(writeApp());
    const getCode = vi.spyOn(replica, "getCode");
    const registry = createRegistry({ store: replica });
    await Promise.all(Array.from({ length: 1000 }, () => registry.load(APP, FRESH)));
    expect(getCode).toHaveBeenCalledTimes(1);
  });
});

it.each([
  ["its own loader", {}],
  ["the host's loader", { loadAppFn: async (dir) => hostLoadedApp(dir) }],
])("immutable: an app from %s refuses changes, in its Maps too", async (_, hooks) => {
  const registry = createRegistry(hooks);
  await registry.register(writeApp());
  const app = await registry.load(APP);
  for (const change of [
    () => app.actions.clear(),
    () => app.actions.delete("ping"),
    () => app.triggers.set("extra", {}),
    () => app.netAllowlist.push("*"),
    () => Object.assign(app.actions.get("ping").definition, { title: "Changed" }),
    () => Object.assign(app, { code: {} }),
  ]) {
    expect(change).toThrow(TypeError);
  }
});

it("the load cache keeps what fits in maxBytes, and drops the least recent", async () => {
  const store = new MemoryDataStore();
  const registry = createRegistry({ store, loadCache: { maxBytes: 250_000 } });
  for (const id of ["app.a", "app.b", "app.c"])
    await registry.register(writeApp({ id, reply: "x".repeat(100_000) }));
  await registry.register(writeApp({ id: "app.huge", reply: "x".repeat(300_000) }));
  const getCode = vi.spyOn(store, "getCode");
  for (const name of ["a", "b", "a", "c", "a", "b", "huge", "huge"]) await registry.load(`app.${name}`);
  expect(getCode.mock.calls.map(([ref]) => ref.id.slice("app.".length))).toEqual([
    "a",
    "b",
    "c",
    "b",
    "huge",
    "huge",
  ]);
});

it.each([
  ["digest_mismatch", { description: "Changed." }],
  ["manifest_version_mismatch", { version: "2.0.0" }],
  ["manifest_id_mismatch", { id: "com.example.else" }],
])("immutable: without stored code, a changed source is %s", async (code, change) => {
  const registry = createRegistry({ store: eightMethodStore() });
  const dir = writeApp();
  await registry.register(dir);
  writeApp(change, dir);
  await refused(code, registry.load(APP));
  writeApp({}, dir);
  expect(await ping(await registry.load(APP))).toBe("pong");
});

it("immutable: with the host's loader, a changed source fails the digest check", async () => {
  let description = "As registered.";
  const registry = createRegistry({
    resolveSource,
    loadAppFn: async (dir) => hostLoadedApp(dir, { description }),
  });
  await registry.register("vault:app");
  description = "Changed.";
  await refused("digest_mismatch", registry.load(APP));
});
