import assert from "node:assert/strict";
import { needing } from "../case.ts";
import {
  ACME,
  APP,
  appVersion,
  FRESH,
  GLOBEX,
  latestOf,
  listed,
  OTHER,
  outwait,
  put,
  putVersions,
  versionsOf,
} from "../fixtures.ts";

const test = needing();
const testOwners = needing("owners");

/** Each write's error code, or "ok", sorted. */
async function outcomes(...writes: Promise<unknown>[]): Promise<string[]> {
  const results = await Promise.allSettled(writes);
  return results.map((result) => (result.status === "rejected" ? result.reason.code : "ok")).toSorted();
}

export const replicaCases = [
  test("atomic: of twenty versions stored at once, the highest is latest", async ({ store, replica }) => {
    const other = await replica();
    const minors = Array.from({ length: 20 }, (_, index) => (index * 7) % 20);
    await Promise.all(minors.map((minor) => put(minor % 2 ? store : other, APP, `1.${minor}.0`)));
    const app = await store.getLatest(APP, FRESH);
    assert.deepEqual([app?.latest.version, app?.versionCount], ["1.19.0", 20]);
  }),

  test("atomic: of two digests for one version, one wins", async ({ store, replica }) => {
    const other = await replica();
    const writes = [store, other].map((each, index) =>
      put(each, APP, "1.0.0", { description: `By ${index}` }),
    );
    assert.deepEqual(await outcomes(...writes), ["ok", "version_conflict"]);
    const { version } = await Promise.any(writes);
    for (const each of [store, other]) assert.deepEqual(await each.listVersions(APP), [version]);
  }),

  test("once: of two identical writes, one registers", async ({ store, replica }) => {
    const results = await Promise.all([store, await replica()].map((each) => put(each, APP)));
    assert.deepEqual(results.map(({ registered }) => registered).toSorted(), [false, true]);
  }),

  testOwners("atomic: of two owners that claim one id, one wins", async ({ store, replica }) => {
    const other = await replica();
    const claims = [put(store, APP, "1.0.0", { owner: ACME }), put(other, APP, "2.0.0", { owner: GLOBEX })];
    assert.deepEqual(await outcomes(...claims), ["id_taken", "ok"]);
    assert.equal((await versionsOf(store, { unscoped: true, fresh: true })).length, 1);
  }),

  test("atomic: two removals at once never take the last version", async ({ store, replica }) => {
    const other = await replica();
    await putVersions(store, "1.0.0", "2.0.0");
    const removals = [store.remove(APP, { version: "1.0.0" }), other.remove(APP, { version: "2.0.0" })];
    assert.deepEqual(await outcomes(...removals), ["no_versions_remaining", "ok"]);
    assert.deepEqual(await versionsOf(store, FRESH), [await latestOf(store, FRESH)]);
  }),

  test("atomic: patches of different overlay fields both hold", async ({ store, replica }) => {
    const other = await replica();
    await put(store, APP);
    await Promise.all([
      store.patchOverlay(APP, { maturity: "beta" }),
      other.patchOverlay(APP, { visibility: "unlisted" }),
    ]);
    assert.deepEqual((await store.getLatest(APP, FRESH))?.overlay, {
      maturity: "beta",
      visibility: "unlisted",
    });
  }),

  test("atomic and monotonic: a reader sees no half-made or older state", async ({ store, replica }) => {
    const reader = await replica();
    let writing = true;
    async function write() {
      for (let patch = 1; patch <= 30; patch++) {
        await put(store, APP, `1.0.${patch}`);
        await store.patchOverlay(
          APP,
          patch % 2 ? { maturity: "beta", successor: OTHER } : { maturity: null, successor: null },
        );
      }
    }
    async function read() {
      for (let seen = 0, turn = 0; writing; turn++) {
        const app = turn % 2 ? await reader.getLatest(APP) : (await reader.listLatest({})).items[0];
        const count = app?.versionCount ?? 0;
        assert.ok(count >= seen, `The reader went back from ${seen} versions to ${count}.`);
        seen = count;
        if (app) assert.deepEqual(app.latest, appVersion(APP, `1.0.${count}`));
        assert.equal(app?.overlay.maturity === undefined, app?.overlay.successor === undefined);
        await new Promise(setImmediate);
      }
    }
    await Promise.all([
      read(),
      write().finally(() => {
        writing = false;
      }),
    ]);
    assert.equal(await latestOf(reader, FRESH), "1.0.30");
  }),

  test("read your writes: a no-op or a refusal shows the state that caused it", async ({
    store,
    replica,
  }) => {
    const other = await replica();
    assert.equal(await latestOf(other), undefined);
    await put(store, APP);
    assert.equal((await put(other, APP)).registered, false);
    assert.equal(await latestOf(other), "1.0.0");
    await store.remove(APP, { allVersions: true });
    assert.deepEqual(await outcomes(other.setLatest(APP, "1.0.0")), ["unknown_app"]);
    assert.equal(await latestOf(other), undefined);
  }),

  ...[FRESH, undefined].map((opts) =>
    test(`bounded staleness: ${opts ? "a fresh read" : "a read past the bound"} sees each write of another replica`, async ({
      store,
      replica,
      maxStalenessMs,
    }) => {
      const reader = await replica();
      for (const write of [
        () => put(store, APP),
        () => put(store, APP, "2.0.0"),
        () => store.setLatest(APP, "1.0.0"),
        () => store.patchOverlay(APP, { maturity: "beta" }),
        () => store.remove(APP, { version: "1.0.0" }),
        () => store.remove(APP, { allVersions: true }),
      ]) {
        await listed(reader);
        await write();
        if (!opts) await outwait(maxStalenessMs);
        const [seen, written] = [reader, store].map((each) =>
          Promise.all([each.getLatest(APP, opts), each.listVersions(APP, opts), each.listLatest({}, opts)]),
        );
        assert.deepEqual(await seen, await written);
      }
    }),
  ),

  test("a version that is removed and stored again is never served with its old content", async ({
    store,
    replica,
  }) => {
    const reader = await replica();
    await put(store, APP, "0.1.0");
    for (const [round, removal] of [{ version: "1.0.0" }, { allVersions: true }, undefined].entries()) {
      const { version } = await put(store, APP, "1.0.0", { description: `Round ${round}` });
      for (const each of [store, reader]) {
        assert.deepEqual(await each.getVersion(APP, "1.0.0", FRESH), version);
        assert.deepEqual((await each.getLatest(APP))?.latest, version);
        assert.deepEqual((await each.listLatest({})).items[0]?.latest, version);
      }
      if (removal) await store.remove(APP, removal);
    }
  }),
];
