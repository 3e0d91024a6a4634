import assert from "node:assert/strict";
import { KEPT_RELEASES } from "../../apps/model/limits.ts";
import type { DataStore, OwnerScope, ReleaseDraft, ReleaseStep } from "../../apps/types.ts";
import { needing } from "../case.ts";
import {
  ACME,
  APP,
  appVersion,
  FRESH,
  GLOBEX,
  idsOf,
  latestOf,
  listed,
  OTHER,
  put,
  putVersions,
  refused,
  versionsOf,
} from "../fixtures.ts";

const test = needing("releases", "owners", "code");
type Store = Required<DataStore>;
const RECORD = { source: "test", changes: [], unchanged: 0, failed: [], undo: [{ kept: null }] };

/** Against the apps as they stand. A version that an app lacks is added. */
async function draftOf(
  store: Store,
  wishes: Record<string, Partial<ReleaseStep>>,
  owner: OwnerScope = {},
): Promise<ReleaseDraft> {
  const ids = Object.keys(wishes);
  const after = (await store.listReleases({ limit: 1 }, { caller: owner })).items[0]?.id;
  const standings = new Map((await store.readStandings({ ids })).map((standing) => [standing.id, standing]));
  const steps = ids.map((id) => ({
    id,
    owner,
    latest: "1.0.0",
    retired: false,
    type: "updated" as const,
    ...wishes[id],
  }));
  const isNew = ({ id, latest }: ReleaseStep) =>
    !standings.get(id)?.versions.some(({ version }) => version === latest);
  const contents = steps.filter(isNew).map(({ id, latest }) => ({ version: appVersion(id, latest) }));
  return {
    scope: { caller: owner },
    after,
    stamps: new Map(ids.map((id) => [id, standings.get(id)?.stamp])),
    steps,
    contents,
    record: RECORD,
  };
}

const release = async (...args: Parameters<typeof draftOf>) => args[0].commitRelease(await draftOf(...args));
const withdrawnOf = async (store: Store) =>
  (await store.listVersions(APP, FRESH)).filter(({ withdrawn }) => withdrawn).map(({ version }) => version);
const pick = async (store: Store, wanted: string) => (await store.locate(APP, wanted, FRESH)).version;

export const releaseCases = [
  test("a release adds versions, moves latest and withdraws, and is listed", async ({ store, replica }) => {
    await putVersions(store, "2.0.0");
    const landed = await release(store, {
      [APP]: { latest: "1.5.0", withdrawn: { "2.0.0": true } },
      [OTHER]: {},
    });
    const other = await replica();
    assert.deepEqual([await latestOf(other, FRESH), await withdrawnOf(other)], ["1.5.0", ["2.0.0"]]);
    assert.deepEqual(await listed(other), [APP, OTHER]);
    assert.deepEqual((await other.listReleases()).items, [
      { ...landed, scope: { caller: {} }, record: RECORD },
    ]);
  }),

  test("atomic: a release whose app or owner has moved on writes nothing", async ({ store }) => {
    await putVersions(store, "1.0.0");
    const overtakers = [
      () => store.patchOverlay(APP, { maturity: "beta" }),
      () => release(store, { "com.example.third": {} }),
      async () =>
        store.commitRelease({
          ...(await draftOf(store, { [APP]: { type: undefined, adoption: { pack: "p", path: "a" } } })),
          record: undefined,
        }),
      () => put(store, OTHER, "0.1.0", { owner: ACME }),
    ];
    for (const overtake of overtakers) {
      const draft = await draftOf(store, { [APP]: { latest: "2.0.0" }, [OTHER]: {} });
      await overtake();
      assert.equal(await store.commitRelease(draft), undefined);
      assert.deepEqual([await versionsOf(store), await store.getLatest(OTHER)], [["1.0.0"], undefined]);
    }
  }),

  test("atomic: an app that a release only checks must be unchanged too", async ({ store }) => {
    const draft = await draftOf(store, { [APP]: {} });
    await put(store, OTHER);
    assert.equal(
      await store.commitRelease({ ...draft, stamps: new Map([...draft.stamps, [OTHER, undefined]]) }),
      undefined,
    );
  }),

  test("atomic: no read sees part of a release", async ({ store, replica }) => {
    const ids = Array.from({ length: 230 }, (_, index) => `com.example.n${index}`);
    const all = (latest: string) => Object.fromEntries(ids.map((id) => [id, { latest }]));
    await release(store, all("1.0.0"));
    const other = await replica();
    let isReleasing = true;
    const reading = (async () => {
      while (isReleasing) {
        const { items } = await other.listLatest({ ids });
        assert.equal(new Set(items.map(({ latest }) => latest.version)).size, 1);
        await new Promise(setImmediate);
      }
    })();
    const releasing = async () => {
      for (const latest of ["2.0.0", "1.0.0", "2.0.0", "1.0.0"]) await release(store, all(latest));
    };
    await Promise.all([reading, releasing().finally(() => (isReleasing = false))]);
  }),

  test("a retired app leaves pages and counts, answers to its id, and returns with a new latest", async ({
    store,
  }) => {
    await release(store, { [APP]: { type: "retired", retired: true }, [OTHER]: {} });
    for (const query of [{}, { q: "example" }, { category: "other", sort: "recent" as const }])
      assert.deepEqual(await listed(store, query), [OTHER]);
    assert.deepEqual(await listed(store, {}, { unscoped: true }), [OTHER]);
    if (store.listSummaries) assert.equal((await store.listSummaries({ counts: true })).total, 1);
    assert.deepEqual(
      (await store.listLatest({ ids: [APP, OTHER] })).items.map(({ retired }) => retired),
      [true, undefined],
    );
    assert.equal((await store.locate(APP, undefined)).retired, true);
    await putVersions(store, "2.0.0");
    assert.deepEqual(idsOf(await store.listLatest()), [APP, OTHER]);
  }),

  test("standings are by id, scope and pack", async ({ store }) => {
    const adoption = { pack: 'a "pack"\n', path: "./é" };
    await release(store, { [APP]: { adoption }, [OTHER]: {} });
    await put(store, "com.example.own", "1.0.0", { owner: ACME });
    const idsBy = async (query: Parameters<Store["readStandings"]>[0]) =>
      (await store.readStandings(query)).map(({ id }) => id).sort();
    assert.deepEqual(await idsBy({ scope: {} }), [APP, OTHER]);
    assert.deepEqual(await idsBy({ scope: { caller: ACME } }), ["com.example.own"]);
    assert.deepEqual(await idsBy({ scope: { unscoped: true } }), [APP, OTHER, "com.example.own"]);
    assert.deepEqual(await idsBy({ scope: {}, pack: adoption.pack, ids: ["com.example.own", "~"] }), [
      APP,
      "com.example.own",
    ]);
    await store.patchOverlay(APP, { maturity: "beta" });
    assert.deepEqual((await store.readStandings({ ids: [APP] }))[0]?.adoption, adoption);
  }),

  test(`isolated: each owner keeps its own last ${KEPT_RELEASES} releases`, async ({ store }) => {
    const first = await release(store, { [OTHER]: {} }, GLOBEX);
    for (let count = 0; count <= KEPT_RELEASES; count++) await release(store, { [APP]: {} }, ACME);
    const idsFor = async (caller: OwnerScope, id?: number) =>
      (await store.listReleases({ limit: 200, id }, { caller })).items.map((each) => each.id);
    assert.deepEqual(
      [await idsFor(GLOBEX), await idsFor({}), await idsFor(ACME, first?.id)],
      [[first?.id], [], []],
    );
    assert.equal((await idsFor(ACME)).length, KEPT_RELEASES);
    assert.equal(
      (await store.listReleases({ limit: 200 }, { unscoped: true })).items.length,
      KEPT_RELEASES + 1,
    );
  }),

  test("of equal precedence, a range takes latest, and otherwise the one stored last", async ({ store }) => {
    await putVersions(store, "1.0.0+r9", "1.0.0+r10", "1.0.0");
    assert.equal(await pick(store, "^1"), "1.0.0+r9");
    await putVersions(store, "2.0.0");
    assert.deepEqual(await versionsOf(store), ["2.0.0", "1.0.0", "1.0.0+r10", "1.0.0+r9"]);
    assert.equal(await pick(store, "^1"), "1.0.0");
  }),

  test("a withdrawn version answers to its number alone, until it is put back", async ({
    store,
    replica,
  }) => {
    await putVersions(store, "1.0.0", "1.1.0", "2.0.0");
    const other = await replica();
    assert.equal(await pick(other, "^1"), "1.1.0");
    await store.setWithdrawn(APP, "1.1.0", true);
    assert.deepEqual([await pick(other, "^1"), await pick(other, "1.1.0")], ["1.0.0", "1.1.0"]);
    await refused("unknown_version", pick(other, "~1.1"));
    await refused("version_conflict", store.setWithdrawn(APP, "2.0.0", true));
    await refused("unknown_version", store.setWithdrawn(APP, "3.0.0", true));
    await refused("forbidden", store.setWithdrawn(APP, "1.0.0", true, { caller: ACME }));
    await store.setWithdrawn(APP, "1.1.0", false);
    assert.equal(await pick(other, "^1"), "1.1.0");
  }),

  test("latest is never withdrawn, and its removal prefers a version that is not", async ({ store }) => {
    await putVersions(store, "1.0.0", "2.0.0", "3.0.0", "4.0.0", "5.0.0");
    for (const version of ["1.0.0", "3.0.0", "4.0.0"]) await store.setWithdrawn(APP, version, true);
    await store.remove(APP, { version: "5.0.0" });
    assert.equal(await latestOf(store), "2.0.0");
    await store.remove(APP, { version: "2.0.0" });
    assert.deepEqual([await latestOf(store), await withdrawnOf(store)], ["4.0.0", ["3.0.0", "1.0.0"]]);
    await store.setLatest(APP, "1.0.0");
    assert.deepEqual(await withdrawnOf(store), ["3.0.0"]);
  }),
];
