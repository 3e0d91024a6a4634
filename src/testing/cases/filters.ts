import assert from "node:assert/strict";
import type { DataStore, ListQuery } from "../../apps/types.ts";
import { needing } from "../case.ts";
import { ALL_VISIBILITIES, APP, appVersion, idsOf, listed, put, putMany, SORTS } from "../fixtures.ts";

const test = needing();
const testSummaries = needing("summaries");
const [A, B, C, D] = ["com.example.a", "com.example.b", "com.example.c", "com.example.d"];

async function putCatalog(store: DataStore) {
  const interfaces = [{ interfaceId: "blob-store@1", methods: {} }];
  await store.putVersion({ version: appVersion(A, "1.0.0", { categories: ["crm", "ai"] }, { interfaces }) });
  await put(store, B, "1.0.0", { categories: ["ai"], classification: { maturity: "beta" } });
  await put(store, C, "1.0.0", { categories: ["crm"], classification: { visibility: "unlisted" } });
  await put(store, D, "1.0.0", { categories: ["ai"], classification: { visibility: "private" } });
}

async function assertListings(store: DataStore, listings: [ListQuery, string[]][]) {
  for (const [query, ids] of listings) {
    assert.deepEqual({ query, ids: await listed(store, query) }, { query, ids });
  }
}

export const filterCases = [
  test("visibility defaults to public and unlisted, and an empty list matches nothing", async ({ store }) => {
    await putCatalog(store);
    await assertListings(store, [
      [{}, [A, B, C]],
      [{ visibility: ["private"] }, [D]],
      [{ visibility: ["public", "public"] }, [A, B]],
      [{ visibility: ALL_VISIBILITIES }, [A, B, C, D]],
      [{ visibility: [] }, []],
    ]);
  }),

  test("category, interface and maturity match whole values, and all must hold", async ({ store }) => {
    await putCatalog(store);
    await assertListings(store, [
      [{ category: "ai" }, [A, B]],
      [{ category: "a" }, []],
      [{ interface: "blob-store@1" }, [A]],
      [{ interface: "blob-store" }, []],
      [{ maturity: "stable" }, [A, C]],
      [{ maturity: "stable", category: "ai" }, [A]],
      [{ maturity: "beta", interface: "blob-store@1" }, []],
    ]);
  }),

  test("filters apply to the effective classification", async ({ store }) => {
    await putCatalog(store);
    await store.patchOverlay(B, { maturity: "deprecated" });
    await store.patchOverlay(D, { visibility: "public" });
    await assertListings(store, [
      [{ maturity: "beta" }, []],
      [{ maturity: "deprecated" }, [B]],
      [{ visibility: ["public"] }, [A, B, D]],
    ]);
  }),

  test("q takes plain spellings of letters, and ignores the spaces around it", async ({ store }) => {
    await put(store, A, "1.0.0", { displayName: "Łódź Straße" });
    await put(store, B, "1.0.0", { displayName: "Søren’s\u00a0Oﬃce" });
    await put(store, C, "1.0.0", { displayName: "Slack" });
    await assertListings(store, [
      ...["lodz", "STRASSE", "ŁÓDŹ STRAẞE"].map((q): [ListQuery, string[]] => [{ q }, [A]]),
      [{ q: "soren's office" }, [B]],
      ...["slack ", "\tslack\n", "ＳＬＡＣＫ\u3000"].map((q): [ListQuery, string[]] => [{ q }, [C]]),
      // The order of names takes no such spellings: "ł" comes after "z".
      [{ q: " " }, [C, B, A]],
    ]);
  }),

  test("q is a literal part of the id, name or display name, ignoring case and accents", async ({
    store,
  }) => {
    await put(store, A, "1.0.0", { name: "mailer", displayName: "Café Crème" });
    await put(store, B, "1.0.0", { displayName: "Deals 100% (a.*) [x]", description: "mailer" });
    await put(store, C, "1.0.0", { displayName: "ΟΔΟΣΤΡΩΜΑ" });
    await assertListings(store, [
      [{ q: "" }, [A, B, C]],
      [{ q: "EXAMPLE.B" }, [B]],
      [{ q: "aile" }, [A]],
      [{ q: "FE CRE" }, [A]],
      [{ q: "cafe\u0301" }, [A]],
      [{ q: "déals" }, [B]],
      [{ q: "ΟΔΟΣ" }, [C]],
      ...["%", ".*", "(", "[x]"].map((q): [ListQuery, string[]] => [{ q }, [B]]),
      ...["_", "?", "\\", "a mailer", "a\0mailer", "mailer\ncafe"].map((q): [ListQuery, string[]] => [
        { q },
        [],
      ]),
    ]);
  }),

  test("an app is listed once, under the name and categories of its latest version", async ({ store }) => {
    await put(store, B, "1.0.0", { displayName: "Middle" });
    await put(store, APP, "1.0.0", { displayName: "Aardvark", categories: ["crm"] });
    await put(store, APP, "2.0.0", { displayName: "Zebra", categories: ["ai"] });
    const assertListedAs = (q: string, category: string, order: string[]) =>
      assertListings(store, [
        [{}, order],
        [{ q, category }, [APP]],
        [{ q: q === "zebra" ? "aardvark" : "zebra" }, []],
        [{ category: category === "ai" ? "crm" : "ai" }, []],
      ]);
    await assertListedAs("zebra", "ai", [B, APP]);
    await store.setLatest(APP, "1.0.0");
    await assertListedAs("aardvark", "crm", [APP, B]);
    await store.remove(APP, { version: "1.0.0" });
    await assertListedAs("zebra", "ai", [B, APP]);
  }),

  test("ids come back once each, in order of first mention, and other filters still hold", async ({
    store,
  }) => {
    await putCatalog(store);
    await assertListings(store, [
      [{ ids: [C, "com.example.absent", A, C, D] }, [C, A]],
      [{ ids: [] }, []],
      [{ ids: [D, A], visibility: ["private"] }, [D]],
      [{ ids: [C, B, A], category: "ai" }, [B, A]],
      [{ ids: [C, B, A], maturity: "beta" }, [B]],
      [{ ids: [C, B, A], q: "example.c" }, [C]],
      [{ ids: [C, B, A], interface: "blob-store@1" }, [A]],
    ]);
  }),

  test("ids ignore limit, cursor and sort, and come in one page even past the cap", async ({ store }) => {
    const ids = (await putMany(store, 250)).toReversed();
    const page = await store.listLatest({ ids, limit: 1, cursor: "not a cursor", sort: "name" });
    assert.deepEqual([idsOf(page), page.nextCursor], [ids, undefined]);
  }),

  testSummaries("a summary is the app without its bodies", async ({ store }) => {
    await putCatalog(store);
    await store.patchOverlay(A, { maturity: "alpha" });
    const { latest, ...state } = (await store.getLatest(A)) ?? assert.fail("The app is missing.");
    const { version, name, displayName, description, categories } = latest.manifest;
    const summary = { ...state, version, name, displayName, description, categories };
    const items = [{ ...summary, interfaces: ["blob-store@1"] }];
    assert.deepEqual(await store.listSummaries({ ids: [A] }), { items });
  }),

  testSummaries("summaries share the order and the cursors of full pages", async ({ store }) => {
    await putCatalog(store);
    for (const sort of SORTS) {
      const first = await store.listSummaries({ sort, limit: 1 });
      const second = await store.listLatest({ sort, limit: 1, cursor: first.nextCursor });
      const third = await store.listSummaries({ sort, limit: 1, cursor: second.nextCursor });
      assert.deepEqual([first, second, third].flatMap(idsOf), await listed(store, { sort }));
      assert.equal(third.nextCursor, undefined);
    }
  }),

  testSummaries("counts cover the whole match on every page, and follow writes", async ({ store }) => {
    const counted = async (query: ListQuery) => {
      const { total, categories } = await store.listSummaries({ ...query, counts: true });
      return [total, { ...categories }];
    };
    await putCatalog(store);
    const { nextCursor: cursor } = await store.listSummaries({ limit: 1 });
    assert.deepEqual(await counted({ limit: 1, cursor }), [3, { ai: 2, crm: 2 }]);
    assert.deepEqual(await counted({ category: "ai" }), [2, { ai: 2, crm: 1 }]);
    assert.deepEqual(await counted({ ids: [C, C, D] }), [1, { crm: 1 }]);
    assert.deepEqual(await counted({ q: "absent" }), [0, {}]);
    await store.remove(A, { allVersions: true });
    await put(store, B, "2.0.0", { categories: ["constructor", "__proto__", "constructor"] });
    assert.deepEqual(await counted({}), [2, JSON.parse('{"crm":1,"constructor":1,"__proto__":1}')]);
  }),
];
