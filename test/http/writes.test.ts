import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { expect, it } from "vitest";
import { createApi } from "../../src/http/index.ts";
import { createRegistry } from "../../src/index.ts";
import { ACME, APP, appVersion, OTHER, put, putVersions } from "../../src/testing/fixtures.ts";
import { temporaryFolder, writeApp } from "../apps/support/folders.ts";
import { listen } from "../loader/archives.ts";
import { idOf, writePack } from "../releases/packs.ts";
import { setUp } from "./client.ts";

const IMPORT = "POST /apps/import";
const SOURCE_ROUTES = ["/apps/import", "/apps/preview", "/releases/plan", "/releases/deploy"];
const LIFECYCLE = `PATCH /apps/${APP}/lifecycle`;
const WRITES = [
  [`POST /apps/${APP}/refresh`, {}],
  [`PUT /apps/${APP}/latest`, { version: "1.0.0" }],
  [LIFECYCLE, { maturity: "beta" }],
  [`PATCH /apps/${APP}/versions/1.0.0`, { withdrawn: true }],
  [`DELETE /apps/${APP}/versions/1.0.0`],
  [`DELETE /apps/${APP}`],
];

it.each([
  ...SOURCE_ROUTES.map((path) => [`POST ${path}`, { source: "examples/apps" }]),
  ["POST /releases/rollback"],
  ["GET /releases"],
  ["GET /history"],
  ...WRITES,
])("%s needs write: true", async (line, json) => {
  const { store, refusal } = setUp();
  await putVersions(store, "1.0.0", "2.0.0");
  const { revision } = store.stats();
  expect(await refusal(line, { as: "nobody", json })).toBe("401 unauthorized");
  expect(await refusal(line, { as: "reader", json })).toBe("403 forbidden");
  expect(await setUp({ store, authenticate: () => ({ write: "yes" }) }).refusal(line, { json })).toBe(
    "403 forbidden",
  );
  expect(store.stats().revision).toBe(revision);
});

it.each(WRITES)("isolated: %s stays within the caller's scope", async (line, json) => {
  const { store, refusal } = setUp();
  await store.putVersion({ version: appVersion(APP), owner: ACME });
  expect(await refusal(line, { as: "globex", json })).toBe("404 unknown_app");
  expect(await refusal(line, { as: "ann", json })).toBe("403 forbidden");
});

it("an app is imported, refreshed, rolled back and removed", async () => {
  const { call, refusal, registry } = setUp();
  const source = writeApp();
  expect((await call(IMPORT, { json: { source } })).body).toMatchObject({
    kind: "app",
    sourceRef: expect.stringContaining(source),
    app: { id: APP },
    actions: [{ key: "ping" }],
    version: { id: APP, version: "1.0.0" },
    latestAdvanced: true,
    registered: true,
  });
  expect((await call(IMPORT, { json: { source, refresh: true } })).body.registered).toBe(false);

  writeApp({ description: "Changed." }, source);
  expect(await refusal(IMPORT, { json: { source } })).toBe("409 version_conflict");
  expect((await call(`POST /apps/${APP}/refresh`, { json: { versionBump: "minor" } })).body).toMatchObject({
    app: { id: APP, description: "Changed." },
    actions: [{ key: "ping" }],
    sourceRef: expect.stringContaining(source),
    version: "1.1.0",
    digest: expect.any(String),
    sourceVersion: "1.0.0",
    bumped: true,
  });
  expect((await call(`POST /apps/${APP}/refresh`)).body.registered).toBe(false);

  await call(`PUT /apps/${APP}/latest`, { json: { version: "1.0.0" } });
  expect((await registry.get(APP)).latest.version).toBe("1.0.0");
  expect((await call(`DELETE /apps/${APP}/versions/1.1.0`)).body).toEqual({ removed: 1 });
  expect(await refusal(`DELETE /apps/${APP}/versions/1.0.0`)).toBe("409 no_versions_remaining");
  expect((await call(`DELETE /apps/${APP}`)).body).toEqual({ removed: 1 });
  expect(await registry.get(APP)).toBeUndefined();
});

it("a pack is told from an app, and each entry reports for itself", async () => {
  const { call, ids } = setUp();
  const source = temporaryFolder();
  writeApp({}, join(source, "a"));
  writeApp({ id: OTHER }, join(source, "b"));
  const apps = [{ path: "./a" }, { path: "./b" }, { path: "./missing" }];
  writeFileSync(
    join(source, "w6w-pack.json"),
    JSON.stringify({ kind: "pack", manifestVersion: "1", name: "p", apps }),
  );

  await call(IMPORT, { json: { source, paths: ["./b"] } });
  expect(await ids("/apps")).toEqual([OTHER]);
  expect((await call(IMPORT, { json: { source } })).body).toMatchObject({
    kind: "pack",
    sourceRef: source,
    pack: { name: "p", count: 3 },
    registered: 2,
    failed: 1,
    results: [
      {
        ok: true,
        id: APP,
        version: "1.0.0",
        registered: true,
        latestAdvanced: true,
        result: { registered: true, version: { id: APP } },
      },
      { ok: true, result: { registered: false } },
      { ok: false, optional: false, error: { code: "invalid_source" } },
    ],
  });
});

it("a preview tells what a source holds, with its warnings, and writes nothing", async () => {
  const { call, store } = setUp();
  const source = writePack({
    old: {},
    odd: { appearance: { icon: { svg: "./icon.svg" } }, entry: { version: "1.0.0" } },
    bad: { broken: true, entry: { optional: true } },
  });
  await call(IMPORT, { json: { source, paths: ["./old"] } });
  const preview = async (source) =>
    (await call("POST /apps/preview", { json: { source, refresh: true } })).body;
  const warnings = [expect.stringContaining("icon.svg")];
  expect(await preview(source)).toMatchObject({
    kind: "pack",
    sourceRef: source,
    pack: { name: "shop", count: 3 },
    entries: [
      { path: "./old", id: idOf("old"), version: "1.0.0", alreadyRegistered: true },
      { path: "./odd", alreadyRegistered: false, pinnedVersion: "1.0.0", warnings },
      {
        path: "./bad",
        alreadyRegistered: false,
        optional: true,
        peekError: expect.stringContaining("index.ts"),
      },
    ],
  });
  const odd = join(source, "odd");
  expect(await preview(odd)).toMatchObject({
    kind: "app",
    app: { id: idOf("odd"), version: "1.0.0", displayName: idOf("odd"), warnings },
  });
  expect(await preview(writePack({}))).toMatchObject({ kind: "pack", entries: [] });
  expect(store.stats().revision).toBe(1);

  expect((await call(IMPORT, { json: { source: odd } })).body).toMatchObject({ warnings });
  expect((await call(IMPORT, { json: { source } })).body.results[1]).toMatchObject({ warnings });
});

it("atomic: a lifecycle patch with one bad field changes nothing, and null clears", async () => {
  const { store, registry, call, refusal } = setUp();
  await put(store, APP);
  expect(await refusal(LIFECYCLE, { json: { maturity: "beta", successor: "?" } })).toBe("400 invalid_query");
  expect(await refusal(LIFECYCLE)).toBe("400 invalid_body");
  expect((await registry.get(APP)).overlay).toEqual({});
  await call(LIFECYCLE, { json: { maturity: "deprecated", successor: OTHER } });
  expect((await call(LIFECYCLE, { json: { maturity: null } })).body).toEqual({
    overlay: { successor: OTHER },
  });
});

it("a request that was meant for one version never removes them all", async () => {
  const { store, registry, refusal } = setUp();
  await putVersions(store, "1.0.0", "2.0.0");
  expect(await refusal(`DELETE /apps/${APP}?version=1.0.0`)).toBe("400 invalid_query");
  expect(await refusal(`DELETE /apps/${APP}/versions/`)).toBe("404 not_found");
  expect((await registry.get(APP)).versionCount).toBe(2);
});

it.each([
  ["{", "400 invalid_body"],
  ["[]", "400 invalid_body"],
  ['{"source":"examples/apps","owner":{"tenant":"acme"}}', "400 invalid_body"],
  ["", "400 invalid_source"],
  ['{"source":7}', "400 invalid_source"],
  ['{"source":"ftp:nowhere"}', "400 invalid_source"],
  ['{"source":"examples/apps","paths":"./hello"}', "400 invalid_query"],
  ['{"source":"examples/apps","promote":"no"}', "400 invalid_query"],
  ['{"source":"examples/absent"}', "400 invalid_source"],
  ['{"source":"examples"}', "422 invalid_app"],
])("importing %s is %s", async (body, expected) => {
  expect(await setUp().refusal(IMPORT, { body })).toBe(expected);
});

it("a body may start with a byte-order mark", async () => {
  const { store, call } = setUp();
  await put(store, APP);
  expect((await call(LIFECYCLE, { body: '\ufeff{\r\n"maturity": "beta"}\r\n' })).status).toBe(200);
});

it("a body past the limit is refused, declared or endless", async () => {
  const { refusal } = setUp({ maxBodyBytes: 1000 });
  const headers = { "content-length": "1001" };
  expect(await refusal(IMPORT, { body: " ".repeat(1001), headers })).toBe("413 too_large");
  const endless = new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(100)) });
  expect(await refusal(IMPORT, { body: endless, duplex: "half" })).toBe("413 too_large");
});

it("a POST that any page could send without the server's consent is refused", async () => {
  const { call, refusal } = setUp();
  const json = { source: writeApp() };
  const origin = "https://pages.example";
  expect(await refusal(IMPORT, { json, headers: { origin } })).toBe("415 unsupported_media_type");
  expect(await refusal(`POST /apps/${APP}/refresh`, { headers: { origin } })).toBe(
    "415 unsupported_media_type",
  );
  expect((await call(IMPORT, { json, headers: { origin, "content-type": "application/json" } })).status).toBe(
    200,
  );
});

it.each(SOURCE_ROUTES)(
  "%s closes the host's disk to a tenant, and to all with importRoot: false",
  async (path) => {
    const source = writeApp();
    expect(await setUp().refusal(`POST ${path}`, { as: "acme", json: { source } })).toBe("403 forbidden");
    for (const spelling of [source, `file:${source}`]) {
      expect(await setUp({ importRoot: false }).refusal(`POST ${path}`, { json: { source: spelling } })).toBe(
        "403 forbidden",
      );
    }
  },
);

it("no path or link leads an import out of importRoot", async () => {
  const base = temporaryFolder();
  const importRoot = join(base, "apps");
  const inside = writeApp({}, join(importRoot, "inside"));
  const outside = writeApp({ id: OTHER }, join(base, "apps-private"));
  symlinkSync(outside, join(importRoot, "link"));
  const { call, refusal, ids } = setUp({ importRoot });

  for (const source of ["inside", inside, `file:${importRoot}#inside`]) {
    expect((await call(IMPORT, { json: { source } })).body.version.id).toBe(APP);
  }
  for (const source of [
    outside,
    "../apps-private",
    "inside#../../apps-private",
    `file:${base}#apps-private`,
  ]) {
    expect(await refusal(IMPORT, { json: { source } })).toBe("403 forbidden");
  }
  expect(await refusal(IMPORT, { json: { source: "link" } })).toBe("400 invalid_source");
  expect(await ids("/apps")).toEqual([APP]);
});

it("an importRoot that a source reference cannot spell is refused at once", () => {
  expect(() => setUp({ importRoot: "/srv/apps#new" })).toThrow('no "#" in its path');
});

it("a DELETE that names a version in its body removes nothing, and a browser's needs no body", async () => {
  const { call, refusal } = setUp();
  const { id } = (await call(IMPORT, { json: { source: writeApp() } })).body.version;
  expect(await refusal(`DELETE /apps/${id}`, { json: { version: "9.9.9" } })).toBe("400 invalid_body");
  const headers = { origin: "https://console.example" };
  expect((await call(`DELETE /apps/${id}`, { headers })).body).toEqual({ removed: 1 });
});

it.each([...SOURCE_ROUTES, `/apps/${APP}/refresh`])(
  "a client that hangs up aborts POST %s, and nothing is logged",
  async (path) => {
    const client = new AbortController();
    const source = "gitlab:acme/apps";
    const gitlabUrl = await listen(() => client.abort());
    const { store, logged } = setUp();
    await store.putVersion({ version: { ...appVersion(APP), sourceRef: source } });
    const api = createApi({
      registry: createRegistry({ store, sources: { gitlabUrl } }),
      authenticate: () => ({ write: true }),
      onError: (error) => logged.push(error),
    });
    let status;
    const url = await listen(
      getRequestListener(async (request) => {
        const response = await api.fetch(request);
        status = response.status;
        return response;
      }),
    );
    const body = JSON.stringify(SOURCE_ROUTES.includes(path) ? { source } : {});
    await expect(fetch(url + path, { method: "POST", body, signal: client.signal })).rejects.toThrow();
    await expect.poll(() => status).toBe(499);
    expect(logged).toEqual([]);
  },
);
