import assert from "node:assert/strict";
import { needing } from "../case.ts";
import { APP, FRESH, idsOf, listed, put, putMany, refused, SORTS, tick } from "../fixtures.ts";

const test = needing();

export const pagingCases = [
  test("name order ignores case and accents, follows code points, and ends on the id", async ({ store }) => {
    const names = [
      "1 up",
      "a",
      "a b",
      "a-c",
      "ab",
      "Apple",
      "ÉCLAIR",
      "eclair",
      "Éclair",
      "Zed",
      "я",
      "～",
      "😀",
    ];
    const ids = names.map((_, index) => `com.example.n${names.length - index + 10}`);
    // The three spellings of one name tie, so their ids must ascend.
    ids.splice(6, 3, ...ids.slice(6, 9).toReversed());
    for (const [index, id] of ids.entries()) await put(store, id, "1.0.0", { displayName: names[index] });
    for (const limit of [1, 50]) {
      assert.deepEqual(await listed(store, { limit }), ids);
      assert.deepEqual(await listed(store, { limit, sort: "-name" }), ids.toReversed());
    }
  }),

  test("recent order puts the last changed app first", async ({ store }) => {
    const [a, b, c] = ["com.example.a", "com.example.b", "com.example.c"];
    for (const id of [b, a, c]) await put(store, id).then(tick);
    assert.deepEqual(await listed(store, { sort: "recent" }), [c, a, b]);
    await store.patchOverlay(b, { maturity: "beta" });
    await tick();
    assert.equal((await put(store, a)).registered, false);
    assert.deepEqual(await listed(store, { sort: "recent", limit: 1 }), [b, c, a]);
    assert.deepEqual(await listed(store, { sort: "-recent", limit: 2 }), [a, c, b]);
  }),

  test("limit defaults to 50 and is clamped to 1…200", async ({ store }) => {
    await putMany(store, 201);
    const sizes = [];
    for (const limit of [undefined, 7, 0, -3, 200, 201, 1e9]) {
      sizes.push((await store.listLatest({ limit })).items.length);
    }
    assert.deepEqual(sizes, [50, 7, 1, 1, 200, 200, 200]);
  }),

  test("a full last page has no nextCursor, even when unmatched apps follow", async ({ store }) => {
    await putMany(store, 4);
    await put(store, APP, "1.0.0", { displayName: "Zed", classification: { visibility: "private" } });
    assert.ok(!("nextCursor" in (await store.listLatest({ limit: 4 }))));
  }),

  test("stable paging: 500 apps that share a name and a moment appear once each", async ({ store }) => {
    const ids = await putMany(store, 500, { displayName: "Same" });
    for (const sort of SORTS) assert.deepEqual((await listed(store, { sort, limit: 37 })).toSorted(), ids);
  }),

  test("stable paging: a walk goes on when the app at its cursor is removed", async ({ store }) => {
    await putMany(store, 12);
    for (const sort of SORTS) {
      const order = await listed(store, { sort });
      const page = await store.listLatest({ sort, limit: 2 });
      for (const id of idsOf(page)) await store.remove(id, { allVersions: true });
      assert.deepEqual(await listed(store, { sort, limit: 2, cursor: page.nextCursor }), order.slice(2));
    }
  }),

  test("stable paging: writes between pages neither repeat nor hide an unmoved app", async ({ store }) => {
    const unmoved = await putMany(store, 20);
    for (const sort of SORTS) {
      const seen: string[] = [];
      let cursor: string | undefined;
      do {
        const page = await store.listLatest({ sort, limit: 6, cursor });
        seen.push(...idsOf(page));
        cursor = page.nextCursor;
        const displayName = seen.length % 12 ? "A" : "Z";
        await put(store, APP, `${SORTS.indexOf(sort)}.${seen.length}.0`, { displayName });
      } while (cursor && seen.length < 100);
      assert.deepEqual(seen.filter((id) => id !== APP).toSorted(), unmoved);
    }
  }),

  test("stable paging: a cursor works on another replica", async ({ store, replica }) => {
    await putMany(store, 9);
    const other = await replica();
    for (const sort of SORTS) {
      const page = await store.listLatest({ sort, limit: 4 });
      const rest = await listed(other, { sort, limit: 4, cursor: page.nextCursor }, FRESH);
      assert.deepEqual([...idsOf(page), ...rest], await listed(store, { sort }));
    }
  }),

  test("the first page holds a public app that sorts behind 10,000 private ones", async ({ store }) => {
    await putMany(store, 10_000, { classification: { visibility: "private" } });
    await put(store, APP, "1.0.0", { displayName: "Zed" });
    const page = await store.listLatest({ limit: 1 });
    assert.deepEqual([idsOf(page), page.nextCursor], [[APP], undefined]);
  }),

  test("a damaged cursor, or one from another order, is invalid_cursor", async ({ store }) => {
    await putMany(store, 3);
    for (const cursor of ["garbage", "1", "e30", "\0"])
      await refused("invalid_cursor", store.listLatest({ cursor }));
    for (const from of SORTS) {
      const { nextCursor: cursor } = await store.listLatest({ sort: from, limit: 1 });
      for (const sort of SORTS) {
        if (sort !== from) await refused("invalid_cursor", store.listLatest({ sort, cursor }));
      }
    }
  }),
];
