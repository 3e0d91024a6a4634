import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { createRegistry } from "../../src/index.ts";
import { ping } from "../apps/support/folders.ts";
import { connect } from "../apps/support/stores.ts";
import { openFixture, readFixture } from "./format-fixtures.ts";
import { readAudit, readFiles, readWhole } from "./read-whole.ts";

const fixture = readFixture("format-2.json.gz");

test.each([true, false])("storage format 2 opens whole (cache: %s)", async (cache) => {
  const { store, entryStore, apps, entries } = await openFixture(fixture, cache);
  expect(await readWhole(apps, entries)).toEqual(fixture.expected);
  expect(await readFiles(apps)).toEqual(fixture.files);
  expect(await apps.get("com.example.fax")).toMatchObject({ retired: true });
  expect(await readAudit(apps, entries)).toEqual(fixture.audit);
  expect([...(await store.verify()), ...(await entryStore.verify())]).toEqual([]);
});

test("a release that format 2 stored rolls back, and its entries take a commit", async () => {
  const { store, apps, entries } = await openFixture(fixture, true);
  expect(await ping(await apps.load("com.example.mail"))).toBe("second");
  await apps.rollback(4);
  expect(await ping(await apps.load("com.example.mail"))).toBe("third");
  expect((await (await entries.snapshot()).changes().delete("app:db").apply()).id).toBe(4);
  expect(await store.verify()).toEqual([]);
});

test("an export in format 1 imports whole", async () => {
  const store = await connect();
  const apps = createRegistry({ store });
  await apps.import(fileURLToPath(new URL("../fixtures/export-1.gz", import.meta.url)), { unscoped: true });
  expect(await readFiles(apps)).toEqual(fixture.files);
  for (const [id, { versions, overlay, owner }] of Object.entries(fixture.expected.apps)) {
    expect(await apps.listVersions(id, { unscoped: true })).toEqual(versions);
    const app = await apps.get(id, { unscoped: true });
    expect([app.overlay, app.owner]).toEqual([overlay, owner]);
  }
  expect(await store.verify()).toEqual([]);
});
