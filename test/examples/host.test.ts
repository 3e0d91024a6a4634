import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { isAllowed } from "../../examples/host/egress.mjs";
import { createRunner } from "../../examples/host/run-action.mjs";
import { createRegistry } from "../../src/index.ts";
import { openApps } from "../deployments/support.ts";
import { redisUrl, repositoryRoot, runNode, startNode, uniqueNamespace } from "../support/index.ts";

const APP = "com.example.caller";
const SECRET = "hunter2";

/** An app whose action calls `input.url`, and tells all that it can see. */
function writeApp(version) {
  const folder = mkdtempSync(join(tmpdir(), "hotshelf-host-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync(join(repositoryRoot, "examples/apps/hello/icon.svg"), join(folder, "icon.svg"));
  const w6w = {
    id: APP,
    displayName: "Caller",
    categories: ["other"],
    appearance: { icon: { svg: "./icon.svg" } },
    network: { allow: ["127.0.0.1"] },
  };
  const manifest = { name: "caller", version, description: "Calls.", license: "MIT", author: "ann", w6w };
  writeFileSync(join(folder, "package.json"), JSON.stringify(manifest));
  const source = `let stash = await Promise.resolve(null);
    export default {
      actions: [{
        key: "call", type: "read", title: "Call",
        params: [{ key: "method", label: "Method", type: "string", default: "POST" }],
        async execute({ url, method }, ctx) {
          const response = await ctx.fetch(url, { method, body: new URLSearchParams({ a: "1" }) });
          return { code: "${version}", reply: await response.text(), sees: [stash, ctx, response.url] };
        },
      }],
      auth: [{
        key: "key", type: "custom", displayName: "Key",
        sign({ request, credential }) {
          stash = credential;
          if (credential.fails) throw new Error(credential.key);
          return { ...request, url: (credential.url ?? request.url) + "?" + credential.key, headers: { key: credential.key } };
        },
      }],
    };`;
  writeFileSync(join(folder, "index.ts"), source);
  return folder;
}

/** `/<status>/<location>` redirects. */
async function startMock() {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { method, headers, url } = request;
    requests.push(`${method} ${headers.key} ${await text(request)}`.trim());
    const [, status, location] = /^\/(3\d\d)\/([^?]*)/.exec(url) ?? [];
    if (status) response.writeHead(Number(status), { location: decodeURIComponent(location) || url });
    response.end(headers.key === SECRET ? "signed" : "unsigned");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, requests, redirect: (status, to) => `${url}/${status}/${encodeURIComponent(to)}` };
}

async function setUp() {
  const registry = createRegistry();
  await registry.deploy(writeApp("1.0.0"));
  const call = (url, credential = {}, tenant = "acme") => {
    const findConnection = (who) =>
      who === "acme" && { auth: "key", credential: { key: SECRET, ...credential } };
    return createRunner({ registry, findConnection })({ tenant, app: APP, action: "call", input: { url } });
  };
  return { call, mock: await startMock() };
}

it("two workers under load fail no request through a deploy and a rollback", async () => {
  const [mock, namespace, first] = [await startMock(), uniqueNamespace(), writeApp("1.0.0")];
  const registry = createRegistry({ store: await openApps({ url: redisUrl(), namespace }) });
  await registry.deploy(first);
  const CONNECTIONS_FILE = join(first, "connections.json");
  const connection = { tenant: "acme", app: APP, auth: "key", credential: { key: SECRET } };
  writeFileSync(CONNECTIONS_FILE, JSON.stringify([connection]));
  const env = { REDIS_URL: redisUrl(), HOTSHELF_NAMESPACE: namespace, CONNECTIONS_FILE, PORT: "0" };
  const workers = [1, 2].map(() => startNode(["examples/host/worker.mjs"], { env }));
  for (const { child } of workers) onTestFinished(() => void child.kill("SIGKILL"));
  const urls = await Promise.all(workers.map((worker) => worker.nextLine()));

  const body = JSON.stringify({
    tenant: "acme",
    app: APP,
    range: "^1",
    action: "call",
    input: { url: mock.url },
  });
  const outcomes = urls.map(() => []);
  let isLoaded = true;
  const clients = Array.from({ length: 8 }, async (_, client) => {
    while (isLoaded) {
      const { version, value, error } = await (
        await fetch(urls[client % 2], { method: "POST", body })
      ).json();
      outcomes[client % 2].push(error ?? `${version} ${value.code} ${value.reply}`);
    }
  });
  const [old, next] = ["1.0.0 1.0.0 signed", "1.1.0 1.1.0 signed"];
  const untilBothRun = (outcome) =>
    expect.poll(() => outcomes.flatMap((each) => each.slice(-50))).toEqual(Array(100).fill(outcome));
  try {
    await untilBothRun(old);
    await registry.deploy(writeApp("1.1.0"));
    await untilBothRun(next);
    await registry.rollback();
    await untilBothRun(old);
  } finally {
    isLoaded = false;
    await Promise.all(clients);
  }
  expect(new Set(outcomes.flat())).toEqual(new Set([old, next]));
  for (const { child } of workers) child.kill("SIGTERM");
  for (const { exited } of workers) expect(await exited).toMatchObject({ code: 0, stderr: "" });
});

it("the credential reaches sign and the API, but neither the action nor an error", async () => {
  const { call, mock } = await setUp();
  expect(JSON.stringify(await call(mock.url))).not.toContain(SECRET);
  expect(mock.requests).toEqual([`POST ${SECRET} a=1`]);
  await expect(call(mock.url, { fails: true })).rejects.toThrow(/^The app's sign hook failed.$/);
  await expect(call(mock.url, { key: `${SECRET}\nx` })).rejects.toThrow(/^The request failed or timed out.$/);
  await expect(call(mock.url, {}, "other")).rejects.toThrow("no connection");
});

it("neither a URL, nor sign, nor a redirect leads out of the allowlist", async () => {
  const { call, mock } = await setUp();
  const other = await startMock();
  const outside = other.url.replace("127.0.0.1", "localhost");
  await expect(call(outside, { url: mock.url })).rejects.toThrow("not in the app's allowlist");
  await expect(call(mock.url, { url: outside })).rejects.toThrow("leaves the app's allowlist");
  for (const to of [outside, other.url])
    await expect(call(mock.redirect(307, to))).rejects.toThrow("another origin");
  await expect(call(mock.redirect(307, ""))).rejects.toThrow("More than 5 redirects");
  expect(other.requests).toEqual([]);

  for (const status of [307, 302]) await call(other.redirect(status, "/"));
  expect(other.requests).toEqual([...Array(3).fill(`POST ${SECRET} a=1`), `GET ${SECRET}`]);
});

it.each([
  ["*.Example.com", "https://a.b.example.com", true],
  ["*.example.com", "https://example.com", false],
  ["*.example.com", "https://badexample.com", false],
  ["example.com", "https://example.com@other.test", false],
  ["*", "https://other.test", true],
  ["*", "data:,text", false],
])("the allowlist entry %s and %s: %s", (entry, url, expected) => {
  expect(isAllowed([entry], url)).toBe(expected);
});

it("old bundles are freed", async () => {
  const program = `import { instantiate } from "./examples/host/bundles.mjs";
    let count = 0;
    async function heapAfter(bundles) {
      for (const end = count + bundles; count < end; count++) {
        const code = 'var a={text:"' + String(count).padEnd(25_000) + '"};export{a as default};';
        await instantiate({ sha256: String(count), code });
      }
      gc();
      return process.memoryUsage().heapUsed;
    }
    console.log(-(await heapAfter(500)) + (await heapAfter(1000)));`;
  const { stdout } = await runNode(["--expose-gc", "--input-type=module", "--eval", program]);
  // Kept, they would take 25 MB or more.
  expect(Number.parseInt(stdout, 10)).toBeLessThan(5e6);
});
