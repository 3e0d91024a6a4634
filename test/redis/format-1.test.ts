import { expect, test } from "vitest";
import { put } from "../../src/testing/fixtures.ts";
import { openFixture, readFixture } from "./format-fixtures.ts";
import { readWhole } from "./read-whole.ts";

const fixture = readFixture("format-1.json.gz");
const { expected } = fixture;

test.each([true, false])("storage format 1 opens whole (cache: %s)", async (cache) => {
  const { store, entryStore, apps, entries } = await openFixture(fixture, cache);
  expect(expected.orders.name.map(({ id }) => id.split(".").at(-1))).toEqual([
    "many",
    "hello",
    "tenant",
    "user",
  ]);
  expect(expected.history.map(({ parent }) => parent)).toEqual([undefined, 0, 1, 1, 3, 4, 5]);
  const summaries = await apps.listVersionSummaries("com.example.many");
  expect(await apps.listVersions("com.example.many")).toMatchObject(summaries);
  expect(await readWhole(apps, entries)).toEqual(expected);
  expect((await apps.load("com.example.hello")).code.code).toContain("export");
  expect([...(await store.verify()), ...(await entryStore.verify())]).toEqual([]);
});

test("storage format 1 takes writes only once it is migrated, in order with the old", async () => {
  const { store, entryStore, apps, entries } = await openFixture(fixture, true);
  await expect(put(store, "com.example.new")).rejects.toThrow("hotshelf migrate");
  await expect(entries.applyVersion(1)).rejects.toThrow("hotshelf migrate");
  await Promise.all([store.repair(), entryStore.repair()]);
  for (const isDone of [true, false])
    expect([await store.migrate(), await entryStore.migrate()]).toEqual([isDone, isDone]);
  expect(await readWhole(apps, entries)).toEqual(expected);
  expect(store.stats().rebuilds).toBe(0);

  expect(await put(store, "com.example.many", "1.9.0")).toMatchObject({ latestAdvanced: false });
  await apps.unregister("com.example.many", { version: "1.10.0" });
  expect((await apps.get("com.example.many")).latest.version).toBe("2.0.0-rc.10+build");
  expect((await (await entries.snapshot()).changes().delete("app:db").apply()).id).toBe(7);
  expect(await store.verify()).toEqual([]);
});
