import { Hono } from "hono";
import { expect, it, onTestFinished } from "vitest";
import { createApi } from "../../src/http/index.ts";
import { RedisDataStore } from "../../src/redis/index.ts";
import { ACME, APP, appVersion, OTHER, put, putMany, putVersions } from "../../src/testing/fixtures.ts";
import { startProxy, startRedis } from "../support/index.ts";
import { setUp } from "./client.ts";

it("a list holds flat summaries, with only the icons that a client can fetch", async () => {
  const { store, call } = setUp();
  const appearance = {
    icon: { svg: "data:image/svg+xml,x" },
    brandColor: "#123456",
    darkMode: { icon: { svg: "./dark.svg", url: "javascript:void 0" } },
  };
  const parts = { auth: [{ key: "login", type: "oauth2" }], triggers: [{ key: "new" }] };
  const version = appVersion(APP, "1.0.0", { displayName: "Café 日本 🚀", appearance }, parts);
  await store.putVersion({ version, owner: ACME });
  const { body, text, headers } = await call("GET /apps", { as: "acme" });
  expect(headers.get("content-length")).toBe(String(Buffer.byteLength(text)));
  expect(body).toEqual({
    apps: [
      {
        id: APP,
        displayName: "Café 日本 🚀",
        version: "1.0.0",
        description: "A sample.",
        categories: ["other"],
        sourceRef: version.sourceRef,
        importedAt: version.registeredAt,
        iconSvg: "data:image/svg+xml,x",
        brandColor: "#123456",
        versionCount: 1,
        maturity: "stable",
        visibility: "public",
        healthCheckCount: 0,
        triggerCount: 1,
        supportsOAuth: true,
        owner: { tenant: "acme", subject: "" },
      },
    ],
  });
});

it("an app answers with its manifest, auths, triggers and versions", async () => {
  const { store, call, refusal } = setUp();
  const parts = { auth: [{ key: "key", type: "apiKey" }], triggers: [{ key: "new" }] };
  const version = appVersion(APP, "2.0.0", { displayName: "Café" }, parts);
  await store.putVersion({ version });
  await putVersions(store, "1.0.0+build", "1.1.0");
  const get = async (path) => (await call(`GET /apps/${APP}${path}`)).body;

  expect(await get("")).toEqual({
    app: version.manifest,
    actions: version.actions,
    health: [],
    sourceRef: version.sourceRef,
    version: "2.0.0",
    digest: version.digest,
    versionCount: 3,
    overlay: {},
    effective: { maturity: "stable", visibility: "public" },
  });
  expect(await get("/auths")).toEqual({ auths: parts.auth });
  expect(await get("/triggers")).toEqual({ triggers: parts.triggers });
  expect(await get("/versions")).toMatchObject({
    latest: "2.0.0",
    versions: [{ version: "2.0.0" }, { version: "1.1.0" }, { version: "1.0.0+build" }],
  });
  expect((await get("/versions/1.0.0+build")).version).toBe("1.0.0+build");
  expect((await get("/versions/%5E1")).version).toBe("1.1.0");
  expect(await refusal(`GET /apps/${APP}/versions/3.0.0`)).toBe("404 unknown_version");
});

it("stable paging: cursors lead through every app once", async () => {
  const { store, call } = setUp();
  await putMany(store, 7);
  const seen = [];
  for (let cursor = ""; cursor !== undefined; ) {
    const { body } = await call(`GET /apps?limit=3&sort=-name&cursor=${cursor}`);
    seen.push(...body.apps.map(({ id }) => id));
    cursor = body.nextCursor;
  }
  expect(seen).toEqual((await store.listLatest({ sort: "-name" })).items.map(({ id }) => id));
  expect(seen).toHaveLength(7);
});

it("filters reach the registry, and an empty one is no filter", async () => {
  const { store, registry, ids } = setUp();
  await put(store, APP, "1.0.0", { displayName: "Déjà vu", categories: ["crm"] });
  await store.putVersion({
    version: appVersion(OTHER, "1.0.0", {}, { interfaces: [{ interfaceId: "kv@1" }] }),
  });
  await registry.setLifecycle(OTHER, { maturity: "beta", visibility: "unlisted" });
  for (const query of ["q=deja+VU", "category=crm", "visibility=public"]) {
    expect(await ids(`/apps?${query}`)).toEqual([APP]);
  }
  for (const query of ["interface=kv@1", "maturity=beta", "visibility=private,unlisted"]) {
    expect(await ids(`/apps?${query}`)).toEqual([OTHER]);
  }
  expect(await ids("/apps?q=&category=&maturity=&visibility=&sort=&limit=&compact=true")).toHaveLength(2);
});

it("ids= is the empty set, and the cap counts distinct ids", async () => {
  const { store, ids, refusal } = setUp();
  await put(store, APP);
  await put(store, OTHER);
  const unknown = (length) => Array.from({ length }, (_, index) => `no.app${index}`);
  expect(await ids("/apps?ids=")).toEqual([]);
  expect(await ids("/apps?ids")).toEqual([]);
  expect(await ids(`/apps?ids=${[OTHER, ...unknown(98), APP, OTHER, APP]}`)).toEqual([OTHER, APP]);
  expect(await refusal(`GET /apps?ids=${unknown(101)}`)).toBe("400 too_many_ids");
});

it.each([
  ["/apps?limit=ten", "400 invalid_query"],
  ["/apps?sort=size", "400 invalid_query"],
  ["/apps?maturity=ripe", "400 invalid_query"],
  ["/apps?ids=a.b&ids=c.d", "400 invalid_query"],
  ["/apps?category=crm&category=mail", "400 invalid_query"],
  ["/apps?offset=50", "400 invalid_query"],
  ["/apps?managed=true", "400 invalid_query"],
  ["/apps?cursor=nonsense", "400 invalid_cursor"],
  ["/apps?snapshot=a&cursor=b", "400 invalid_cursor"],
  ["/apps?snapshot=a", "404 unknown_snapshot"],
  ["/apps/%E0%A4%A", "404 unknown_app"],
  ["/elsewhere", "404 not_found"],
])("GET %s is %s", async (path, expected) => {
  expect(await setUp().refusal(`GET ${path}`)).toBe(expected);
});

it.each(["/apps", `/apps/${APP}`, `/apps/${APP}/versions`])(
  "the ETag of %s follows its content",
  async (path) => {
    const { store, call } = setUp();
    await put(store, APP);
    const { headers } = await call(`GET ${path}`);
    expect(headers.get("cache-control")).toBe("private, no-cache");
    expect(headers.get("vary")).toContain("Authorization");
    const again = (as = "admin") =>
      call(`GET ${path}`, { as, headers: { "if-none-match": `"other", W/${headers.get("etag")}` } });

    expect(await again()).toMatchObject({ status: 304, text: "" });
    expect((await again("nobody")).status).toBe(401);
    await put(store, APP, "1.1.0");
    expect(await again()).toMatchObject({ status: 200, text: expect.stringContaining("1.1.0") });
  },
);

it("pages that differ in order, length or cursor have different ETags", async () => {
  const { store, call } = setUp();
  await put(store, APP);
  await put(store, OTHER);
  const queries = ["ids=", `ids=${APP}`, `ids=${APP},${OTHER}`, `ids=${OTHER},${APP}`, "limit=1"];
  const replies = await Promise.all(queries.map((query) => call(`GET /apps?${query}`)));
  expect(new Set(replies.map(({ headers }) => headers.get("etag"))).size).toBe(queries.length);
});

it("a result that a host's own store may change is not remembered", async () => {
  const { store, registry, call } = setUp();
  await put(store, APP);
  const mutable = structuredClone(await registry.get(APP));
  registry.get = async () => mutable;
  await call(`GET /apps/${APP}`);
  mutable.versionCount = 9;
  expect((await call(`GET /apps/${APP}`)).body.versionCount).toBe(9);
});

it("isolated: scope comes from authenticate alone, even for a reply that is remembered", async () => {
  const { store, call, ids } = setUp();
  const paths = ["", "/auths", "/triggers", "/versions", "/versions/1.0.0"].map(
    (end) => `/apps/${APP}${end}`,
  );
  const asOutsider = () =>
    Promise.all(
      paths.map(async (path) => {
        const init = { as: "globex", headers: { "if-none-match": "*" } };
        const { status, text } = await call(`GET ${path}`, init);
        return { status, text };
      }),
    );
  const whenAbsent = await asOutsider();
  await store.putVersion({ version: appVersion(APP), owner: ACME });
  for (const path of paths) expect((await call(`GET ${path}`, { as: "ann" })).status).toBe(200);
  expect(await ids("/apps", { as: "operator" })).toEqual([APP]);

  expect(await asOutsider()).toEqual(whenAbsent);
  expect(whenAbsent.map(({ status }) => status)).toEqual(paths.map(() => 404));
  expect(await ids(`/apps?ids=${APP}`, { as: "globex" })).toEqual([]);
  for (const path of ["/apps", ...paths]) {
    expect((await call(`GET ${path}?tenant=acme&unscoped=true`, { as: "globex" })).status).toBe(400);
  }
});

it.each([undefined, null, false, true, "admin"])("authenticate giving %s is 401", async (principal) => {
  const { status, headers } = await setUp({ authenticate: () => principal }).call("GET /apps");
  expect([status, headers.get("www-authenticate")]).toEqual([401, "Bearer"]);
});

it("a failure in the host's code is logged, and kept from the client", async () => {
  const failure = new Error("database password is hunter2");
  const { call, logged } = setUp({ authenticate: () => Promise.reject(failure) });
  const { status, body, text } = await call("GET /apps");
  expect([status, body.error.code, logged]).toEqual([500, "internal_error", [failure]]);
  expect(text).not.toContain("hunter2");
});

it("an outage is 503 and does not name Redis's address", async () => {
  const server = await startRedis();
  const proxy = await startProxy(server.port);
  const store = await RedisDataStore.connect({ url: proxy.url, timeoutMs: 1000 });
  onTestFinished(() => Promise.all([store.close(), proxy.close(), server.stop()]));
  const { call, logged } = setUp({ store });
  proxy.refuse();
  const replies = await Promise.all([
    call("GET /apps?fresh=true"),
    call(`GET /apps/${APP}?fresh=true`),
    call(`DELETE /apps/${APP}`),
    call("POST /apps/import", { json: { source: "examples/apps" } }),
  ]);
  for (const { status, headers, body, text } of replies) {
    expect([status, body.error.code, headers.get("retry-after")]).toEqual([503, "unavailable", "1"]);
    expect(text).not.toContain(String(proxy.port));
  }
  expect(logged).toHaveLength(replies.length);
});

it("it mounts under a prefix in a host's own server", async () => {
  const { store, registry } = setUp();
  await put(store, APP);
  const host = new Hono().mount("/registry", createApi({ registry, authenticate: () => ({}) }).fetch);
  expect(await (await host.request(`/registry/apps/${APP}`)).json()).toMatchObject({ app: { id: APP } });
});

it("an API without authenticate is refused", () => {
  expect(() => createApi({ registry: setUp().registry })).toThrow(/authenticate must be a function/);
});

it.each(["/apps", `/apps/${APP}`, `/apps/${APP}/versions`, `/apps/${APP}/versions/1.0.0`])(
  "isolated: %s shows a tenant no path of a global app on the server's disk",
  async (path) => {
    const { store, call } = setUp();
    await put(store, APP);
    for (const as of ["reader", "acme", "operator", "ann"]) {
      const shown = ["acme", "ann"].includes(as) ? "file:" : `file:/apps/${APP}`;
      expect((await call(`GET ${path}`, { as })).text).toContain(`"sourceRef":"${shown}"`);
    }
  },
);
