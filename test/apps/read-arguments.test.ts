import fc from "fast-check";
import { expect, it } from "vitest";
import { LOAD_OPTS, parseOpts, READ_OPTS } from "../../src/apps/model/arguments.ts";
import { viewerOf } from "../../src/apps/model/viewer.ts";
import { createRegistry, MemoryDataStore } from "../../src/index.ts";
import { ACME, APP, listed, put, refused } from "../../src/testing/fixtures.ts";
import { eightMethodStore } from "./support/model-store.ts";

const SEEDED = { seed: Number(process.env.SEED ?? 1), numRuns: 40 };

it("a read's caller may be the host's own record of the user", async () => {
  const store = new MemoryDataStore();
  await put(store, APP, "1.0.0", { owner: ACME });
  expect(await listed(store, {}, { caller: { ...ACME, subject: undefined, roles: ["admin"] } })).toEqual([
    APP,
  ]);
});

it("the quick check of a read passes nothing that the parser would refuse", () => {
  const names = fc.oneof(
    fc.constantFrom(
      "",
      "acme",
      "a\x1f",
      "\x7f",
      "\x9f",
      "\xa0",
      "\ud800",
      "😀",
      "t".repeat(256),
      7,
      null,
      undefined,
    ),
    fc.string({ unit: "binary", maxLength: 3 }),
  );
  const junk = fc.constantFrom(undefined, null, 1, "true", [], [7], [APP], new Map());
  const some = (shape) => fc.record(shape, { requiredKeys: [] });
  const usually = (arbitrary) => fc.oneof({ arbitrary, weight: 4 }, { arbitrary: junk, weight: 1 });
  const opts = some({
    caller: usually(some({ tenant: names, subject: names })),
    unscoped: usually(fc.boolean()),
    fresh: usually(fc.boolean()),
    policy: usually(some({ blocked: usually(fc.constant([APP])), allowOnly: usually(fc.constant([])) })),
    version: fc.constant("^1"),
  });
  const failureOf = (check) => {
    try {
      return void check();
    } catch (error) {
      return `${error.code}: ${error.message}`;
    }
  };
  const property = fc.property(usually(opts), fc.constantFrom(READ_OPTS, LOAD_OPTS), (given, schema) => {
    expect(failureOf(() => viewerOf(given, schema))).toBe(failureOf(() => parseOpts(schema, given)));
  });
  fc.assert(property, { ...SEEDED, numRuns: 5000 });
});

it.each([
  ["visibility", "not-private"],
  ["visibility", ["secret"]],
  ["maturity", "ripe"],
  ["sort", "size"],
  ["limit", "9"],
  ["ids", APP],
  ["ids", [7]],
  ["q", 7],
  ["interface", 7],
  ["counts", 1],
])("a query's %s of %o is refused, also from a getter", async (key, value) => {
  const query = Object.defineProperty({ category: "other" }, key, { get: () => value });
  expect(await refused("invalid_query", new MemoryDataStore().listSummaries(query))).toContain(key);
});

it.each(["blocked", "allowOnly"])("a policy's %s is checked, also from a getter", async (key) => {
  const policy = Object.defineProperty({}, key, { get: () => new Set([APP]) });
  expect(await refused("invalid_query", new MemoryDataStore().getLatest(APP, { policy }))).toContain(key);
});

it("a policy that the options inherit holds for a load from a host's own store", async () => {
  const store = new MemoryDataStore();
  await put(store, APP);
  const host = { ...eightMethodStore(), getLatest: store.getLatest.bind(store), supportsOwners: true };
  const opts = Object.create({ policy: { blocked: [APP] } });
  await refused("unknown_app", createRegistry({ store: host }).load(APP, opts));
});

it("a missing await is named", async () => {
  const reading = createRegistry().get(APP, { policy: Promise.resolve({}) });
  expect(await refused("invalid_query", reading)).toMatch(/^policy .* a promise/);
});
