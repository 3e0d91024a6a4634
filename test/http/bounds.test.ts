import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { expect, it, onTestFinished, vi } from "vitest";
import { Gate } from "../../src/core/gate.ts";
import { createApi } from "../../src/http/index.ts";
import { RegistryError } from "../../src/index.ts";
import { ACME, APP, appVersion, OTHER, put, putMany } from "../../src/testing/fixtures.ts";
import { openPaused, readUntil, requestFor } from "../crowd/clients.ts";
import { setUp } from "./client.ts";

vi.mock("../../src/core/memory.ts", async (original) => ({
  ...(await original()),
  REPLY_CACHE_BYTES: 1_000_000,
  BODIES_UNDER_WAY: 4,
}));

const text = "é語x".repeat(100_000);
const LARGE = { description: text };

/** A reply of which one chunk has been read, and whose body has since left memory. */
async function stalledReply(api, path) {
  const { body, headers } = await api.send(`GET ${path}`);
  const reader = body.getReader();
  const { value: first } = await reader.read();
  expect(first.buffer.byteLength).toBeLessThanOrEqual(64 * 1024);
  reader.releaseLock();
  await put(api.store, OTHER, "1.0.0", LARGE);
  await api.call(`GET /apps/${OTHER}`);
  return async () => {
    const bytes = Buffer.concat([first, await buffer(body)]);
    expect(String(bytes.length)).toBe(headers.get("content-length"));
    return bytes.toString();
  };
}

it.each([
  `/apps/${APP}`,
  `/apps/${APP}/versions/1.0.0`,
  `/apps/${APP}/auths`,
  `/apps?ids=app.a,${APP},app.b`,
])("a client that stalls on %s holds no body, and can still read on", async (path) => {
  const api = setUp();
  await api.store.putVersion({ version: appVersion(APP, "1.0.0", LARGE, { auth: [{ text }] }) });
  for (const id of ["app.a", "app.b"]) await put(api.store, id);
  const whole = await api.call(`GET ${path}`);
  expect(whole.text).toContain(text);
  const readRest = await stalledReply(api, path);
  const reads = [vi.spyOn(api.registry, "get"), vi.spyOn(api.registry, "list")];
  expect(await readRest()).toBe(whole.text);
  expect(reads.flatMap(({ mock }) => mock.calls)).not.toEqual([]);
});

it("a stalled reply breaks off rather than mix two answers", async () => {
  const api = setUp();
  await put(api.store, APP, "1.0.0", LARGE);
  const readRest = await stalledReply(api, `/apps/${APP}`);
  await put(api.store, APP, "2.0.0", LARGE);
  await expect(readRest()).rejects.toThrow("broken off");
});

it("a page fetches a few bodies at a time, and none the second time", async () => {
  const api = setUp();
  const ids = await putMany(api.store, 20);
  const list = vi.spyOn(api.registry, "list");
  for (let time = 0; time < 2; time++) expect(await api.ids("/apps")).toEqual(ids);
  expect(list.mock.calls.map(([query]) => query.ids.length)).toEqual(Array(10).fill(2));
});

it("a page is full even if an app leaves while it is made", async () => {
  const api = setUp();
  const ids = await putMany(api.store, 5);
  const { list } = api.registry;
  vi.spyOn(api.registry, "list").mockImplementationOnce(async (...args) => {
    await api.store.remove(ids[0], { allVersions: true });
    return list(...args);
  });
  expect(await api.ids("/apps?limit=3")).toEqual(ids.slice(1, 4));
});

it("isolated: a page never shows the app of a tenant who took an id while it was made", async () => {
  const api = setUp();
  await put(api.store, APP);
  const before = await api.registry.listSummaries();
  await api.store.remove(APP, { allVersions: true });
  await put(api.store, APP, "1.0.0", { owner: ACME });
  vi.spyOn(api.registry, "listSummaries").mockResolvedValueOnce(before).mockResolvedValueOnce(before);
  expect(await api.ids("/apps", { as: "acme" })).toEqual([APP]);
  expect(await api.ids("/apps", { as: "globex" })).toEqual([]);
});

it("few cold reads are under way at once, and a warm one does not wait for them", async () => {
  const api = setUp();
  await put(api.store, APP);
  await api.call(`GET /apps/${APP}`);
  const { get } = api.registry;
  const spy = vi.spyOn(api.registry, "get");
  spy.mockImplementation((id, opts) => (id === APP ? get(id, opts) : new Promise(() => {})));
  for (let index = 0; index < 20; index++) void api.send(`GET /apps/app.cold-${index}`);
  await setImmediate();
  expect(spy).toHaveBeenCalledTimes(4);
  expect((await api.call(`GET /apps/${APP}`)).status).toBe(200);
});

it("a gate takes the newest and the oldest by turns, and drops those whose client has gone", async () => {
  const gate = new Gate(1);
  const order = [];
  const gone = new Request("http://localhost", { signal: AbortSignal.abort() });
  const pass = (index) => gate.pass(async () => order.push(index), index === 3 ? gone : undefined);
  await Promise.allSettled([0, 1, 2, 3, 4, 5].map(pass));
  expect(order).toEqual([0, 5, 1, 4, 2]);
});

it("in an outage, those who wait at a gate fail with the first", async () => {
  const gate = new Gate(1);
  const task = vi.fn(() => Promise.reject(new RegistryError("unavailable", "")));
  const outcomes = await Promise.allSettled([gate.pass(task), gate.pass(task)]);
  expect(outcomes.map(({ reason }) => reason.code)).toEqual(["unavailable", "unavailable"]);
  expect(task).toHaveBeenCalledTimes(1);
});

it("pipelined requests are answered one at a time, and a flood of them is cut off", async () => {
  const { registry, store } = setUp();
  await put(store, APP);
  const authenticate = vi.fn(() => ({}));
  const server = createServer(
    getRequestListener(createApi({ registry, authenticate }).fetch, { overrideGlobalObjects: false }),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  async function pipeline(requests) {
    const socket = await openPaused(`http://127.0.0.1:${server.address().port}`);
    socket.write(requests);
    return socket;
  }

  let answered = "";
  const reader = await pipeline(requestFor(`/apps/${APP}`).repeat(500) + requestFor("/last"));
  await readUntil(reader, /not_found/, (part) => {
    answered += part;
  });
  expect(answered.match(/200 OK/g)).toHaveLength(500);

  // The event stream never ends, so all that follows it must wait.
  const flood = requestFor("/events") + requestFor("/apps").repeat(1500);
  authenticate.mockClear();
  let parsed = 0;
  server.on("request", () => parsed++);
  await pipeline(flood);
  await expect.poll(() => parsed).toBe(1501);
  await expect(readUntil(await pipeline(flood), /never/)).rejects.toThrow("closed");
  expect(authenticate).toHaveBeenCalledTimes(2);
  expect(parsed).toBeLessThan(2100);
});
