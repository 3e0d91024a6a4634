import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { inspect } from "node:util";
import { gzipSync } from "node:zlib";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { openSource } from "../../src/loader/sources.ts";
import { listen, tarEntry } from "./archives.ts";
import { refusal } from "./folders.ts";

const ARCHIVE = gzipSync(Buffer.concat([tarEntry({ path: "top/a", text: "a" }), Buffer.alloc(1024)]));
const PASSWORD = "407s3cret";

beforeEach(() => {
  for (const name of ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"]) {
    vi.stubEnv(name, undefined);
    vi.stubEnv(name.toLowerCase(), undefined);
  }
});
afterEach(() => vi.unstubAllEnvs());

function tunnel({ url }, client) {
  const server = connect(Number(url.split(":")[1]), "127.0.0.1");
  client.write("HTTP/1.1 200 OK\r\n\r\n");
  client.pipe(server).pipe(client);
  for (const socket of [client, server]) socket.on("error", () => {});
}

async function startProxy(answer = tunnel) {
  const requests = [];
  const proxy = createServer().on("connect", (request, client) => {
    requests.push([request.url, request.headers["proxy-authorization"]]);
    answer(request, client);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  const origin = new URL(await listen((_, response) => response.end(ARCHIVE))).host;
  async function download(scheme) {
    const options = { bitbucketUrl: `${scheme}://${origin}`, timeoutMs: 10_000 };
    const source = await openSource("bitbucket:acme/apps", { local: false, tokens: false }, options);
    onTestFinished(source.close);
    return existsSync(join(source.dir, "a"));
  }
  return { host: `127.0.0.1:${proxy.address().port}`, origin, requests, download };
}

test("a download goes through the proxy, with its password, unless NO_PROXY names the host", async () => {
  const { host, origin, requests, download } = await startProxy();
  vi.stubEnv("http_proxy", `me:a%2Fb@${host}`);
  expect(await download("http")).toBe(true);
  expect(requests).toEqual([[origin, `Basic ${btoa("me:a/b")}`]]);
  vi.stubEnv("NO_PROXY", "localhost, 127.0.0.1");
  expect(await download("http")).toBe(true);
  expect(requests).toHaveLength(1);
});

test.each([
  ["refuses", (_, client) => client.end("HTTP/1.1 407 No\r\n\r\n"), "(407)"],
  ["hangs up", (_, client) => client.end(), "transfer failed"],
])("HTTPS_PROXY is named when it %s, and its password is not", async (_, answer, problem) => {
  const { host, origin, requests, download } = await startProxy(answer);
  vi.stubEnv("HTTPS_PROXY", `http://me:${PASSWORD}@${host}`);
  const error = await download("https").catch((reason) => reason);
  expect(error).toMatchObject(refusal("source_error", problem));
  expect(error.message).toContain("HTTPS_PROXY");
  expect(inspect(error)).not.toContain(PASSWORD);
  expect(requests).toEqual([[origin, `Basic ${btoa(`me:${PASSWORD}`)}`]]);
});

test.each([`http://me:${PASSWORD}/x@`, `http://me:${PASSWORD}%@`, `ftp://me:${PASSWORD}@`])(
  "the proxy %s… is refused without being shown",
  async (start) => {
    const { host, download } = await startProxy();
    vi.stubEnv("HTTPS_PROXY", start + host);
    const error = await download("https").catch((reason) => reason);
    expect(error).toMatchObject({
      ...refusal("source_error", "HTTPS_PROXY must have the form"),
      retryable: false,
    });
    expect(inspect(error)).not.toContain(PASSWORD);
  },
);
