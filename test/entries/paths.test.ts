import { expect, test } from "vitest";
import {
  buildDelta,
  createEntryRegistry,
  DEPENDENCY_PATHS,
  MemoryEntryStore,
} from "../../src/entries/index.ts";
import { change, create, createInOverlay, entry, fails, onBothStores, recorder } from "./harness.ts";

const routed = entry("a:proxy", {}, { routes: [{ to: "z:pool" }] });
const served = entry("a:api", { server: "z:pool" });
const pool = entry("z:pool");
const OWN = { dependencyPaths: ["data.routes.*.to"] };

test("dependencyPaths replaces Wippy's paths, or extends them", () => {
  const order = (options) => buildDelta([], [routed, served, pool], options).map((each) => each.entry.id);
  expect(order()).toEqual(["a:proxy", "z:pool", "a:api"]);
  expect(order(OWN)).toEqual(["a:api", "z:pool", "a:proxy"]);
  expect(order({ dependencyPaths: [...DEPENDENCY_PATHS, "data.r*s.*.to"] })[0]).toBe("z:pool");
  expect(order({ dependencyPaths: [] })).toEqual(["a:api", "a:proxy", "z:pool"]);
});

test.each([["server"], ["meta"], ["data..to"], ["data."], [5], "data.to"].map((paths) => [paths]))(
  "%j is no list of paths",
  async (dependencyPaths) => {
    const store = new MemoryEntryStore();
    await fails(() => buildDelta([], [], { dependencyPaths }), "INVALID", { naming: ["dependencyPaths"] });
    await fails(() => createEntryRegistry({ store, dependencyPaths }), "INVALID");
  },
);

onBothStores("a host's dependency paths", (start) => {
  test("order a write and its rollback, also for what another replica wrote", async () => {
    const { entries, replica } = await start(OWN);
    const handler = recorder();
    await entries.listen("**", handler);
    await create(entries, routed, pool);
    await entries.applyVersion(0);
    await create(await replica({}), routed, pool);
    await entries.applyVersion(0);
    const round = ["add z:pool", "add a:proxy", "delete a:proxy", "delete z:pool"];
    expect(handler.log.filter((call) => call.includes(" "))).toEqual([...round, ...round]);
  });

  test("bind overlays", async () => {
    const { entries } = await start(OWN);
    await create(entries, pool);
    await createInOverlay(entries, "o", routed);
    const removal = change(entries, (changes) => changes.delete("z:pool"));
    await fails(removal, "CONFLICT", { naming: ["a:proxy"] });
  });
});
