import { expect, it, onTestFinished } from "vitest";
import { createApi } from "../../src/http/index.ts";
import { createRegistry } from "../../src/index.ts";
import { ACME, APP, OTHER, put, putVersions } from "../../src/testing/fixtures.ts";
import { writeApp } from "../apps/support/folders.ts";
import { setUp } from "./client.ts";

const ABOUT_APP = [
  ...["", "/auths", "/triggers", "/versions", "/versions/1.0.0", "/icon"].map((end) => [
    `GET /apps/${APP}${end}`,
  ]),
  [`POST /apps/${APP}/refresh`, {}],
  [`PUT /apps/${APP}/latest`, { version: "1.0.0" }],
  [`PATCH /apps/${APP}/lifecycle`, { maturity: "beta" }],
  [`PATCH /apps/${APP}/versions/1.0.0`, { withdrawn: true }],
  [`DELETE /apps/${APP}/versions/1.0.0`],
  [`DELETE /apps/${APP}`],
];
const WITH_QUERY_STRING = [
  ...ABOUT_APP,
  ["GET /apps"],
  ["GET /releases"],
  ["GET /history"],
  ["POST /releases/rollback"],
  ["POST /apps/import", { source: "examples/apps" }],
  ["POST /releases/deploy", { source: "examples/apps" }],
];

async function apiFor(principal) {
  const api = setUp({ authenticate: () => principal });
  await putVersions(api.store, "1.0.0", "2.0.0");
  return api;
}

it.each([
  [{ tenant: "acme", write: true }, '"tenant"'],
  [{ caller: { tenantId: "acme" }, write: true }, '"tenantId"'],
  [{ caller: { tenant: undefined }, write: true }, "caller.tenant"],
  [{ caller: { tenant: "acme", subject: undefined }, write: true }, "caller.subject"],
  [{ caller: Promise.resolve(ACME), write: true }, "caller"],
  [{ caller: null, write: true }, "caller"],
  [{ by: 7, write: true }, "by"],
  [{ unscoped: "false", write: true }, "unscoped"],
  [{ policy: { block: [APP] } }, '"block"'],
  [new Map([["caller", ACME]]), "must be an object"],
])("the principal %o is a 500 on every route, and nothing is read or written", async (principal, named) => {
  const { store, refusal, logged } = await apiFor(principal);
  const before = store.stats();
  for (const [line, json] of [...WITH_QUERY_STRING, ["GET /events"]]) {
    expect(await refusal(line, { json })).toBe("500 internal_error");
    expect(logged.splice(0).map(({ message }) => message)).toEqual([expect.stringContaining(named)]);
  }
  expect(store.stats()).toEqual(before);
});

it.each([
  ["a tenant", { caller: ACME }],
  ["the operator", {}],
  ["an unscoped operator", { unscoped: true }],
])("isolated: the policy of %s applies on every route, events included", async (_, scope) => {
  const { store, send, refusal, ids } = await apiFor({ ...scope, policy: { blocked: [APP] }, write: true });
  for (const [line, json] of ABOUT_APP) expect(await refusal(line, { json })).toBe("404 unknown_app");
  for (const line of ["POST /apps/import", "POST /releases/deploy"])
    expect(await refusal(line, { json: { source: writeApp({ version: "3.0.0" }) } })).toBe("403 forbidden");
  expect(store.stats().revision).toBe(2);

  const events = (await send("GET /events")).body.getReader();
  onTestFinished(() => events.cancel());
  await events.read();
  await put(store, APP, "4.0.0");
  await put(store, OTHER);
  expect(String(Buffer.from((await events.read()).value))).toContain(OTHER);
  expect([await ids("/apps"), await ids(`/apps?ids=${APP}`)]).toEqual([[OTHER], []]);
});

it.each(WITH_QUERY_STRING)("%s refuses a parameter that it does not take, by name", async (line, json) => {
  const { store, call } = await apiFor({ write: true });
  for (const name of ["categroy", "__proto__", "constructor"]) {
    const { status, body } = await call(`${line}?${name}=crm`, { json });
    expect([status, body.error]).toEqual([
      400,
      { code: "invalid_query", message: expect.stringContaining(name) },
    ]);
  }
  expect(store.stats().revision).toBe(2);
});

it("all that the SDK sends to GET /apps is accepted", async () => {
  const { ids } = await apiFor({});
  const sent = "q=app&category=other&maturity=stable&visibility=public&sort=name&limit=200&cursor=&snapshot=";
  expect(await ids(`/apps?${sent}&offset=0&managed=false&compact=true&ids=${APP}`)).toEqual([APP]);
});

it("the query string of /events is left to authenticate, since EventSource sends no headers", async () => {
  const { send } = setUp({ authenticate: ({ url }) => (url.endsWith("?token=t") ? {} : undefined) });
  const response = await send("GET /events?token=t");
  await response.body.cancel();
  expect([response.status, (await send("GET /events")).status]).toEqual([200, 401]);
});

it.each([
  { importroot: false },
  { importRoot: true },
  { importRoot: "a#b" },
  { signal: {} },
  { heartbeatMs: 0 },
])("createApi refuses %o, naming the key", (options) => {
  const create = () => createApi({ registry: createRegistry(), authenticate: () => ({}), ...options });
  expect(create).toThrow(Object.keys(options)[0]);
  expect(create).toThrow(expect.objectContaining({ code: "invalid_query" }));
});
