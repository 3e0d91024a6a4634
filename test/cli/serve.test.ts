import { once } from "node:events";
import { request } from "node:http";
import { json as readJson } from "node:stream/consumers";
import { Redis } from "ioredis";
import { expect, it, onTestFinished } from "vitest";
import { startRedis } from "../support/index.ts";
import { setUp } from "./command.ts";

const TOKEN = "correct-horse";
const HELLO = "/apps/com.example.hello";
const withToken = { env: { HOTSHELF_TOKEN: `${TOKEN}\n` } };

async function serve({ start }, options = "") {
  const server = start(`serve --port 0 --json ${options}`.trim());
  const listening = new URL(JSON.parse(await server.nextLine()).url);
  const url = `http://127.0.0.1:${listening.port}`;
  function call(line, { token, json } = {}) {
    const [method, path] = line.split(" ");
    const headers = token ? { authorization: `Bearer ${token}` } : {};
    return fetch(url + path, { method, headers, body: json && JSON.stringify(json) });
  }
  return { ...server, url, listening, call, status: async (line, init) => (await call(line, init)).status };
}

it("a change made on one server shows on a second, and in its events", async () => {
  const command = setUp(withToken);
  const [first, second] = await Promise.all([serve(command), serve(command)]);
  await first.call("POST /apps/import", { token: TOKEN, json: { source: "examples/apps" } });
  expect((await (await second.call("GET /apps?fresh=true")).json()).apps).toHaveLength(3);

  const events = (await second.call("GET /events")).body.pipeThrough(new TextDecoderStream());
  await first.call(`PATCH ${HELLO}/lifecycle`, { token: TOKEN, json: { maturity: "deprecated" } });
  for await (const text of events) if (text.includes('"overlay"')) break;
  expect((await (await second.call(`GET ${HELLO}`)).json()).effective.maturity).toBe("deprecated");
  const found = await (await second.call("GET /search?q=wether&kind=app")).json();
  expect(found.items).toMatchObject([{ id: "com.example.weather" }]);
  expect(await (await second.call("GET /metrics")).text()).toMatch(
    /^# TYPE hotshelf_apps gauge\nhotshelf_apps 3$/m,
  );
});

it("it takes the cache's options and the timeout, from options and variables", async () => {
  const redis = await startRedis();
  onTestFinished(redis.stop);
  const command = setUp({
    url: redis.url,
    env: { HOTSHELF_MAX_STALENESS_MS: "0", HOTSHELF_TIMEOUT_MS: "500" },
  });
  const [strict, lenient] = await Promise.all([
    serve(command),
    serve(command, "--stale-if-error-ms 60000 --cache-max-bytes 1000000"),
  ]);
  await redis.kill();
  expect(await Promise.all([strict.status("GET /apps"), lenient.status("GET /apps")])).toEqual([503, 200]);
});

it("a tenant cannot take an id with a reserved prefix", async () => {
  const env = { ...withToken.env, HOTSHELF_RESERVED_PREFIXES: "io.w6w., com.example." };
  const { call } = await serve(setUp({ env }), "--memory --tenant acme --import-root examples");
  const reply = await call("POST /apps/import", { token: TOKEN, json: { source: "apps/hello" } });
  expect((await reply.json()).error.message).toContain('"com.example." are for global apps');
});

it("on loopback anyone reads, and only the token writes", async () => {
  const { status, listening } = await serve(setUp(withToken), "--memory");
  expect(listening.hostname).toBe("127.0.0.1");
  expect(await status("GET /apps")).toBe(200);
  expect(await status(`DELETE ${HELLO}`)).toBe(403);
  expect(await status(`DELETE ${HELLO}`, { token: `${TOKEN}x` })).toBe(401);
  expect(await status(`DELETE ${HELLO}`, { token: TOKEN })).toBe(404);
});

it("without a token it is read-only", async () => {
  const { status } = await serve(setUp(), "--memory");
  expect(await status("GET /apps")).toBe(200);
  expect(await status(`DELETE ${HELLO}`, { token: "undefined" })).toBe(403);
});

it("beyond loopback all but /healthz needs the token, and the disk is closed", async () => {
  const { status } = await serve(setUp(withToken), "--memory --host 0.0.0.0");
  expect(await status("GET /healthz")).toBe(200);
  for (const line of ["GET /apps", "GET /metrics"]) {
    expect([await status(line), await status(line, { token: TOKEN })]).toEqual([401, 200]);
  }
  expect(await status("POST /apps/import", { token: TOKEN, json: { source: "examples/apps" } })).toBe(403);
});

it("monitoring answers under any host name and query", async () => {
  const { url } = await serve(setUp(withToken), "--memory --host 0.0.0.0");
  const headers = { host: "apps.example", authorization: `Bearer ${TOKEN}` };
  for (const path of ["/healthz", "/metrics", "/healthz?for=/apps"]) {
    const [response] = await once(request(url + path, { headers }).end(), "response");
    expect([path, response.resume().statusCode]).toEqual([path, 200]);
  }
});

it("a tenant's server imports from --import-root, into that tenant", async () => {
  const { call } = await serve(setUp(withToken), "--memory --tenant acme --import-root examples/apps");
  await call("POST /apps/import", { token: TOKEN, json: { source: "hello" } });
  expect((await (await call("GET /apps")).json()).apps).toMatchObject([{ owner: { tenant: "acme" } }]);
});

it("on loopback a foreign Host or site is refused", async () => {
  const { url } = await serve(setUp(), "--memory");
  async function statusWith(headers, path = "/apps") {
    const [response] = await once(request(url + path, { headers }).end(), "response");
    return response.resume().statusCode;
  }
  for (const host of ["localhost:9", "127.0.0.1", "[::1]:9"]) expect(await statusWith({ host })).toBe(200);
  expect(await statusWith({ origin: "http://localhost:3000" })).toBe(200);
  for (const host of ["pages.example", "localhost.example", "127.0.0.1.example"]) {
    expect([await statusWith({ host }), await statusWith({ host }, "/metrics")]).toEqual([403, 403]);
  }
  for (const origin of ["https://pages.example", "null"]) expect(await statusWith({ origin })).toBe(403);
  expect(await statusWith({ "sec-fetch-site": "cross-site" })).toBe(403);
});

it("a body past the limit gets its 413 over a socket", async () => {
  const { url } = await serve(setUp(withToken), "--memory");
  const upload = request(`${url}/apps/import`, {
    method: "POST",
    headers: { authorization: `Bearer ${TOKEN}` },
  });
  upload.on("error", () => {}).write(" ".repeat(2 ** 20 + 1));
  expect((await once(upload, "response"))[0].statusCode).toBe(413);
});

it("SIGTERM ends event streams, finishes a request under way, and exits with 0", async () => {
  const { url, call, child, exited } = await serve(setUp(withToken));
  const events = await call("GET /events");
  const headers = { authorization: `Bearer ${TOKEN}`, expect: "100-continue" };
  const upload = request(`${url}/apps/import`, { method: "POST", headers });
  await once(upload, "continue");
  child.kill("SIGTERM");
  expect(await events.text()).toContain("watching");
  const [response] = await once(upload.end(JSON.stringify({ source: "examples/apps/hello" })), "response");
  expect(await readJson(response)).toMatchObject({ registered: true });
  const { code, stderr } = await exited;
  expect([code, JSON.parse(stderr)]).toMatchObject([0, { event: "write", status: 200 }]);
});

it("/healthz fails while Redis is away", async () => {
  const redis = await startRedis();
  onTestFinished(redis.stop);
  const { status } = await serve(setUp({ url: redis.url }));
  expect(await status("GET /healthz")).toBe(200);
  await redis.kill();
  await expect.poll(() => status("GET /healthz")).toBe(503);
  await redis.restart();
  await expect.poll(() => status("GET /healthz")).toBe(200);
});

it("logs each write and each fault as a line of JSON, with no secret in it", async () => {
  const redis = await startRedis();
  onTestFinished(redis.stop);
  const url = redis.url.replace("://", "://default:battery-staple@");
  const { call, child, exited } = await serve(setUp({ url, ...withToken }));
  await call("POST /apps/import", { token: TOKEN, json: { source: "examples/apps/hello" } });
  await call("POST /apps/import", { token: TOKEN, json: { source: "https://me:battery-staple@localhost" } });
  await call(`GET ${HELLO}`, { token: TOKEN });
  await call(`DELETE /apps/${TOKEN}%0A?key=battery-staple`, { token: TOKEN });
  await call("DELETE /apps/battery-staple", { token: "battery-staple" });
  const admin = new Redis(redis.url);
  await admin.config("SET", "maxmemory", 1).finally(() => admin.disconnect());
  await call(`PATCH ${HELLO}/lifecycle`, { token: TOKEN, json: { maturity: "beta" } });
  child.kill("SIGTERM");

  const { stderr } = await exited;
  expect(stderr).not.toMatch(/correct-horse|battery-staple/);
  const lines = stderr
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(lines.filter(({ event }) => event === "write")).toMatchObject([
    { route: "POST /apps/import", status: 200, id: "com.example.hello", source: "examples/apps/hello" },
    { route: "POST /apps/import", code: "invalid_source" },
    { route: "DELETE /apps/:id", status: 400, id: "…\n" },
    { route: "DELETE /apps/:id", status: 401, code: "unauthorized" },
    { route: "PATCH /apps/:id/lifecycle", status: 500 },
  ]);
  expect(lines.at(-2)).toMatchObject({
    event: "fault",
    time: expect.stringMatching(/^\d{4}-/),
    error: { code: "storage_error" },
  });
});

it("an idle connection is kept for longer than a load balancer keeps it", async () => {
  const { url } = await serve(setUp(), "--memory");
  const [response] = await once(request(`${url}/healthz`).end(), "response");
  expect(response.resume().headers["keep-alive"]).toBe("timeout=120");
});

it("a port in use is one line, and leaves no process behind", async () => {
  const command = setUp();
  const { listening } = await serve(command);
  expect(await command.run(`serve --port ${listening.port}`)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^hotshelf: .*already in use.*\n$/),
  });
});
