import { expect, it, vi } from "vitest";
import { ACME, GLOBEX } from "../../src/testing/fixtures.ts";
import { runNode } from "../support/index.ts";
import { idOf, manyActions, setUp } from "./support.ts";

/** An owner's share holds about 60 of `manyActions`. */
const maxBytes = 2 ** 21;

it("isolated: a tenant past its bound is told so, and costs the others nothing", async () => {
  const { put, search, names } = setUp({ maxBytes });
  for (const name of ["a1", "a2", "a3", "a4"])
    await put(name, { owner: ACME, actions: manyActions(500, name) });
  await put("shared", { actions: { hit: "Hit Anvil" } });
  await put("rival", { owner: GLOBEX, actions: { hit: "Hit Anvil" } });

  expect(await search.find("anvil", { caller: ACME })).toMatchObject({ partial: true, items: [{}] });
  expect(await names("a4", { caller: ACME, kind: "app" })).toEqual(["a4"]);
  expect(await search.find("anvil", { caller: GLOBEX })).toEqual({
    items: [expect.anything(), expect.anything()],
  });
  expect(await names("anvil", { unscoped: true })).toContain("rival#hit");
});

it("what did not fit is indexed once there is room", async () => {
  const { put, search, registry } = setUp({ maxBytes });
  await put("first", { owner: ACME, actions: manyActions(500) });
  await put("second", { owner: ACME, actions: { ...manyActions(5, "other"), hit: "Hit Anvil" } });
  expect(await search.find("anvil", { caller: ACME })).toEqual({ items: [], partial: true });
  await registry.unregister(idOf("first"), { allVersions: true, caller: ACME });
  expect(await search.find("anvil", { caller: ACME })).toEqual({ items: [expect.anything()] });
});

/** Gives `count` owners an index that is nearly full, and tells how many indexes are kept. */
async function crowdOut(ownerOf, count) {
  const { put, names, registry } = setUp({ maxBytes });
  const watch = vi.spyOn(registry, "watch");
  await put("rival", { owner: GLOBEX, actions: manyActions(50) });
  await names("rival", { caller: GLOBEX });
  for (let index = 0; index < count; index++) {
    await put(`n${index}`, { owner: ownerOf(index), actions: manyActions(50) });
    expect(await names("count", { caller: ownerOf(index) })).toHaveLength(20);
  }
  const kept = watch.mock.calls.flatMap(([{ signal, caller }]) => (signal.aborted ? [] : (caller ?? [])));
  expect(await names("rival", { caller: GLOBEX, kind: "app" })).toEqual(["rival"]);
  return kept;
}

it("isolated: a tenant's users push out each other's indexes, and not another tenant's", async () => {
  const kept = await crowdOut((index) => ({ ...ACME, subject: `user${index}` }), 30);
  expect(kept).toContainEqual(GLOBEX);
  expect(kept.length).toBeLessThan(7);
});

it("past the whole bound the least lately used index goes, and is built again on demand", async () => {
  const kept = await crowdOut((index) => ({ tenant: `tenant${index}` }), 30);
  expect(kept).not.toContainEqual(GLOBEX);
  expect(kept).toContainEqual({ tenant: "tenant29" });
  expect(kept.length).toBeLessThan(16);
});

it.each([
  ["a few words that recur", "Math.floor(random() ** 3 * 2000)"],
  ["words that never recur", "Math.floor(random() * 2 ** 40)"],
])("an index of %s takes no more heap than it counts, and frees it", async (_, number) => {
  const source = `
    import v8 from "node:v8";
    import vm from "node:vm";
    import { documentsOf } from "./dist/search/documents.js";
    import { Ranking } from "./dist/search/ranking.js";
    v8.setFlagsFromString("--expose-gc");
    const heap = () => (vm.runInNewContext("gc")(), process.memoryUsage().heapUsed);
    let seed = 1;
    const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
    const text = (length) => Array.from({ length }, () => "w" + (${number}).toString(36)).join(" ");
    const before = heap();
    const ranking = new Ranking();
    const documents = Array.from({ length: 150 }, (_, index) => {
      const actions = Array.from({ length: 17 }, () => ({ key: text(1), title: text(3), description: text(12) }));
      return [...documentsOf({ id: "app.n" + index, manifest: { displayName: text(2) }, actions })];
    }).flat();
    for (const document of documents) ranking.addWithin(document, Infinity);
    const share = (heap() - before) / ranking.bytes;
    for (const document of documents) ranking.remove(document);
    console.log(JSON.stringify({ share, left: [ranking.bytes, ranking.termCount] }));`;
  const { share, left } = JSON.parse((await runNode(source)).stdout);
  expect(share).toBeGreaterThan(0.6);
  expect(share).toBeLessThan(1.05);
  expect(left).toEqual([0, 0]);
});
