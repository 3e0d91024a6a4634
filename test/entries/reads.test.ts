import { expect, test } from "vitest";
import { createEntryRegistry, MemoryEntryStore, parseId } from "../../src/entries/index.ts";
import { change, create, entry, fails, ids, onBothStores } from "./harness.ts";

test.each([
  ["app.lib:assert", "app.lib", "assert"],
  ["a:b:c", "a", "b:c"],
  ["app:x/y", "app", "x/y"],
  ["solo", "", "solo"],
  [":solo", "", "solo"],
  ["app:", "app", ""],
  ["", "", ""],
  [":", "", ""],
  [" A : b ", " A ", " b "],
])("parseId splits %j at the first colon", (id, ns, name) => {
  expect(parseId(id)).toEqual({ ns, name });
});

test("a registry needs a store, and functions as its hooks", async () => {
  await fails(() => createEntryRegistry(), "INVALID");
  await fails(() => createEntryRegistry({ store: Promise.resolve() }), "INVALID", { naming: ["connected"] });
  const store = { leasedHead() {} };
  for (const wrong of [
    { apps: Promise.resolve() },
    { apps: null },
    { authorize: true },
    { onError: "log" },
  ]) {
    await fails(() => createEntryRegistry({ store, ...wrong }), "INVALID", { naming: Object.keys(wrong) });
  }
  await fails(() => parseId(5), "INVALID");
});

test.each([new Map([[".kind", "x"]]), new URLSearchParams(".kind=x"), Promise.resolve({}), /x/])(
  "%s is no filter",
  async (filter) => {
    await fails(createEntryRegistry({ store: new MemoryEntryStore() }).find(filter), "INVALID");
  },
);

const CATALOG = [
  entry("app.api:users", { path: "/users/1", tags: ["backend", "api"], port: 1 }, {}, "http.endpoint"),
  entry(
    "app.api:health",
    { path: "/health", port: "1", open: true, "a.b": 1, "~path": "x" },
    {},
    "http.endpoint",
  ),
  entry("app.lib:assert", { type: "test", limits: { a: 1, b: [2] }, none: null }, {}, "function.lua"),
  entry("app:z", { type: "*", tags: "api", open: "true" }, { x: 1 }, "http.router"),
];
const [USERS, HEALTH, ASSERT, Z] = ids(CATALOG);
const ALL = [Z, HEALTH, USERS, ASSERT];

onBothStores("reads", (start) => {
  test("get gives exactly the four fields, by string or by parts", async () => {
    const { entries } = await start();
    const written = { id: "app.lib:assert", kind: "function.lua", meta: { type: "test" }, data: { a: 1 } };
    await create(entries, { ...written, dependency_root: false, registry: { owner: "x" }, other: 1 });
    expect(await entries.get("app.lib:assert")).toStrictEqual(written);
    expect(await entries.get({ ns: "app.lib", name: "assert" })).toStrictEqual(written);
    await fails(entries.get("app.lib:nothing"), "NOT_FOUND", { naming: ["app.lib:nothing"] });
    await fails(entries.get("solo"), "NOT_FOUND");
    await fails(entries.get(7), "INVALID");
  });

  test("any JSON value comes back exactly, on another replica too", async () => {
    const { entries, replica } = await start();
    const odd = JSON.parse('{"__proto__":{"x":1},"constructor":1,"toJSON":2,"\\ud800":"\\ufeffa\\udc00"}');
    const values = [undefined, null, 0, false, "", [], {}, 1e21, 0.1, odd];
    await create(entries, ...values.map((data, n) => ({ id: `\ud800\0:${n}`, kind: "k", data })));
    const read = await (await replica()).find({});
    expect(JSON.stringify(read.map(({ data }) => ({ data })))).toBe(
      JSON.stringify(values.map((data) => ({ data }))),
    );
    expect(read[0]).toStrictEqual({ id: "\ud800\0:0", kind: "k", meta: {}, data: undefined });
  });

  test("immutable: neither a queued nor a returned object reaches the registry", async () => {
    const { entries, replica } = await start();
    const given = entry("a:b", { tags: ["x"] }, { n: 1 });
    const changes = (await entries.snapshot()).changes().create(given);
    given.meta.tags.push("y");
    changes.ops().length = 0;
    await changes.apply();
    for (const registry of [entries, await replica()]) {
      const read = await registry.get("a:b");
      expect(() => read.meta.tags.push("z")).toThrow(TypeError);
      expect(() => Object.assign(read, { kind: "other" })).toThrow(TypeError);
      (await registry.find({})).pop();
      expect(await registry.find({})).toEqual([entry("a:b", { tags: ["x"] }, { n: 1 })]);
    }
  });

  test("read your writes: a warm get follows an update, a delete and a large change", async () => {
    const { entries } = await start();
    const many = (n) => Array.from({ length: 1500 }, (_, i) => entry(`a:${i}`, {}, n));
    await create(entries, ...many(1));
    expect((await entries.get("a:0")).data).toBe(1);
    await change(entries, (changes) => changes.update(entry("a:0", {}, 2)));
    for (let read = 0; read < 3; read++) expect((await entries.get("a:0")).data).toBe(2);
    await change(entries, (changes) => many(3).reduce((all, item) => all.update(item), changes));
    for (let read = 0; read < 3; read++) expect((await entries.get("a:0")).data).toBe(3);
    await change(entries, (changes) => changes.delete("a:0"));
    for (let read = 0; read < 3; read++) await fails(entries.get("a:0"), "NOT_FOUND");
  });

  test("lists go by namespace, then name, by code unit", async () => {
    const { entries } = await start();
    const sorted = ["B:a", "app:Z", "app:z", "app:😀", "app:\uff5e", "app\0:a", "app-x:a", "app.api:a"];
    await create(entries, ...sorted.toReversed().map((id) => entry(id)));
    expect(ids(await entries.find({}))).toEqual(sorted);
    expect(ids((await entries.snapshot()).namespace("app"))).toEqual(sorted.slice(1, 5));
  });

  test("find applies every condition", async () => {
    const { entries } = await start();
    await create(entries, ...CATALOG);
    const snapshot = await entries.snapshot();
    for (const [filter, expected] of [
      [{}, ALL],
      [{ ".kind": "function.lua" }, [ASSERT]],
      [{ ".kind": "http.endpoint", ".ns": "app.api" }, [HEALTH, USERS]],
      [{ ".kind": "http.*" }, [Z, HEALTH, USERS]],
      [{ ".kind": "HTTP.*" }, []],
      [{ ".ns": "app" }, [Z]],
      [{ ".ns": "app*" }, ALL],
      [{ ".ns": "app:*" }, []],
      [{ ".id": "*api*s" }, [USERS]],
      [{ ".id": "app.api:h*" }, [HEALTH]],
      [{ ".name": "as*sert*" }, [ASSERT]],
      [{ ".name": "ass*ssert" }, []],
      [{ ".name": "a?sert" }, []],
      [{ "meta.port": 1 }, [USERS]],
      [{ "meta.open": true }, [HEALTH]],
      [{ "meta.open": false }, []],
      [{ "meta.none": null }, [ASSERT]],
      [{ "meta.type": "*" }, [Z]],
      [{ "meta.tags": "api" }, [Z]],
      [{ "meta.tags": ["api"] }, [USERS]],
      [{ "meta.tags": ["api", "backend"] }, [USERS]],
      [{ "meta.tags": ["api", "web"] }, []],
      [{ "meta.tags": [] }, [USERS]],
      [{ "meta.limits": { b: [2], a: 1 } }, [ASSERT]],
      [{ "meta.limits": { a: 1 } }, []],
      [{ "meta.a.b": 1 }, [HEALTH]],
      [{ "meta.limits.a": 1 }, []],
      [{ "meta.~path": "x" }, [HEALTH]],
      [{ "meta.__proto__": {} }, []],
      [{ "~meta.path": "s/\\d" }, [USERS]],
      [{ "~meta.port": "1" }, [HEALTH]],
      [{ "*meta.tags": "end" }, [USERS]],
      [{ "*meta.path": "alt" }, [HEALTH]],
      [{ "^meta.tags": "api" }, [Z]],
      [{ "^meta.path": "/u", "$meta.path": "/1" }, [USERS]],
      [{ kind: "x", type: 1, meta: {}, "data.x": 2, ".other": 1, "~.name": "(" }, ALL],
      [{ ".kind": undefined, "meta.type": undefined }, ALL],
    ]) {
      expect(ids(await entries.find(filter)), JSON.stringify(filter)).toEqual(expected);
      expect(ids(snapshot.find(filter))).toEqual(expected);
    }
  });

  test("a bad filter is INVALID, even on an empty registry", async () => {
    const { entries } = await start();
    const patterns = ["(", "(a)\\1", "(?=a)", "(?<=a)b"].map((pattern) => ({ "~meta.a": pattern }));
    const values = [{ ".kind": 1 }, { "^meta.a": null }, { "meta.a": () => {} }];
    for (const filter of [undefined, null, "x", [], new Map(), ...patterns, ...values]) {
      await fails(entries.find(filter), "INVALID");
    }
  });

  test("a snapshot never changes once taken", async () => {
    const { entries } = await start();
    await create(entries, ...CATALOG);
    const snapshot = await entries.snapshot();
    await change(entries, (changes) => changes.delete(ALL).create(entry("app:new", { type: "test" })));
    expect(ids(snapshot.entries())).toEqual(ALL);
    expect(ids(snapshot.find({ "meta.type": "test" }))).toEqual([ASSERT]);
    expect(snapshot.get(Z)).toEqual(CATALOG[3]);
    expect(snapshot.namespace("app*")).toEqual([]);
    expect(snapshot.version().id).toBe(1);
    expect(snapshot.state().entries[0]).toEqual({ ...CATALOG[3], registry: { owner: "", root: false } });
    expect(snapshot.state()).not.toHaveProperty("resolution");
    await fails(() => snapshot.get("app:new"), "NOT_FOUND");
  });
});
