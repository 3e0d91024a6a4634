import { expect, test } from "vitest";
import { buildDelta } from "../../src/entries/index.ts";
import { entry, fails, needs } from "./harness.ts";

const delta = (from, to) => buildDelta(from, to).map(({ kind, entry }) => `${kind.slice(6)} ${entry.id}`);
const creates = (...to) => buildDelta([], to).map(({ entry }) => entry.id);
const deletes = (...from) => buildDelta(from, []).map(({ entry }) => entry.id);

test("deletes are not grouped first", () => {
  expect(delta([entry("test:a")], [entry("test:b")])).toEqual(["delete test:a", "create test:b"]);
  expect(delta([entry("test:b")], [entry("test:a")])).toEqual(["create test:a", "delete test:b"]);
});

test("key order and a missing meta make no difference; array order does", () => {
  expect(
    delta([{ id: "a:b", kind: "test", data: { x: 1, y: 2 } }], [entry("a:b", {}, { y: 2, x: 1 })]),
  ).toEqual([]);
  const next = entry("a:b", {}, [2, 1]);
  expect(buildDelta([entry("a:b", {}, [1, 2])], [next])).toEqual([{ kind: "entry.update", entry: next }]);
});

test("a changed kind is a delete of the old entry and then a create", () => {
  const [old, next] = [entry("a:b", {}, 1, "old"), entry("a:b", {}, 2, "new")];
  expect(buildDelta([old], [next])).toEqual([
    { kind: "entry.delete", entry: old },
    { kind: "entry.create", entry: next },
  ]);
});

test("a malformed entry or a repeated id is INVALID", async () => {
  for (const list of [null, [{ id: "a:b" }], [entry("a:b"), entry({ ns: "a", name: "b" })]]) {
    await fails(() => buildDelta(list, []), "INVALID");
    await fails(() => buildDelta([], list), "INVALID");
  }
});

test.each([
  [{ depends_on: "z:z" }, {}],
  [{ depends_on: ["absent", "a", "z:z"] }, {}],
  [{ parent: { main: "z:z" } }, {}],
  [{ depends_on: "group:g" }, {}],
  [{ depends_on: "ns:z" }, {}],
  [{}, { config: "z:z" }],
  [{}, { imports: { lib: "z:z" } }],
  [{}, { imports: { libs: ["z:z"] } }],
  [{}, { lifecycle: { depends_on: ["z:z"] } }],
  [{ server: "z:z" }, {}],
  [{ groups: ["z:z"] }, {}],
  [{ api_key_env: "z:z" }, {}],
  [{ temporal: { activity: { worker: "z:z" } } }, {}],
  [{}, { tls: { cert_env: "z:z" } }],
  [{}, { contracts: [{ contract: "z:z" }] }],
  [{}, { contracts: [{ methods: { run: "z:z" } }] }],
  [{}, { lifecycle: { security: { policies: ["z:z"] } } }],
])("meta %j with data %j makes a dependency", (meta, data) => {
  const pair = [entry("a:a", meta, data), entry("z:z", { groups: "g" })];
  expect(creates(...pair)).toEqual(["z:z", "a:a"]);
  expect(deletes(...pair)).toEqual(["a:a", "z:z"]);
});

test("other fields make no dependency, and the prefixes win over namespaces of their names", () => {
  const ignored = entry(
    "a:a",
    { host: "z:z", env: "z:z" },
    { router: "z:z", depends_on: "z:z", fs: [["z:z"]] },
  );
  expect(creates(ignored, entry("z:z"))).toEqual(["a:a", "z:z"]);
  expect(creates(needs("a:a", "group:z", "ns:z"), entry("group:z"), entry("ns:z"))[0]).toBe("a:a");
  expect(creates(needs("group:a", "z"), entry("group:z"))).toEqual(["group:z", "group:a"]);
});

test("an entry that depends on its own namespace waits for the others, not for itself", () => {
  expect(creates(needs("n:a", "ns:n"), entry("n:b"), needs("m:m", "ns:n"))).toEqual(["n:b", "n:a", "m:m"]);
});

test("a delete waits for the update that drops the reference to it", () => {
  expect(delta([entry("a:a"), needs("a:z", "a")], [entry("a:z")])).toEqual(["update a:z", "delete a:a"]);
});

test("with a cycle, writes go first, and only the half that holds it goes by id", () => {
  const cycle = [needs("c:1", "2"), needs("c:2", "1"), needs("c:0", "2")];
  const chain = [needs("b:1", "2"), entry("b:2")];
  expect(delta(chain, cycle)).toEqual(["create c:0", "create c:1", "create c:2", "delete b:1", "delete b:2"]);
  expect(delta(cycle, chain)).toEqual(["create b:2", "create b:1", "delete c:2", "delete c:1", "delete c:0"]);
});

test("a long chain and a wide namespace dependency are ordered without recursion or quadratic work", () => {
  const many = (make) => Array.from({ length: 15_000 }, (_, n) => make(n));
  expect(creates(...many((n) => needs(`a:${n}`, `${n + 1}`)))).toEqual(many((n) => `a:${n}`).reverse());
  const order = creates(...many((n) => needs(`a:${n}`, "ns:b")), ...many((n) => entry(`b:${n}`)));
  expect(order.findLastIndex((id) => id.startsWith("b:"))).toBe(14_999);
});
