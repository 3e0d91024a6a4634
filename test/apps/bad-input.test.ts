import { expect, it } from "vitest";
import { createRegistry, MemoryDataStore } from "../../src/index.ts";
import { RedisDataStore } from "../../src/redis/index.ts";
import { ACME, APP, put, refused } from "../../src/testing/fixtures.ts";
import { redisUrl, runNode, uniqueNamespace } from "../support/index.ts";
import { hostLoadedApp } from "./support/folders.ts";

const INVALID = { name: "RegistryError", code: "invalid_query" };

it.each([{ owner: ACME }, ACME, { caller: Promise.resolve(ACME) }, { caller: [] }])(
  "a write with the scope %o does not act on global apps",
  async (scope) => {
    const store = new MemoryDataStore();
    await put(store, APP);
    const registry = createRegistry({ store });
    await refused("invalid_query", registry.unregister(APP, { allVersions: true, ...scope }));
    await refused("invalid_query", registry.setMaturity(APP, "beta", scope));
    await refused("invalid_query", registry.refresh(APP, scope));
    expect((await registry.get(APP)).overlay).toEqual({});
  },
);

it("misshapen options are refused instead of leaving a default in force", async () => {
  const store = new MemoryDataStore();
  for (const options of [store, null, { datastore: store }, { loadCache: { max: 1 } }, { now: 1 }]) {
    expect(() => createRegistry(options)).toThrow(expect.objectContaining(INVALID));
  }
  const url = redisUrl();
  for (const options of ["redis://:secret@", { url, prefix: "a" }, { url, cache: { staleness: 1 } }]) {
    expect(await refused("invalid_query", RedisDataStore.connect(options))).not.toContain("secret");
  }
  const registry = createRegistry({ store });
  for (const policy of [{ allow: [] }, new Set()])
    await refused("invalid_query", registry.list({}, { policy }));
  await refused("invalid_query", registry.register("examples/apps/hello", { promote: "false" }));
  await refused("invalid_query", registry.register("examples/apps/hello", { owner: Promise.resolve(ACME) }));
  await refused("invalid_query", registry.refresh(APP, null));
  await refused("unsupported_origin", registry.register({ origin: "federated" }));
  expect(() => registry.watch({ signal: new AbortController() })).toThrow(expect.objectContaining(INVALID));
});

it("a row stays small, whatever the manifest holds", async () => {
  const store = new MemoryDataStore();
  await put(store, APP, "1.0.0", { description: "x".repeat(500_000) });
  expect((await store.getLatest(APP)).latest.manifest.description).toHaveLength(500_000);
  expect((await store.listSummaries()).items[0].description).toHaveLength(2000);
  const categories = Array.from({ length: 20_000 }, (_, index) => `c${index}`);
  await refused("too_large", put(store, APP, "2.0.0", { categories }));
});

it("immutable: a source whose interfaces changed does not load as the old version", async () => {
  let interfaces = [];
  const loadAppFn = async (dir) => ({ ...hostLoadedApp(dir), interfaces });
  const registry = createRegistry({ resolveSource: async () => "/somewhere", loadAppFn });
  await registry.register("vault:app");
  interfaces = [{ interfaceId: "blob-store@1", methods: {} }];
  await refused("digest_mismatch", registry.load(APP));
});

it("a watch on a closed store ends at once and keeps nothing alive", async () => {
  const options = JSON.stringify({ url: redisUrl(), namespace: uniqueNamespace(), cache: false });
  const program = `import { RedisDataStore } from "hotshelf/redis";
    const store = await RedisDataStore.connect(${options});
    await store.close();
    console.log((await store.watch().next()).done);`;
  expect(await runNode(program)).toMatchObject({ code: 0, stdout: "true\n" });
});
