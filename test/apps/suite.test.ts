import { describe, expect, it } from "vitest";
import { adaptStore } from "../../src/apps/registry/host-store.ts";
import { dataStoreSuite } from "../../src/testing/index.ts";
import { eightMethodStore, ModelStore } from "./support/model-store.ts";

const capabilities = ["owners", "summaries", "resolve"];

describe("a store with only the RFC's eight methods", () => {
  dataStoreSuite({ describe, it, createStore: eightMethodStore });
});

describe("that store with the summaries and ranges that the registry makes up for it", () => {
  dataStoreSuite({
    describe,
    it,
    capabilities: ["summaries", "resolve"],
    createStore() {
      const { watch, locate, getCode, ...store } = adaptStore(eightMethodStore());
      return store;
    },
  });
});

describe("the model", () => {
  dataStoreSuite({ describe, it, capabilities, createStore: () => new ModelStore() });
});

const pagesByOffset =
  (list) =>
  async ({ cursor = 0, limit = 50, ...query }, opts) => {
    const { items } = await list({ ...query, limit: 200 }, opts);
    const end = Number(cursor) + limit;
    return {
      items: items.slice(Number(cursor), end),
      nextCursor: end < items.length ? String(end) : undefined,
    };
  };

function remembers(get) {
  let first;
  return async (...args) => {
    first ??= await get(...args);
    return first;
  };
}

it.each([
  ["pages by offset", /app at its cursor is removed/, "listLatest", pagesByOffset],
  [
    "takes ids: [] for no filter",
    /order of first mention/,
    "listLatest",
    (list) => (query) => list({ ...query, ids: query.ids?.length ? query.ids : undefined }),
  ],
  [
    "ignores the caller",
    /even once cached/,
    "getVersion",
    (get) => (id, version) => get(id, version, { unscoped: true }),
  ],
  [
    "removes a last version",
    /only version goes/,
    "remove",
    (remove) => (id) => remove(id, { allVersions: true }),
  ],
  ["caches for ever", /shows the state that caused it/, "getLatest", remembers],
  ["shares its results", /changing a result/, "getVersion", remembers],
  ["has an undeclared capability", /exactly the capabilities/, "watch", () => () => {}],
])("the suite rejects a store that %s", async (_, caseName, method, breakMethod) => {
  const runs = [];
  dataStoreSuite({
    describe: (_name, define) => define(),
    it: (name, run) => caseName.test(name) && runs.push(run),
    capabilities,
    createStore() {
      const store = new ModelStore();
      store[method] = breakMethod(store[method]?.bind(store));
      return store;
    },
  });
  await expect(Promise.all(runs.map((run) => run()))).rejects.toMatchObject({ code: "ERR_ASSERTION" });
});
