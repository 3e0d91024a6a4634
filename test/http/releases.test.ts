import { expect, it, vi } from "vitest";
import { RegistryError } from "../../src/index.ts";
import { ACME, APP, put, putVersions } from "../../src/testing/fixtures.ts";
import { writeApp } from "../apps/support/folders.ts";
import { brief, idOf, writePack } from "../releases/packs.ts";
import { setUp } from "./client.ts";

const DEPLOY = "POST /releases/deploy";
const asAnn = () => ({ write: true, by: "ann" });

it("a pack is planned, deployed and rolled back, and each step is on record", async () => {
  const writes = [];
  const { call, refusal, ids } = setUp({ authenticate: asAnn, onWrite: (write) => writes.push(write) });
  const source = writePack({ a: {} });
  const { body: plan } = await call("POST /releases/plan", { json: { source } });
  expect([brief(plan), await ids("/apps")]).toEqual([["added a >1.0.0"], []]);
  expect(await refusal(DEPLOY, { json: { source, expect: "0" } })).toBe("409 release_conflict");
  const { body: release } = await call(DEPLOY, { json: { source, expect: plan.digest, note: "weekly" } });
  expect(release).toMatchObject({ id: 1, by: "ann", note: "weekly", changes: plan.changes });

  expect(await refusal("POST /releases/rollback", { json: { release: 9 } })).toBe("404 unknown_release");
  expect(await refusal("POST /releases/rollback", { json: { release: "1" } })).toBe("400 invalid_query");
  await call("POST /releases/rollback", { json: { release: 1, note: "oops" } });
  expect(await ids("/apps")).toEqual([]);
  expect((await call(`GET /apps/${idOf("a")}`)).body.retired).toBe(true);
  expect((await call(`GET /apps?ids=${idOf("a")}`)).body.apps).toMatchObject([{ retired: true }]);

  const { body: newest } = await call("GET /releases?limit=1");
  expect(newest.items).toMatchObject([{ id: 2, source: "rollback:1", by: "ann", note: "oops" }]);
  expect((await call(`GET /releases?cursor=${newest.nextCursor}`)).body.items).toMatchObject([{ id: 1 }]);
  expect((await call(`GET /history?id=${idOf("a")}`)).body.items).toMatchObject([
    { type: "retired" },
    { type: "added" },
  ]);
  expect(writes.filter(({ status }) => status === 200)).toMatchObject([
    { route: "POST /releases/plan", source },
    { route: DEPLOY, source, release: 1, by: "ann" },
    { route: "POST /releases/rollback", release: 2 },
  ]);
});

it("every write takes a note, and its author from authenticate alone", async () => {
  const { store, call, refusal } = setUp({ authenticate: asAnn });
  const source = writeApp();
  const writes = [
    ["POST /apps/import", { source }],
    [`POST /apps/${APP}/refresh`],
    [`PUT /apps/${APP}/latest`, { version: "1.0.0" }],
    [`PATCH /apps/${APP}/versions/1.0.1`, { withdrawn: true }],
    [`PATCH /apps/${APP}/lifecycle`, { maturity: "beta" }],
    [`DELETE /apps/${APP}/versions/1.0.1`],
    [`DELETE /apps/${APP}`],
    [DEPLOY, { source }],
    ["POST /releases/rollback"],
  ];
  for (const [line, json] of writes) {
    expect(await refusal(line, { json: { ...json, by: "bob" } })).toBe("400 invalid_body");
    expect(await refusal(line, { json: { ...json, note: 7 } })).toBe("400 invalid_query");
    await call(line, { json: { ...json, note: line } });
    expect((await store.history()).items[0]).toMatchObject({ by: "ann", note: line });
    writeApp({ description: "Changed." }, source);
  }
});

it("a withdrawn version is marked, and no range picks it", async () => {
  const { store, call, refusal } = setUp();
  await putVersions(store, "1.0.0", "1.1.0", "2.0.0");
  const line = `PATCH /apps/${APP}/versions/1.1.0`;
  expect(await refusal(line)).toBe("400 invalid_query");
  for (const [withdrawn, picked] of [
    [true, "1.0.0"],
    [false, "1.1.0"],
  ]) {
    expect((await call(line, { json: { withdrawn } })).body).toEqual({ withdrawn });
    expect((await call(`GET /apps/${APP}/versions`)).body.versions[1].withdrawn).toBe(withdrawn || undefined);
    expect((await call(`GET /apps/${APP}/versions/1.x`)).body.version).toBe(picked);
  }
});

it("isolated: a tenant neither sees nor undoes the operator's releases", async () => {
  const { store, call, refusal } = setUp();
  await call(DEPLOY, { json: { source: writePack({ a: {} }) } });
  await put(store, APP, "1.0.0", { owner: ACME });
  expect((await call("GET /releases", { as: "acme" })).body).toEqual({ items: [] });
  expect((await call("GET /history", { as: "acme" })).body.items).toMatchObject([{ id: APP }]);
  expect(await refusal("POST /releases/rollback", { as: "acme", json: { release: 1 } })).toBe(
    "404 unknown_release",
  );
});

it("a failed deploy names its entries, and writes nothing", async () => {
  const { call, ids } = setUp();
  const { status, body } = await call(DEPLOY, {
    json: { source: writePack({ a: {}, b: { broken: true } }) },
  });
  expect([status, await ids("/apps")]).toEqual([422, []]);
  expect(body.error).toMatchObject({
    message: expect.stringContaining("./b"),
    failed: [{ path: "./b", error: { code: "invalid_app" } }],
  });
});

it("an entry that failed by the server's fault is logged, and its cause is in no reply", async () => {
  const now = () => {
    throw new RegistryError("storage_error", "hunter2");
  };
  const { call, logged } = setUp({ hooks: { now } });
  const required = writePack({ a: {}, b: { entry: { path: "./missing" } } });
  const optional = writePack({ a: { entry: { optional: true } } });
  for (const [line, source] of [
    [DEPLOY, required],
    [DEPLOY, optional],
    ["POST /releases/plan", required],
    ["POST /apps/preview", required],
  ]) {
    const { text } = await call(line, { json: { source } });
    expect(text).toContain("The server failed");
    expect(text).not.toContain("hunter2");
    expect(logged.splice(0)).toMatchObject([{ message: "hunter2" }]);
  }
});

it("a list of releases does not show what a deploy's reply kept back", async () => {
  const now = vi
    .fn(() => new Date())
    .mockImplementationOnce(() => {
      throw new Error("hunter2");
    });
  const { call } = setUp({ hooks: { now } });
  const entry = { optional: true };
  await call(DEPLOY, { json: { source: writePack({ a: { entry }, b: { entry } }) } });
  const { body, text } = await call("GET /releases");
  expect(body.items).toMatchObject([{ failed: [{ error: { code: "install_failed" } }] }]);
  expect(text).not.toContain("hunter2");
});

it("atomic: a list of versions and its latest are of one moment", async () => {
  const { registry, call } = setUp();
  await registry.deploy(writePack({ a: { version: "2.0.0" } }));
  const { listVersionSummaries } = registry;
  vi.spyOn(registry, "listVersionSummaries").mockImplementationOnce(async (...args) => {
    await registry.deploy(writePack({ a: {} }));
    return listVersionSummaries(...args);
  });
  expect((await call(`GET /apps/${idOf("a")}/versions`)).body).toMatchObject({
    latest: "1.0.0",
    versions: [{ version: "2.0.0", withdrawn: true }, { version: "1.0.0" }],
  });
});

it("atomic: a page shows none of a release that lands while it is made", async () => {
  const { registry, call } = setUp();
  await registry.deploy(writePack({ a: {}, b: {}, c: {} }));
  await call(`GET /apps?ids=${idOf("a")}`);
  const { list } = registry;
  vi.spyOn(registry, "list").mockImplementationOnce(async (...args) => {
    await registry.deploy(writePack({ a: { version: "2.0.0" }, b: { version: "2.0.0" }, d: {} }));
    return list(...args);
  });
  const page = async () =>
    (await call("GET /apps")).body.apps.map(({ id, version, versionCount, retired }) =>
      [id.at(-1), version, versionCount, retired].join(" ").trim(),
    );
  expect(await page()).toEqual(["a 1.0.0 1", "b 1.0.0 1", "c 1.0.0 1"]);
  expect(await page()).toEqual(["a 2.0.0 2", "b 2.0.0 2", "d 1.0.0 1"]);
});

it.each([
  { message: "short", limit: 7, pages: [7, 7, 6] },
  { message: "long".repeat(2 ** 17), limit: 200, pages: [4, 4, 4, 4, 4] },
])(
  "bounded: a page of releases is short only if they are large: $pages",
  async ({ message, limit, pages }) => {
    const { store, call } = setUp();
    const changes = [{ id: APP, type: "updated", risks: [{ kind: "host-added", message }] }];
    const record = { source: "test", changes, unchanged: 0, failed: [], undo: [] };
    for (let after = 0; after < 20; after++)
      await store.commitRelease({
        scope: {},
        after: after || undefined,
        stamps: new Map(),
        steps: [],
        contents: [],
        record,
      });
    const seen = [];
    let cursor = "";
    do {
      const { body } = await call(`GET /releases?limit=${limit}&cursor=${cursor}`);
      seen.push(body.items.map(({ id }) => id));
      cursor = body.nextCursor;
    } while (cursor);
    expect(seen.map((ids) => ids.length)).toEqual(pages);
    expect(seen.flat()).toEqual(Array.from({ length: 20 }, (_, index) => 20 - index));
  },
);
