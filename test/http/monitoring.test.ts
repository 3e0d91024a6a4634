import { expect, it, vi } from "vitest";
import { createApi } from "../../src/http/index.ts";
import { createRegistry, RegistryError } from "../../src/index.ts";
import { ANN, APP, put } from "../../src/testing/fixtures.ts";
import { setUp } from "./client.ts";

/** Each series with its value. */
async function scrape({ metrics }) {
  const lines = (await (await metrics()).text()).matchAll(/^hotshelf_(.+) (\S+)$/gm);
  return Object.fromEntries(Array.from(lines, ([, series, value]) => [series, Number(value)]));
}

it("counts requests by route and status, their time, and errors by code", async () => {
  const api = setUp();
  await put(api.store, APP);
  for (const id of [APP, APP, "no.such"]) await api.call(`GET /apps/${id}`);
  await api.call(`DELETE /apps/${APP}`, { as: "reader" });
  vi.spyOn(api.registry, "listSummaries").mockRejectedValue(new TypeError("A bug."));
  await api.call("GET /apps");
  const series = await scrape(api);
  expect(series).toMatchObject({
    'http_requests_total{route="GET /apps/:id",status="200"}': 2,
    'http_requests_total{route="GET /apps/:id",status="404"}': 1,
    'http_requests_total{route="DELETE /apps/:id",status="403"}': 1,
    'http_request_duration_seconds_bucket{le="60",route="GET /apps/:id"}': 3,
    'http_errors_total{code="unknown_app"}': 1,
    'http_errors_total{code="forbidden"}': 1,
    'http_errors_total{code="internal_error"}': 1,
  });
  expect(series['http_request_duration_seconds_sum{route="GET /apps/:id"}']).toBeGreaterThan(0);
});

it("no request can add a series of its own choice", async () => {
  const api = setUp();
  const ask = (name) =>
    Promise.all([`GET /${name}`, `${name} /apps`, `GET /apps/${name}`].map((line) => api.call(line)));
  await ask("ONE");
  const before = Object.keys(await scrape(api));
  await ask("TWO");
  expect(Object.keys(await scrape(api))).toEqual(before);
});

it("the store's figures keep their names and types, and scraping does not move them", async () => {
  const api = setUp();
  const stats = { hits: 1, misses: 2, cacheBytes: 3, apps: 4, revision: 5, leaseAgeMs: 600, rebuilds: 7 };
  vi.spyOn(api.store, "stats").mockReturnValue(stats);
  const response = await api.metrics();
  expect(response.headers.get("content-type")).toBe("text/plain; version=0.0.4; charset=utf-8");
  expect(await response.text()).toContain("# TYPE hotshelf_cache_hits_total counter\n");
  for (const series of await Promise.all([scrape(api), scrape(api)])) {
    expect(series).toMatchObject({
      cache_hits_total: 1,
      cache_misses_total: 2,
      cache_bytes: 3,
      apps: 4,
      revision: 5,
      lease_age_seconds: 0.6,
      rebuilds_total: 7,
    });
  }
});

it("counts the load cache", async () => {
  const api = setUp();
  await api.registry.register("examples/apps/hello");
  for (const fresh of [false, false, true]) await api.registry.load("com.example.hello", { fresh });
  const series = await scrape(api);
  expect(series).toMatchObject({
    load_cache_hits_total: 2,
    load_cache_misses_total: 1,
    load_cache_versions: 1,
  });
  expect(series.load_cache_bytes).toBeGreaterThan(1000);
});

it("a mounted API has metrics without a store, and shows them to no client by itself", async () => {
  const api = createApi({ registry: createRegistry(), authenticate: () => ({}) });
  expect((await api.fetch(new Request("http://localhost/metrics"))).status).toBe(404);
  const series = await scrape(api);
  expect(series['http_errors_total{code="not_found"}']).toBe(1);
  expect(series).not.toHaveProperty("apps");
});

it("health follows whether the registry can be read", async () => {
  const { health, registry, logged } = setUp();
  expect(await (await health()).json()).toEqual({ status: "ok" });
  vi.spyOn(registry, "get").mockRejectedValue(new RegistryError("unavailable", "Redis is away."));
  expect([(await health()).status, logged.length]).toEqual([503, 1]);
});

it("onWrite hears who changed what, and of no read", async () => {
  const writes = [];
  const { store, call } = setUp({ onWrite: (write) => writes.push(write) });
  for (const version of ["1.0.0", "2.0.0"]) await put(store, APP, version, { owner: ANN });
  await call(`GET /apps/${APP}`, { as: "ann" });
  await call(`PUT /apps/${APP}/latest`, { as: "ann", json: { version: "1.0.0" } });
  await call(`PATCH /apps/${APP}/lifecycle`, { as: "ann", json: { maturity: "beta" } });
  await call(`DELETE /apps/${APP}/versions/3.0.0`, { as: "ann" });
  await call(`DELETE /apps/${APP}`, { as: "reader" });
  const byAnn = { id: APP, caller: ANN, status: 200, durationMs: expect.any(Number) };
  expect(writes).toEqual([
    { ...byAnn, route: "PUT /apps/:id/latest", version: "1.0.0" },
    { ...byAnn, route: "PATCH /apps/:id/lifecycle", overlay: { maturity: "beta" } },
    {
      ...byAnn,
      route: "DELETE /apps/:id/versions/:version",
      version: "3.0.0",
      status: 404,
      code: "unknown_version",
    },
    { route: "DELETE /apps/:id", status: 403, code: "forbidden", durationMs: expect.any(Number) },
  ]);
});

it("an onWrite that fails leaves the write's reply as it is", async () => {
  const { store, call, logged } = setUp({ onWrite: () => Promise.reject(new Error("The disk is full.")) });
  await put(store, APP);
  expect((await call(`DELETE /apps/${APP}`)).body).toEqual({ removed: 1 });
  expect(logged).toMatchObject([{ message: "The disk is full." }]);
});
