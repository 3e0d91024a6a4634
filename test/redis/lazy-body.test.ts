import assert from "node:assert/strict";
import { inspect } from "node:util";
import { describe, expect, it } from "vitest";
import { APP, appVersion } from "../../src/testing/fixtures.ts";
import { connect } from "../apps/support/stores.ts";

const STORED = appVersion(APP, "1.0.0", {}, { triggers: [{ key: "t", z: 1, a: [null] }], interfaces: [] });

async function unread(options) {
  const store = await connect(options);
  await store.putVersion({ version: STORED });
  return { store, version: (await store.getLatest(APP)).latest };
}

describe.each([
  ["cached", {}],
  ["uncached", { cache: false }],
])("%s, a body that has not been read acts as plain data under", (_name, options) => {
  it.each([
    ["JSON.stringify", JSON.stringify],
    ["structuredClone", (version) => JSON.stringify(structuredClone(version))],
    ["spreading", (version) => JSON.stringify({ ...version })],
    ["Object.entries", Object.entries],
    ["console.log", (version) => inspect(version, { depth: 9 })],
    ["assert.deepStrictEqual", (version) => assert.deepStrictEqual(version, STORED) ?? "equal"],
  ])("%s", async (_use, use) => {
    expect(use((await unread(options)).version)).toEqual(use(STORED));
  });
});

it("a cached body is frozen throughout, and counts for more once its actions are read", async () => {
  const { store, version } = await unread();
  const { cacheBytes } = store.stats();
  expect(() => Object.assign(version, { actions: [] })).toThrow(TypeError);
  expect([version, version.actions, version.actions[0]].map(Object.isFrozen)).toEqual([true, true, true]);
  expect(version.actions).toBe(version.actions);
  expect(store.stats().cacheBytes).toBeGreaterThan(cacheBytes);
});

it("an uncached body is the caller's own", async () => {
  const { version } = await unread({ cache: false });
  version.actions = [];
  version.triggers[0].key = "changed";
  expect(version).toMatchObject({ actions: [], triggers: [{ key: "changed" }] });
});
