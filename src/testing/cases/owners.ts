import assert from "node:assert/strict";
import type { DataStore, OwnerScope, ReadOpts, ScopeOpts } from "../../apps/types.ts";
import { needing } from "../case.ts";
import { ACME, ANN, APP, GLOBEX, idsOf, listed, put, refused, SORTS, tick } from "../fixtures.ts";

const test = needing("owners");
const BOB = { tenant: "acme", subject: "bob" };
/** In name order, which alternates between the tiers. */
const OWNERS = {
  "a.ann": ANN,
  "b.global": {},
  "c.acme": ACME,
  "d.globex": GLOBEX,
  "e.bob": BOB,
  "f.global": {},
  "g.ann": ANN,
};
const IDS = Object.keys(OWNERS);
const VIEWS: [ReadOpts | undefined, string[]][] = [
  [undefined, ["b.global", "f.global"]],
  [{ caller: { tenant: "", subject: "" } }, ["b.global", "f.global"]],
  [{ caller: ANN }, ["a.ann", "b.global", "c.acme", "f.global", "g.ann"]],
  [{ caller: ACME }, ["b.global", "c.acme", "f.global"]],
  [{ caller: { tenant: "globex", subject: "ann" } }, ["b.global", "d.globex", "f.global"]],
  [{ unscoped: true }, IDS],
];

async function putOwned(store: DataStore) {
  for (const [id, owner] of Object.entries(OWNERS)) await put(store, id, "1.0.0", { owner }).then(tick);
}

/** Asserts that every read shows these apps and no other. */
async function assertSees(store: DataStore, opts: ReadOpts | undefined, visible: string[]) {
  for (const sort of SORTS) {
    const order = sort === "name" || sort === "-recent" ? visible : visible.toReversed();
    assert.deepEqual(await listed(store, { sort, limit: 2 }, opts), order);
  }
  assert.deepEqual(await listed(store, { ids: IDS }, opts), visible);
  for (const id of IDS) {
    const expected = visible.includes(id) ? id : undefined;
    assert.equal((await store.getLatest(id, opts))?.id, expected);
    assert.equal((await store.getVersion(id, "1.0.0", opts))?.id, expected);
    assert.equal((await store.listVersions(id, opts))[0]?.id, expected);
    if (store.resolve) assert.equal((await store.resolve(id, "*", opts))?.id, expected);
    if (store.locate && !expected) {
      const locate = async () => store.locate?.(id, undefined, opts);
      await refused("unknown_app", locate());
    }
  }
  if (!store.listSummaries) return;
  const page = await store.listSummaries({ counts: true }, opts);
  assert.deepEqual(
    [idsOf(page), page.total, page.categories?.other ?? 0],
    [visible, visible.length, visible.length],
  );
}

function writes(store: DataStore, id: string, opts?: ScopeOpts) {
  return [
    () => store.setLatest(id, "1.0.0", opts),
    () => store.patchOverlay(id, { maturity: "beta" }, opts),
    () => store.remove(id, { version: "2.0.0", ...opts }),
    () => store.remove(id, { allVersions: true, ...opts }),
  ];
}

export const ownerCases = [
  test("isolated: a caller reads the global, tenant and own apps only, even once cached", async ({
    store,
  }) => {
    await putOwned(store);
    for (const [opts, visible] of [...VIEWS, ...VIEWS]) await assertSees(store, opts, visible);
  }),

  test("an app names its owner, and an empty field counts as absent", async ({ store }) => {
    await put(store, "a.global", "1.0.0", { owner: { tenant: "", subject: "" } });
    await put(store, "b.tenant", "1.0.0", { owner: { tenant: "acme", subject: "" } });
    await put(store, "c.user", "1.0.0", { owner: ANN });
    const { items } = await store.listLatest({}, { caller: ANN });
    assert.deepEqual(
      items.map(({ owner }) => owner),
      [{}, ACME, ANN],
    );
  }),

  test("isolated: owners whose names run together stay apart", async ({ store }) => {
    const tenants = ["a", "A", "ab", "a b", "*", "é", "e\u0301", "{a}", "__proto__", "😀", "null"];
    const owners: OwnerScope[] = [
      ...tenants.map((tenant) => ({ tenant })),
      ...[":", "/", "|", '","'].flatMap((glue) => [
        { tenant: `x${glue}y`, subject: "z" },
        { tenant: "x", subject: `y${glue}z` },
      ]),
    ];
    for (const [index, owner] of owners.entries()) await put(store, `app.n${index}`, "1.0.0", { owner });
    for (const [index, caller] of owners.entries()) {
      const { items } = await store.listLatest({}, { caller });
      assert.deepEqual(
        items.map(({ id, owner }) => [id, owner]),
        [[`app.n${index}`, caller]],
      );
    }
  }),

  test("isolated: another owner's id is id_taken, whatever its digest, and the owner is not named", async ({
    store,
  }) => {
    await put(store, APP, "1.0.0", { owner: ANN });
    for (const owner of [undefined, ACME, BOB, GLOBEX]) {
      for (const [version, description] of [
        ["1.0.0", "A sample."],
        ["1.0.0", "Changed."],
        ["2.0.0", "New."],
      ]) {
        assert.doesNotMatch(
          await refused("id_taken", put(store, APP, version, { owner, description })),
          /acme|\bann\b/,
        );
      }
    }
    assert.equal((await put(store, APP, "1.0.0", { owner: ANN })).registered, false);
    await put(store, "com.example.global");
    await refused("id_taken", put(store, "com.example.global", "2.0.0", { owner: ACME }));
  }),

  test("isolated: removing all versions frees the id, and the old owner loses sight of it", async ({
    store,
  }) => {
    await put(store, APP, "1.0.0", { owner: ACME });
    assert.deepEqual(await listed(store, {}, { caller: ACME }), [APP]);
    await store.remove(APP, { allVersions: true, caller: ACME });
    await put(store, APP, "1.0.0", { owner: GLOBEX });
    await assertSees(store, { caller: ACME }, []);
    assert.equal(await store.getVersion(APP, "1.0.0", { caller: ACME }), undefined);
    assert.deepEqual((await store.getLatest(APP, { caller: GLOBEX }))?.owner, GLOBEX);
  }),

  test("isolated: a write out of scope fails exactly as for an app that does not exist", async ({
    store,
  }) => {
    const messages = () =>
      Promise.all(
        [undefined, { caller: ACME }, { caller: BOB }, { caller: GLOBEX }]
          .flatMap((opts) => writes(store, APP, opts))
          .map((write) => refused("unknown_app", write())),
      );
    const whenAbsent = await messages();
    await put(store, APP, "1.0.0", { owner: ANN });
    const before = await store.getLatest(APP, { caller: ANN });
    assert.deepEqual(await messages(), whenAbsent);
    assert.deepEqual(await store.getLatest(APP, { caller: ANN }), before);
  }),

  test("a write to an app of another tier is forbidden", async ({ store }) => {
    await putOwned(store);
    const before = await store.listLatest({}, { unscoped: true });
    for (const [id, caller] of [
      ["b.global", ACME],
      ["b.global", ANN],
      ["c.acme", ANN],
    ] as const) {
      for (const write of writes(store, id, { caller })) await refused("forbidden", write());
    }
    assert.deepEqual(await store.listLatest({}, { unscoped: true }), before);
  }),

  test("the owner may write, and so may an unscoped caller", async ({ store }) => {
    for (const owner of [{}, ACME, ANN]) {
      for (const opts of [{ caller: owner }, { unscoped: true }]) {
        for (const version of ["1.0.0", "2.0.0"]) await put(store, APP, version, { owner });
        const results = [];
        for (const write of writes(store, APP, opts)) results.push(await write());
        assert.deepEqual(results, [undefined, { maturity: "beta" }, 1, 1]);
      }
    }
  }),

  test("isolated: another caller's cursor shows nothing of theirs", async ({ store }) => {
    await putOwned(store);
    const { nextCursor: cursor } = await store.listLatest({ limit: 1 }, { caller: ANN });
    assert.deepEqual(await listed(store, { cursor }, { caller: GLOBEX }), [
      "b.global",
      "d.globex",
      "f.global",
    ]);
  }),

  test("a policy hides global apps only, before paging", async ({ store }) => {
    await putOwned(store);
    for (const [policy, visible] of [
      [{ blocked: ["b.global", "c.acme"] }, ["c.acme", "f.global"]],
      [{ allowOnly: ["b.global", "d.globex"] }, ["b.global", "c.acme"]],
      [{ allowOnly: [] }, ["c.acme"]],
      [{ allowOnly: ["b.global"], blocked: ["b.global"] }, ["c.acme"]],
      [{ blocked: [] }, ["b.global", "c.acme", "f.global"]],
    ] as const) {
      await assertSees(store, { caller: ACME, policy }, [...visible]);
    }
  }),

  test("a policy that the host edits in place applies from the next read", async ({ store }) => {
    await putOwned(store);
    const blocked = ["b.global"];
    const opts = { policy: { blocked } };
    await assertSees(store, opts, ["f.global"]);
    blocked[0] = "f.global";
    await assertSees(store, opts, ["b.global"]);
  }),
];
