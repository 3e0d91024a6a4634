import assert from "node:assert/strict";
import type { DataStore, HistoryQuery, ScopeOpts } from "../../apps/types.ts";
import { needing } from "../case.ts";
import {
  ACME,
  ANN,
  APP,
  appVersion,
  GLOBEX,
  listed,
  OTHER,
  put,
  putMany,
  putVersions,
  refused,
} from "../fixtures.ts";

const test = needing("history", "owners");
const UNSCOPED = { unscoped: true };

async function historyOf(store: Required<DataStore>, query?: HistoryQuery, opts?: ScopeOpts) {
  return (await store.history(query, opts)).items.map(({ at: _at, ...item }) => item);
}

const idsIn = async (...args: Parameters<typeof historyOf>) => (await historyOf(...args)).map(({ id }) => id);

export const historyCases = [
  test("each write that changes something is told, with who and why", async ({ store, replica }) => {
    const why = { by: "ann", note: "two\nlines \0 \u2028 é" };
    await store.putVersion({ version: appVersion(APP), ...why });
    await putVersions(store, "1.0.0", "2.0.0", "1.5.0");
    await store.setLatest(APP, "1.5.0", { by: "bob" });
    await store.setLatest(APP, "1.5.0", { by: "nobody" });
    await store.patchOverlay(APP, { visibility: "private" }, why);
    await store.remove(APP, { version: "1.0.0", by: "bob" });
    await store.remove(APP, { allVersions: true });
    assert.deepEqual(await historyOf(await replica()), [
      { type: "removed", id: APP },
      { type: "removed", id: APP, from: "1.0.0", by: "bob" },
      { type: "overlay", id: APP, overlay: { visibility: "private" }, ...why },
      { type: "latest", id: APP, from: "2.0.0", to: "1.5.0", by: "bob" },
      { type: "registered", id: APP, to: "1.5.0" },
      { type: "registered", id: APP, from: "1.0.0", to: "2.0.0" },
      { type: "registered", id: APP, to: "1.0.0", ...why },
    ]);
  }),

  test("pages hold each change once, newest first", async ({ store }) => {
    const ids = await putMany(store, 7);
    const first = await store.history({ limit: 4 });
    await put(store, APP);
    const second = await store.history({ limit: 3, cursor: first.nextCursor });
    const items = [...first.items, ...second.items];
    assert.deepEqual(items.map(({ id }) => id).toSorted(), ids);
    assert.deepEqual(
      items.map(({ at }) => at),
      items
        .map(({ at }) => at)
        .toSorted()
        .reverse(),
    );
    assert.equal(second.nextCursor, undefined);
    await refused("invalid_cursor", store.history({ cursor: "nonsense" }));
  }),

  test("isolated: a caller sees the history of what it may change", async ({ store }) => {
    await put(store, OTHER);
    await put(store, APP, "1.0.0", { owner: ACME });
    await store.remove(APP, { allVersions: true, ...UNSCOPED });
    await put(store, APP, "2.0.0", { owner: GLOBEX });
    assert.deepEqual(await idsIn(store), [OTHER]);
    assert.deepEqual(await idsIn(store, {}, { policy: { blocked: [OTHER] } }), []);
    assert.deepEqual(await idsIn(store, {}, { caller: ANN }), []);
    assert.deepEqual(await idsIn(store, { id: OTHER }, { caller: ACME }), []);
    assert.deepEqual(await historyOf(store, { id: APP, limit: 1 }, { caller: ACME }), [
      { type: "removed", id: APP },
    ]);
    assert.deepEqual(await historyOf(store, { id: APP }, { caller: GLOBEX }), [
      { type: "registered", id: APP, to: "2.0.0" },
    ]);
    assert.deepEqual(await idsIn(store, {}, UNSCOPED), [APP, APP, APP, OTHER]);
  }),

  test("removing an owner takes its apps, its users' and their history, and nobody else's", async ({
    store,
  }) => {
    const owners = [ACME, ANN, { tenant: "acme", subject: "bob" }, { tenant: "acme2" }];
    for (const [index, owner] of owners.entries())
      await put(store, `com.example.n${index}`, "1.0.0", { owner });
    await refused("forbidden", store.removeOwner(ACME, { caller: GLOBEX }));
    await refused("forbidden", store.removeOwner(ACME, { caller: ANN }));
    await refused("invalid_query", store.removeOwner({}, UNSCOPED));
    assert.equal(await store.removeOwner(ANN, { caller: ACME }), 1);
    assert.equal(await store.removeOwner(ACME, { ...UNSCOPED, by: "ops" }), 2);
    assert.equal(await store.removeOwner(ACME, UNSCOPED), 0);
    assert.deepEqual(await listed(store, {}, UNSCOPED), ["com.example.n3"]);
    assert.deepEqual(await historyOf(store, {}, UNSCOPED), [
      { type: "owner-removed", by: "ops" },
      { type: "owner-removed" },
      { type: "registered", id: "com.example.n3", to: "1.0.0" },
    ]);
  }),
];
