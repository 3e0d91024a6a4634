import { describe, expect, it } from "vitest";
import { createRegistry, MemoryDataStore } from "../../src/index.ts";
import { ACME, APP, idsOf, OTHER, put, refused } from "../../src/testing/fixtures.ts";
import { ping, writeApp } from "./support/folders.ts";

const EIGHT = [
  "putVersion",
  "setLatest",
  "getLatest",
  "getVersion",
  "listLatest",
  "listVersions",
  "remove",
  "patchOverlay",
];
/** How many arguments each method has before `opts`, where that is not one. */
const ARITY = { setLatest: 2, getVersion: 2, patchOverlay: 2, resolve: 2, locate: 2, remove: 2, watch: 0 };
const BLOCKED = { policy: { blocked: [APP] } };

/** A host's store with just these methods. It knows no owners, so it never looks at `opts`. */
function hostStore(methods) {
  const inner = new MemoryDataStore();
  const called = new Set();
  const forward =
    (name) =>
    (...args) => {
      called.add(name);
      return inner[name](...args.slice(0, ARITY[name] ?? 1));
    };
  const store = Object.fromEntries(methods.map((name) => [name, forward(name)]));
  return { inner, called, store, registry: createRegistry({ store }) };
}

describe("each capability works alone, under the caller's policy", () => {
  it("code: a version loads from the store after its source has changed", async () => {
    const { registry } = hostStore([...EIGHT, "locate", "getCode"]);
    const dir = writeApp();
    await registry.register(dir);
    writeApp({ reply: "changed" }, dir);
    expect(await ping(await registry.load(APP, { version: "^1", caller: ACME }))).toBe("pong");
    await refused("unknown_app", registry.load(APP, BLOCKED));
  });

  it("resolve", async () => {
    const { registry, inner, called } = hostStore([...EIGHT, "resolve"]);
    await put(inner, APP);
    expect(await registry.resolve(APP, "^1", BLOCKED)).toBeUndefined();
    expect([(await registry.resolve(APP, "^1")).version, [...called]]).toEqual(["1.0.0", ["resolve"]]);
  });

  it("summaries", async () => {
    const { registry, inner, called } = hostStore([...EIGHT, "listSummaries"]);
    for (const id of [APP, OTHER]) await put(inner, id);
    expect([idsOf(await registry.listSummaries()), [...called]]).toEqual([[APP, OTHER], ["listSummaries"]]);
    const page = await registry.listSummaries({ counts: true }, BLOCKED);
    expect([idsOf(page), page.total]).toEqual([[OTHER], 1]);
  });

  it("watch", async () => {
    const { registry, inner } = hostStore([...EIGHT, "watch"]);
    const changes = registry.watch(BLOCKED);
    for (const id of [APP, OTHER]) await put(inner, id);
    expect((await changes.next()).value).toEqual({ type: "registered", id: OTHER });
    const waiting = changes.next();
    await changes.return();
    expect((await waiting).done).toBe(true);
  });
});

it.each([false, true])(
  "a method that the store lacks fails only the calls that need it (owners: %s)",
  async (supportsOwners) => {
    const { store, inner } = hostStore(EIGHT.filter((name) => name !== "setLatest"));
    const registry = createRegistry({ store: { ...store, supportsOwners } });
    await put(inner, APP);
    expect(await refused("invalid_query", registry.setLatest(APP, "1.0.0"))).toContain("no setLatest");
    expect((await registry.get(APP)).id).toBe(APP);
  },
);

it.each(["locate", "getCode"])("%s without its other half is refused, not passed over", (name) => {
  expect(() => hostStore([...EIGHT, name])).toThrow(/both locate and getCode/);
});
