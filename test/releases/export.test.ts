import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { createRegistry, MemoryDataStore } from "../../src/index.ts";
import { ACME, APP, appVersion, OTHER, put, putMany, putVersions } from "../../src/testing/fixtures.ts";
import { temporaryFolder, writeApp } from "../apps/support/folders.ts";
import { connect, STORES } from "../apps/support/stores.ts";
import { brief, idOf, replicas, writePack } from "./packs.ts";

const UNSCOPED = { unscoped: true };
const ICON = { type: "image/png", bytes: Buffer.from([0, 10, 255]) };
const newFile = () => join(temporaryFolder(), "apps.gz");

async function exportOf(fill) {
  const store = new MemoryDataStore();
  await fill(store);
  const file = newFile();
  await createRegistry({ store }).export(file, UNSCOPED);
  return file;
}

async function contentsOf(store) {
  const standings = (await store.readStandings({ scope: UNSCOPED })).sort((a, b) => (a.id < b.id ? -1 : 1));
  return Promise.all(
    standings.map(async ({ stamp: _stamp, versions, ...app }) => ({
      ...app,
      versions: await Promise.all(
        versions.map(async (ref) => [
          ref.withdrawn,
          await store.getCode(ref),
          await store.getIcon(ref.id, { ...UNSCOPED, version: ref.version }),
        ]),
      ),
    })),
  );
}

describe.each(STORES)("%s", (_name, open) => {
  it("an import gives all that was exported, and changes nothing the second time", async () => {
    const [from, to] = [await replicas(open), await replicas(open)];
    await from.registry.deploy(writePack({ a: {}, b: {} }));
    for (const reply of ["second", "third"]) await from.registry.deploy(writePack({ a: { reply } }));
    await from.registry.rollback();
    await from.registry.setLifecycle(idOf("a"), { maturity: "beta" });
    await from.stores[0].putVersion({
      version: appVersion(APP, "1.0.0", { description: "\u2028 \ud800" }),
      icons: { light: ICON },
      owner: ACME,
    });
    const file = newFile();
    expect(await from.other.export(file, UNSCOPED)).toEqual({ apps: 3, versions: 5 });

    await expect(to.registry.import(file)).rejects.toMatchObject({ code: "forbidden" });
    expect(await to.registry.import(file, { ...UNSCOPED, dryRun: true })).toMatchObject({
      changes: { length: 3 },
    });
    expect(await contentsOf(to.stores[0])).toEqual([]);
    expect(await to.registry.import(file, UNSCOPED)).toMatchObject({ id: 1, source: "import:apps.gz" });
    expect(await contentsOf(to.stores[0])).toEqual(await contentsOf(from.stores[0]));
    expect(await to.replyOf("a")).toBe("second");
    expect((await to.stores[0].verify?.()) ?? []).toEqual([]);
    expect(await to.registry.import(file, UNSCOPED)).toMatchObject({ changes: [], unchanged: 3 });
    expect(await from.other.export(file, { caller: ACME })).toEqual({ apps: 1, versions: 1 });
  });

  it("a promotion shows its risks, keeps what was decided here, and rolls back", async () => {
    const { registry, stores } = await replicas(open);
    await put(stores[0], APP);
    await registry.setVisibility(APP, "unlisted");
    const file = await exportOf(async (staging) => {
      await put(staging, APP);
      await staging.putVersion({ version: appVersion(APP, "2.0.0", {}, { actions: [] }) });
      await staging.patchOverlay(APP, { maturity: "beta" });
    });
    expect((await registry.import(file)).changes).toMatchObject([
      { from: "1.0.0", to: "2.0.0", risks: [{ kind: "action-removed" }] },
    ]);
    expect((await registry.get(APP)).overlay).toEqual({ maturity: "beta", visibility: "unlisted" });
    expect(brief(await registry.rollback())).toEqual(["updated app 2.0.0>1.0.0"]);
    expect((await registry.get(APP)).overlay).toEqual({ visibility: "unlisted" });
  });

  it("the rollback of an import undoes its withdrawals, keeps later decisions, and is an unscoped call's newest", async () => {
    const { registry, stores, versionsOf } = await replicas(open);
    await registry.deploy(writePack({ other: {} }));
    await putVersions(stores[0], "1.0.0", "2.0.0");
    const file = await exportOf(async (staging) => {
      await putVersions(staging, "1.0.0", "2.0.0");
      await staging.setWithdrawn(APP, "1.0.0", true);
      await staging.patchOverlay(APP, { maturity: "beta", visibility: "unlisted" });
      await put(staging, idOf("own"), "1.0.0", { owner: ACME });
    });
    const { id } = await registry.import(file, UNSCOPED);
    await registry.setVisibility(APP, "private");
    expect(await registry.rollback(undefined, UNSCOPED)).toMatchObject({ source: `rollback:${id}` });
    expect([await versionsOf("app"), (await registry.get(APP)).overlay]).toEqual([
      ["2.0.0", "1.0.0"],
      { visibility: "private" },
    ]);
    await registry.rollback(undefined, UNSCOPED);
    expect(await versionsOf("app")).toEqual(["2.0.0", "1.0.0 withdrawn"]);
  });

  it("a version that holds other content fails the whole import", async () => {
    const { registry, listed } = await replicas(open);
    await registry.register(writeApp({ id: OTHER }));
    const file = await exportOf((store) => Promise.all([put(store, APP), put(store, OTHER)]));
    await expect(registry.import(file)).rejects.toMatchObject({
      code: "version_conflict",
      message: expect.stringContaining(OTHER),
    });
    expect(await listed()).toEqual(["other 1.0.0"]);
  });
});

it("an export is of one moment, while versions come and go", async () => {
  const store = await connect({ cache: false });
  const ids = await putMany(store, 450);
  const [first, last] = [ids[0], ids.at(-1)];
  let isExporting = true;
  // At every moment, `first` is at `last`'s version or one ahead.
  const writing = (async () => {
    for (let minor = 1; isExporting; minor++) {
      for (const id of [first, last]) await put(store, id, `1.${minor}.0`);
      if (minor % 20 === 0)
        for (const id of [first, last]) await store.remove(id, { version: `1.${minor - 1}.0` });
    }
  })();
  const file = newFile();
  await createRegistry({ store })
    .export(file)
    .finally(() => (isExporting = false));
  await writing;
  const copy = createRegistry();
  expect((await copy.import(file)).changes).toHaveLength(450);
  const [ahead, behind] = await Promise.all(
    [first, last].map(async (id) => Number((await copy.get(id)).latest.version.split(".")[1])),
  );
  expect([0, 1]).toContain(ahead - behind);
});

it.each([
  ["cut short", (bytes) => bytes.subarray(0, -30), /cut short/],
  ["cut at a line", (bytes) => gzipSync(String(gunzipSync(bytes)).replace(/[^\n]*\n$/, "")), /cut short/],
  [
    "with a flipped bit",
    (bytes) => bytes.map((byte, index) => (index === 60 ? byte ^ 1 : byte)),
    /damaged|altered/,
  ],
  ["edited", (bytes) => gzipSync(String(gunzipSync(bytes)).replace("A sample.", "A simple.")), /altered/],
  ["doubled", (bytes) => Buffer.concat([bytes, bytes]), /altered/],
  [
    "of a later format",
    (bytes) => gzipSync(String(gunzipSync(bytes)).replace('"format":1', '"format":2')),
    /format 2/,
  ],
  ["of another kind", () => gzipSync("{}\n"), /not an export/],
  ["empty", () => "", /cut short/],
])("a file that is %s writes nothing", async (_name, spoil, message) => {
  const file = await exportOf((store) => put(store, APP));
  writeFileSync(file, spoil(readFileSync(file)));
  const registry = createRegistry();
  await expect(registry.import(file)).rejects.toMatchObject({
    code: "invalid_export",
    message: expect.stringMatching(message),
  });
  expect((await registry.list()).items).toEqual([]);
});

it("an export that fails leaves the earlier file, and no other", async () => {
  const dir = temporaryFolder();
  writeFileSync(join(dir, "apps.gz"), "earlier");
  await expect(
    createRegistry().export(join(dir, "apps.gz"), { signal: AbortSignal.abort() }),
  ).rejects.toThrow(/abort/);
  await expect(createRegistry().export(join(dir, "no/such/folder"))).rejects.toMatchObject({
    code: "invalid_query",
  });
  expect([readdirSync(dir), readFileSync(join(dir, "apps.gz"), "utf8")]).toEqual([["apps.gz"], "earlier"]);
});

it("past the size of a release, only an empty namespace takes a file, and an import that broke off goes on", async () => {
  const file = await exportOf((store) => putMany(store, 5001));
  const used = new MemoryDataStore();
  await put(used, APP);
  await expect(createRegistry({ store: used }).import(file)).rejects.toMatchObject({ code: "too_large" });

  let commits = 0;
  class Flaky extends MemoryDataStore {
    commitRelease(draft) {
      return ++commits === 2 ? Promise.reject(new Error("cut off")) : super.commitRelease(draft);
    }
  }
  const store = new Flaky();
  await expect(createRegistry({ store }).import(file)).rejects.toThrow("cut off");
  expect(await createRegistry({ store }).import(file)).toMatchObject({
    changes: { length: 1 },
    unchanged: 5000,
  });
});

it("refuses to export to a path that leads through a file, and names that path", async () => {
  const notFolder = newFile();
  writeFileSync(notFolder, "");
  const failure = await createRegistry()
    .export(join(notFolder, "apps.gz"))
    .catch((error) => error);
  expect(failure).toMatchObject({
    code: "invalid_query",
    message: expect.stringContaining("cannot be written"),
  });
  expect(failure.message).not.toContain(".partial");
});
