import assert from "node:assert/strict";
import { needing } from "../case.ts";
import { APP, appVersion, listed, OTHER, put, refused } from "../fixtures.ts";

const test = needing();
const classification = { maturity: "beta", visibility: "unlisted", successor: OTHER } as const;

export const lifecycleCases = [
  test("an unclassified app is stable and public", async ({ store }) => {
    await put(store, APP);
    assert.deepEqual((await store.getLatest(APP))?.effective, { maturity: "stable", visibility: "public" });
  }),

  test("the overlay wins over the manifest, field by field, and leaves it untouched", async ({ store }) => {
    await put(store, APP, "1.0.0", { classification });
    assert.deepEqual((await store.getLatest(APP))?.effective, classification);
    const overlay = { maturity: "deprecated", successor: "com.example.unregistered" } as const;
    assert.deepEqual(await store.patchOverlay(APP, overlay), overlay);
    const app = await store.getLatest(APP);
    assert.deepEqual([app?.overlay, app?.effective], [overlay, { ...overlay, visibility: "unlisted" }]);
    assert.deepEqual(app?.latest, appVersion(APP, "1.0.0", { classification }));
  }),

  test("null or undefined clears a field, and an absent key leaves it", async ({ store }) => {
    await put(store, APP, "1.0.0", { classification });
    await store.patchOverlay(APP, {
      maturity: "alpha",
      visibility: "private",
      successor: "com.example.next",
    });
    const left = { visibility: "private" };
    assert.deepEqual(await store.patchOverlay(APP, { maturity: null, successor: undefined }), left);
    assert.deepEqual(await store.patchOverlay(APP, {}), left);
    assert.deepEqual(await store.patchOverlay(APP, { visibility: null }), {});
    assert.deepEqual((await store.getLatest(APP))?.effective, classification);
  }),

  test("the overlay belongs to the id, and the claim to the latest version", async ({ store }) => {
    await put(store, APP, "1.0.0", { classification });
    await store.patchOverlay(APP, { maturity: "deprecated" });
    await put(store, APP, "2.0.0");
    assert.deepEqual((await store.getLatest(APP))?.effective, {
      maturity: "deprecated",
      visibility: "public",
    });
    await store.setLatest(APP, "1.0.0");
    assert.deepEqual((await store.getLatest(APP))?.effective, { ...classification, maturity: "deprecated" });
  }),

  test("a private app leaves the listing but still answers by id", async ({ store }) => {
    await put(store, APP);
    await store.patchOverlay(APP, { visibility: "private" });
    assert.deepEqual(await listed(store), []);
    assert.equal((await store.getLatest(APP))?.effective.visibility, "private");
    assert.ok(await store.getVersion(APP, "1.0.0"));
  }),

  test("an unknown app takes no overlay", async ({ store }) => {
    await refused("unknown_app", store.patchOverlay(APP, { maturity: "beta" }));
    await put(store, APP);
    assert.deepEqual((await store.getLatest(APP))?.overlay, {});
  }),
];
