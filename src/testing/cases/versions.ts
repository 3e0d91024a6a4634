import assert from "node:assert/strict";
import { needing } from "../case.ts";
import {
  APP,
  appVersion,
  latestOf,
  listed,
  OTHER,
  put,
  putVersions,
  refused,
  tick,
  versionsOf,
} from "../fixtures.ts";

const test = needing();
const testRanges = needing("resolve");

export const versionCases = [
  test("an unknown app reads as undefined or empty", async ({ store }) => {
    assert.equal(await store.getLatest(APP), undefined);
    assert.equal(await store.getVersion(APP, "1.0.0"), undefined);
    assert.deepEqual(await store.listVersions(APP), []);
    assert.deepEqual(await store.listLatest({}), { items: [] });
  }),

  test("read your writes: a stored version is in every read, with its actions", async ({ store }) => {
    const version = appVersion(APP);
    const result = await store.putVersion({ version, promoteToLatestIfHigher: true });
    assert.deepEqual([result.version, result.registered, result.latestAdvanced], [version, true, true]);
    const app = await store.getLatest(APP);
    assert.ok(app);
    assert.deepEqual([app.id, app.latest, app.versionCount, app.overlay], [APP, version, 1, {}]);
    for (const time of [app.registeredAt, app.updatedAt]) assert.equal(new Date(time).toISOString(), time);
    assert.deepEqual(await store.getVersion(APP, "1.0.0"), version);
    assert.equal(await store.getVersion(APP, "1.0.1"), undefined);
    assert.deepEqual(await store.listVersions(APP), [version]);
    assert.deepEqual(await store.listLatest({}), { items: [app] });
  }),

  test("the same digest again is a no-op that changes nothing at all", async ({ store }) => {
    await putVersions(store, "1.0.0", "2.0.0");
    await store.setLatest(APP, "1.0.0");
    const before = await store.getLatest(APP);
    await tick();
    const stored = appVersion(APP, "2.0.0");
    const version = { ...stored, sourceRef: "file:/moved", registeredAt: "2030-01-01T00:00:00.000Z" };
    const result = await store.putVersion({ version, promoteToLatestIfHigher: true });
    assert.deepEqual([result.version, result.registered, result.latestAdvanced], [stored, false, false]);
    assert.deepEqual(await store.getLatest(APP), before);
    assert.deepEqual(await store.getVersion(APP, "2.0.0"), stored);
  }),

  test("atomic: another digest is version_conflict, and no part of it lands", async ({ store }) => {
    await put(store, APP);
    const before = await store.getLatest(APP);
    await tick();
    const version = appVersion(APP, "1.0.0", { categories: ["crm"] }, { actions: [{ key: "extra" }] });
    await refused("version_conflict", store.putVersion({ version }));
    assert.deepEqual(await store.getLatest(APP), before);
    assert.deepEqual(await listed(store, { category: "crm" }), []);
  }),

  test("latest advances by SemVer precedence, not by text or arrival", async ({ store }) => {
    for (const [version, latest] of [
      ["1.9.0", "1.9.0"],
      ["1.10.0", "1.10.0"],
      ["1.2.0", "1.10.0"],
      ["2.0.0-rc.9", "2.0.0-rc.9"],
      ["2.0.0-rc.10", "2.0.0-rc.10"],
      ["2.0.0", "2.0.0"],
      ["2.0.0-rc.11", "2.0.0"],
      ["2.0.5+b", "2.0.5+b"],
      ["10.0.0", "10.0.0"],
    ]) {
      assert.equal((await put(store, APP, version)).latestAdvanced, version === latest, version);
      assert.equal(await latestOf(store), latest);
    }
    assert.equal((await store.getLatest(APP))?.versionCount, 9);
  }),

  test("versions list highest first, and latest falls back through them in that order", async ({ store }) => {
    const prereleases = ["rc9", "rc10", "b.11", "b.2", "b", "a-b", "a.b", "a.1", "a", "B", "10", "9"];
    const descending = ["1.0.0", ...prereleases.map((each) => `1.0.0-${each}`), "0.10.0", "0.9.0"];
    await putVersions(store, ...descending.toSorted());
    assert.deepEqual(await versionsOf(store), descending);
    for (const version of descending.slice(0, -1)) {
      assert.equal(await latestOf(store), version);
      assert.equal(await store.remove(APP, { version }), 1);
    }
  }),

  test("versions that differ in build metadata are two, and neither displaces the other", async ({
    store,
  }) => {
    await putVersions(store, "1.0.0+b", "1.0.0+a", "1.0.0+c");
    assert.equal(await latestOf(store), "1.0.0+b");
    assert.deepEqual((await versionsOf(store)).toSorted(), ["1.0.0+a", "1.0.0+b", "1.0.0+c"]);
    assert.equal((await store.getVersion(APP, "1.0.0+a"))?.version, "1.0.0+a");
    assert.equal(await store.getVersion(APP, "1.0.0"), undefined);
  }),

  test("without promotion latest stays, but a first version is always latest", async ({ store }) => {
    for (const version of ["1.0.0", "2.0.0"]) {
      const input = { version: appVersion(APP, version), promoteToLatestIfHigher: false };
      assert.equal((await store.putVersion(input)).latestAdvanced, version === "1.0.0");
      assert.equal(await latestOf(store), "1.0.0");
    }
    await store.putVersion({ version: appVersion(APP, "1.5.0") });
    assert.equal(await latestOf(store), "1.5.0");
  }),

  test("setLatest rolls back and promotes, and refuses what is not there", async ({ store }) => {
    await putVersions(store, "1.0.0", "2.0.0");
    for (const version of ["1.0.0", "2.0.0"]) {
      await store.setLatest(APP, version);
      assert.equal(await latestOf(store), version);
    }
    await refused("unknown_version", store.setLatest(APP, "3.0.0"));
    await refused("unknown_app", store.setLatest(OTHER, "1.0.0"));
    assert.equal(await latestOf(store), "2.0.0");
  }),

  test("removing another version leaves a rollback in place", async ({ store }) => {
    await putVersions(store, "1.0.0", "2.0.0", "3.0.0");
    await store.setLatest(APP, "1.0.0");
    assert.equal(await store.remove(APP, { version: "2.0.0" }), 1);
    assert.equal(await store.getVersion(APP, "2.0.0"), undefined);
    assert.equal((await store.getLatest(APP))?.versionCount, 2);
    assert.equal(await latestOf(store), "1.0.0");
    await put(store, APP, "0.1.0");
    await store.remove(APP, { version: "1.0.0" });
    assert.equal(await latestOf(store), "3.0.0");
  }),

  test("the only version goes only with allVersions", async ({ store }) => {
    await put(store, APP);
    await refused("no_versions_remaining", store.remove(APP, { version: "1.0.0" }));
    await refused("unknown_version", store.remove(APP, { version: "2.0.0" }));
    await refused("unknown_app", store.remove(OTHER, { allVersions: true }));
    assert.equal(await latestOf(store), "1.0.0");
  }),

  test("atomic: removing all versions takes the actions and the overlay, and no other app", async ({
    store,
  }) => {
    const neighbours = [`${APP}-2`, `${APP}.sub`];
    for (const id of neighbours) await put(store, id);
    await putVersions(store, "1.0.0", "2.0.0");
    await store.patchOverlay(APP, { maturity: "beta" });
    assert.equal(await store.remove(APP, { allVersions: true }), 2);
    assert.equal(await store.getLatest(APP), undefined);
    assert.equal(await store.getVersion(APP, "1.0.0"), undefined);
    assert.deepEqual(await versionsOf(store), []);
    for (const sort of ["name", "-recent"] as const)
      assert.deepEqual(await listed(store, { sort }), neighbours);
    await store.putVersion({ version: appVersion(APP, "1.0.0", {}, { actions: [] }) });
    const app = await store.getLatest(APP);
    assert.deepEqual([app?.overlay, app?.versionCount, app?.latest.actions], [{}, 1, []]);
  }),

  test("every change sets updatedAt and leaves registeredAt", async ({ store }) => {
    await put(store, APP);
    for (const change of [
      () => put(store, APP, "0.1.0"),
      () => store.setLatest(APP, "0.1.0"),
      () => store.patchOverlay(APP, { maturity: "beta" }),
      () => store.remove(APP, { version: "1.0.0" }),
    ]) {
      const before = await store.getLatest(APP);
      await tick();
      await change();
      const after = await store.getLatest(APP);
      assert.ok(before && after && after.updatedAt > before.updatedAt, String(change));
      assert.equal(after.registeredAt, before.registeredAt);
    }
  }),

  testRanges("a range gives latest if that satisfies it, else the highest that does", async ({ store }) => {
    const resolved = async (range: string) => (await store.resolve(APP, range))?.version;
    assert.equal(await resolved("*"), undefined);
    await putVersions(store, "1.2.0", "1.10.0", "1.9.0", "2.0.0", "3.0.0-rc.1");
    assert.deepEqual(await store.resolve(APP, "^1"), appVersion(APP, "1.10.0"));
    assert.equal(await resolved("*"), "2.0.0");
    assert.equal(await resolved(">=3.0.0-0"), "3.0.0-rc.1");
    assert.equal(await resolved("^4"), undefined);
    await store.setLatest(APP, "1.2.0");
    assert.equal(await resolved("^1"), "1.2.0");
    assert.equal(await resolved("~1.9"), "1.9.0");
    await put(store, APP, "1.9.1");
    assert.equal(await resolved("~1.9"), "1.9.1");
    await store.remove(APP, { version: "1.9.1" });
    assert.equal(await resolved("~1.9"), "1.9.0");
  }),
];
