import assert from "node:assert/strict";
import type { DataStore } from "../../apps/types.ts";
import type { RegistryErrorCode } from "../../core/errors.ts";
import { needing } from "../case.ts";
import { APP, appVersion, latestOf, listed, put, putVersions, refused } from "../fixtures.ts";

const test = needing("validation");
const testOwners = needing("validation", "owners");
const testRanges = needing("validation", "resolve");

/** Changes to a valid version, made after its digest, which could not be taken of some of them. */
type Defect = { manifest?: object; [field: string]: unknown };

function damaged({ manifest, ...fields }: Defect) {
  const valid = appVersion(APP);
  return { version: { ...valid, ...fields, manifest: { ...valid.manifest, ...manifest } } };
}

async function assertNotStored(store: DataStore, code: RegistryErrorCode, defects: Defect[]) {
  for (const damage of defects) await refused(code, store.putVersion(damaged(damage)));
  assert.deepEqual(await listed(store), []);
}

const withId = (id: unknown) => ({ id, manifest: { id } });
const withVersion = (version: unknown) => ({ version, manifest: { version } });
const inManifest = (manifest: object) => ({ manifest });
const nested = (levels: number) => JSON.parse("[".repeat(levels) + "]".repeat(levels));

export const validationCases = [
  test("an id is two or more labels of a-z, 0-9 and -", async ({ store }) => {
    const ids = [
      "",
      "single",
      "Com.Example",
      "a..b",
      ".a.b",
      "a.b.",
      "a.b c",
      "a.b\n",
      "a.é",
      "a.b\0",
      "a.{b}",
      7,
    ];
    await assertNotStored(store, "invalid_app", ids.map(withId));
    assert.equal((await put(store, "0-a.b")).registered, true);
  }),

  test("a version is strict SemVer", async ({ store }) => {
    const versions = [
      "",
      "1",
      "1.0",
      "v1.0.0",
      "=1.0.0",
      " 1.0.0",
      "1.0.0\n",
      "01.0.0",
      "1.0.0-01",
      "1.0.0-",
      "1.0.0+",
      1,
    ];
    await assertNotStored(store, "invalid_app", versions.map(withVersion));
  }),

  test("the fields that the registry relies on have their types and values", async ({ store }) => {
    await assertNotStored(store, "invalid_app", [
      ...[
        { name: undefined },
        { displayName: undefined },
        { displayName: 7 },
        { description: {} },
        { categories: "crm" },
        { categories: [7] },
        { classification: "beta" },
        { classification: { maturity: "ripe" } },
        { classification: { visibility: "hidden" } },
        { classification: { successor: "not an id" } },
      ].map(inManifest),
      { actions: undefined },
      { actions: [{ title: "No key" }] },
      { actions: [null] },
      { auth: {} },
      { interfaces: [{}] },
    ]);
  }),

  test("a version agrees with its manifest", async ({ store }) => {
    for (const manifest of [{ id: "com.example.else" }, { version: "2.0.0" }]) {
      await assert.rejects(store.putVersion(damaged({ manifest })), {
        code: /^(invalid_app|manifest_\w+_mismatch)$/,
      });
    }
  }),

  test("what JSON cannot hold is invalid_app", async ({ store }) => {
    const cycle: unknown[] = [];
    cycle.push(cycle);
    const values = [Number.NaN, Infinity, 1n, () => {}, Symbol(), new Date(0), new Map(), [undefined], cycle];
    await assertNotStored(
      store,
      "invalid_app",
      values.map((extra) => inManifest({ extra })),
    );
  }),

  test("only a local origin is stored", async ({ store }) => {
    const origins = [{ kind: "federated", upstream: "elsewhere" }, { kind: "other" }];
    await assertNotStored(
      store,
      "unsupported_origin",
      origins.map((origin) => ({ origin })),
    );
  }),

  test("a description may take 4 MiB and 64 levels, an id or a version 255 characters", async ({ store }) => {
    await assertNotStored(store, "too_large", [
      inManifest({ extra: "x".repeat(4 * 2 ** 20) }),
      inManifest({ extra: "é".repeat(2 * 2 ** 20) }),
      inManifest({ extra: nested(65) }),
      inManifest({ extra: nested(100_000) }),
      withId("a.".padEnd(256, "b")),
      withVersion("1.0.0-".padEnd(256, "b")),
    ]);
    const fields = { extra: "x".repeat(4 * 2 ** 20 - 4096), deep: nested(60) };
    const version = appVersion("a.".padEnd(255, "b"), "1.0.0-".padEnd(255, "b"), fields);
    await store.putVersion({ version });
    assert.deepEqual(await store.getVersion(version.id, version.version), version);
  }),

  test("what every replica must index or decode is limited in number and length", async ({ store }) => {
    const names = (count: number, length = 2) =>
      Array.from({ length: count }, (_, index) => String(index).padEnd(length, "x"));
    const interfacesOf = (ids: string[]) => ids.map((interfaceId) => ({ interfaceId }));
    const many = (count: number, value: object) => Array.from({ length: count }, () => value);
    await assertNotStored(store, "too_large", [
      ...[names(33), names(1, 256)].flatMap((labels) => [
        inManifest({ categories: labels }),
        { interfaces: interfacesOf(labels) },
      ]),
      inManifest({ name: "n".repeat(2001) }),
      inManifest({ displayName: "n".repeat(2001) }),
      { sourceRef: "s".repeat(4097) },
      { registeredAt: "2".repeat(256) },
      inManifest({ extra: many(50_000, {}) }),
      // Each takes 12 KB.
      inManifest({ extra: many(1000, { 1000: 0 }) }),
    ]);
    const labels = names(32, 255);
    const name = "n".repeat(2000);
    const { version } = damaged({
      manifest: { name, displayName: name, categories: labels, extra: many(49_000, {}) },
      interfaces: interfacesOf(labels),
      sourceRef: "s".repeat(4096),
      registeredAt: "2".repeat(255),
    });
    await store.putVersion({ version });
    assert.deepEqual(await store.getVersion(APP, version.version), version);
  }),

  test("a bad query is invalid_query, and a q over 255 characters too_large", async ({ store }) => {
    for (const query of [
      { sort: "size" },
      { maturity: "ripe" },
      { visibility: "public" },
      { visibility: ["hidden"] },
      { q: 7 },
      { category: ["crm"] },
      { interface: 7 },
      { limit: Number.NaN },
      { limit: "10" },
      { ids: APP },
      { ids: [7] },
    ]) {
      await refused("invalid_query", store.listLatest(query as never));
    }
    await refused("too_large", store.listLatest({ q: "q".repeat(256) }));
    assert.deepEqual(await listed(store, { q: "q".repeat(255) }), []);
  }),

  test("a removal names exactly one of version and allVersions", async ({ store }) => {
    await putVersions(store, "1.0.0", "2.0.0");
    for (const opts of [
      {},
      { allVersions: false },
      { version: "2.0.0", allVersions: true },
      { allVersions: "false" },
    ]) {
      await refused("invalid_query", store.remove(APP, opts as never));
    }
    assert.equal(await latestOf(store), "2.0.0");
  }),

  test("atomic: a patch with one bad field changes none", async ({ store }) => {
    await put(store, APP);
    for (const bad of [
      { visibility: "hidden" },
      { visibility: "" },
      { successor: APP },
      { successor: "no id" },
    ]) {
      await refused("invalid_query", store.patchOverlay(APP, { maturity: "beta", ...bad } as never));
    }
    assert.deepEqual((await store.getLatest(APP))?.overlay, {});
  }),

  testRanges("a range that does not parse is invalid_query", async ({ store }) => {
    await put(store, APP);
    for (const range of ["newest", ">>1", 7])
      await refused("invalid_query", store.resolve(APP, range as never));
  }),

  testOwners("a malformed owner or caller is refused by every operation", async ({ store }) => {
    await put(store, APP);
    const long = "t".repeat(255);
    const malformed = [
      { subject: "ann" },
      { tenant: "a\0b" },
      { tenant: "a", subject: "b\n" },
      { tenant: "\ud800" },
      { tenant: 7 },
      "acme",
    ];
    for (const [code, scopes] of [
      ["invalid_query", malformed],
      ["too_large", [{ tenant: `${long}t` }, { tenant: "a", subject: `${long}t` }]],
    ] as const) {
      for (const caller of scopes as unknown as never[]) {
        await refused(code, put(store, "com.example.new", "1.0.0", { owner: caller }));
        for (const id of [APP, "com.example.absent"]) await refused(code, store.getLatest(id, { caller }));
        await refused(code, store.getVersion(APP, "1.0.0", { caller }));
        await refused(code, store.listVersions(APP, { caller }));
        await refused(code, store.listLatest({}, { caller }));
        await refused(code, store.setLatest(APP, "1.0.0", { caller }));
        await refused(code, store.patchOverlay(APP, { maturity: "beta" }, { caller }));
        await refused(code, store.remove(APP, { allVersions: true, caller }));
      }
    }
    const { registered } = await put(store, "com.example.new", "1.0.0", {
      owner: { tenant: long, subject: long },
    });
    assert.equal(registered, true);
  }),
];
