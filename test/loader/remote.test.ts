import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { gzipSync } from "node:zlib";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { archiveRequest } from "../../src/loader/sources/providers.ts";
import { parseRef } from "../../src/loader/sources/ref.ts";
import { openSource } from "../../src/loader/sources.ts";
import { listen, tarEntry } from "./archives.ts";
import { folderWith, refusal } from "./folders.ts";

const TOKEN = "s3cret-token";
let downloads;

beforeEach(() => {
  downloads = folderWith({});
  vi.stubEnv("TMPDIR", downloads);
  for (const name of ["W6W_GITHUB_TOKEN", "W6W_GITLAB_TOKEN", "W6W_BITBUCKET_TOKEN"]) vi.stubEnv(name, TOKEN);
  vi.stubEnv("W6W_BITBUCKET_USER", "user");
});
afterEach(() => vi.unstubAllEnvs());

const tarOf = (entries) => Buffer.concat([...entries.map(tarEntry), Buffer.alloc(1024)]);
const archiveOf = (...entries) => gzipSync(tarOf(entries));
const ARCHIVE = archiveOf({ path: "top/", type: "Directory" }, { path: "top/apps/a/index.ts", text: "one" });

async function serve(answer) {
  const requests = [];
  const url = await listen((request, response) => {
    requests.push({ url: request.url, headers: request.headers });
    answer(response, request);
  });
  const options = {
    githubApiUrl: `${url}/api`,
    githubCodeloadUrl: `${url}/codeload/`,
    gitlabUrl: url,
    bitbucketUrl: url,
  };
  const open = (ref, tokens = true, more = {}) =>
    openSource(ref, { local: false, tokens }, { ...options, ...more });
  return { url, requests, open };
}

const sending = (body) => (response) => response.end(body);
const answering = (status, headers) => (response) =>
  response.writeHead(status, headers).end(`Bad token ${TOKEN}`);

/** Every failure names the ref, holds no token and leaves no folder. */
async function failureOf(answer, options = {}, ref = "github:acme/apps") {
  const error = await (await serve(answer)).open(ref, true, options).catch((reason) => reason);
  expect(error.message).toContain(ref);
  expect(inspect(error)).not.toContain(TOKEN);
  expect(readdirSync(downloads)).toEqual([]);
  return error;
}

describe.each([
  {
    ref: "github:acme/apps@release/1",
    url: "/api/repos/acme/apps/tarball/release/1",
    anonymousUrl: "/codeload/acme/apps/tar.gz/release/1",
    credential: { authorization: `Bearer ${TOKEN}` },
    variable: "HOTSHELF_GITHUB_API_URL",
  },
  {
    ref: "gitlab:acme/team/apps@release/1",
    url: "/api/v4/projects/acme%2Fteam%2Fapps/repository/archive.tar.gz?sha=release%2F1",
    credential: { "private-token": TOKEN },
    variable: "HOTSHELF_GITLAB_URL",
  },
  {
    ref: "bitbucket:acme/apps",
    url: "/acme/apps/get/HEAD.tar.gz",
    credential: { authorization: `Basic ${btoa(`user:${TOKEN}`)}` },
    variable: "HOTSHELF_BITBUCKET_URL",
  },
])("$ref", ({ ref, url, anonymousUrl = url, credential, variable }) => {
  const [header] = Object.keys(credential);

  test("is downloaded with the token, unpacked, and removed on close", async () => {
    const server = await serve(sending(ARCHIVE));
    const source = await server.open(`${ref}#./apps/a`);
    expect(server.requests).toMatchObject([{ url, headers: credential }]);
    expect(source.ref).toBe(`${ref}#apps/a`);
    expect(readFileSync(join(source.dir, "index.ts"), "utf8")).toBe("one");
    await source.close();
    expect(readdirSync(downloads)).toEqual([]);
  });

  test("is downloaded anonymously without access to tokens", async () => {
    const server = await serve(answering(404));
    await expect(server.open(ref, false)).rejects.toMatchObject(
      refusal("source_error", "sources.ownersMayUseTokens"),
    );
    expect(server.requests).toMatchObject([{ url: anonymousUrl }]);
    expect(server.requests[0].headers).not.toHaveProperty(header);
  });

  test("keeps its token across a redirect on its own origin, and never shows it to another", async () => {
    const storage = await serve(sending(ARCHIVE));
    const server = await serve((response, request) =>
      response.writeHead(302, { location: request.url === "/renamed" ? storage.url : "/renamed" }).end(),
    );
    await server.open(ref);
    expect(server.requests).toMatchObject([{ headers: credential }, { headers: credential }]);
    expect(storage.requests[0].headers).not.toHaveProperty(header);
  });

  test("takes its base URL from the environment", () => {
    vi.stubEnv(variable, "https://git.example.com");
    for (const tokens of [true, false]) {
      expect(archiveRequest(parseRef(ref), tokens, {}).url.origin).toBe("https://git.example.com");
    }
  });

  test.each([
    [401, {}, "access was refused", false],
    [403, {}, "access was refused", false],
    [404, {}, "not found", false],
    [403, { "x-ratelimit-remaining": "0" }, "rate limit", true],
    [429, { "retry-after": "30" }, "in 30 s", true],
    [503, {}, "HTTP 503", true],
    [302, { location: `/again?token=${TOKEN}` }, "more than 5 times", false],
    [302, { location: "data:,x" }, "invalid or insecure", false],
  ])("HTTP %i %j is explained", async (status, headers, message, retryable) => {
    expect(await failureOf(answering(status, headers), {}, ref)).toMatchObject({
      ...refusal("source_error", message),
      retryable,
    });
  });
});

test.each([
  ["as it is", ARCHIVE],
  ["compressed again", gzipSync(ARCHIVE)],
])("an archive that is served with Content-Encoding: gzip, %s, is unpacked", async (_, body) => {
  const server = await serve((response) => response.writeHead(200, { "content-encoding": "gzip" }).end(body));
  const { dir } = await server.open("github:acme/apps#apps/a");
  expect(readFileSync(join(dir, "index.ts"), "utf8")).toBe("one");
});

test("GitHub's secondary rate limit, which only the body tells of, may be retried", async () => {
  const body = JSON.stringify({ message: `You have exceeded a secondary rate limit. ${TOKEN}` });
  const error = await failureOf((response) =>
    response.writeHead(403, { "x-ratelimit-remaining": "4000" }).end(body),
  );
  expect(error).toMatchObject({ ...refusal("source_error", "rate limit"), retryable: true });
});

test("a refusal is explained without waiting for the end of a long body", async () => {
  const error = await failureOf((response) => response.writeHead(403).write("x".repeat(5000)));
  expect(error).toMatchObject({ ...refusal("source_error", "access was refused"), retryable: false });
});

test("a moving ref is downloaded again each time", async () => {
  let commit = 0;
  const server = await serve((response) =>
    response.end(archiveOf({ path: "top/commit", text: `${++commit}` })),
  );
  for (const expected of ["1", "2"]) {
    expect(readFileSync(join((await server.open("github:acme/apps@main")).dir, "commit"), "utf8")).toBe(
      expected,
    );
  }
});

test("links and devices are skipped; empty and large files are kept whole", async () => {
  const outside = folderWith({});
  const large = "0123456789".repeat(50_000);
  const archive = archiveOf(
    { path: "top/link", type: "SymbolicLink", linkpath: outside },
    { path: "top/link/empty" },
    { path: "top/hard", type: "Link", linkpath: "top/link/empty" },
    { path: "top/pipe", type: "FIFO" },
    { path: "top/large", text: large },
  );
  const { root } = await (await serve(sending(archive))).open("github:acme/apps");
  expect(readdirSync(root, { recursive: true }).sort()).toEqual(["large", "link", "link/empty"]);
  expect(readFileSync(join(root, "large"), "utf8")).toBe(large);
  expect(readdirSync(outside)).toEqual([]);
});

test.each([
  ["a web page", "<html>Sign in</html>", "source_error", "not a gzipped tar"],
  ["an empty body", "", "source_error", "unexpected end"],
  ["gzipped text", gzipSync("x".repeat(2000)), "source_error", "not a gzipped tar"],
  ["two layers of gzip", gzipSync(ARCHIVE), "source_error", "compressed twice"],
  ["a truncated gzip", ARCHIVE.subarray(0, -4), "source_error", "unexpected end"],
  [
    "a tar cut between files",
    gzipSync(tarEntry({ path: "top/a", text: "a" })),
    "source_error",
    "ends too early",
  ],
  ["a path that climbs", archiveOf({ path: "top/../../a" }), "source_error", "leaves the source"],
  [
    "a file used as a folder",
    archiveOf({ path: "top/a" }, { path: "top/a/b" }),
    "source_error",
    "cannot be unpacked",
  ],
  ["a huge file", archiveOf({ path: "top/a", size: 2 ** 29 + 1 }), "too_large", "512 MiB"],
])("%s is refused", async (_, body, code, message) => {
  expect(await failureOf(sending(body))).toMatchObject(refusal(code, message));
});

test("an archive of too many files is refused, and its connection closed", async () => {
  const link = tarEntry({ path: "top/a", type: "SymbolicLink", linkpath: "b" });
  const archive = gzipSync(Buffer.concat(Array(100_001).fill(link)), { level: 1 });
  let closed;
  const error = await failureOf((response) => {
    closed = once(response, "close");
    response.write(archive);
  });
  expect(error).toMatchObject(refusal("too_large", "100000 files"));
  await closed;
});

test("a cut or stalled transfer may be retried", async () => {
  const start = ARCHIVE.subarray(0, 40);
  expect(await failureOf((response) => response.write(start, () => response.destroy()))).toMatchObject({
    ...refusal("source_error", "transfer failed"),
    retryable: true,
  });
  for (const stall of [() => {}, (response) => response.write(start)]) {
    expect(await failureOf(stall, { timeoutMs: 100 })).toMatchObject({
      ...refusal("source_error", "100 ms"),
      retryable: true,
    });
  }
});

test("a missing sub-path leaves no download behind", async () => {
  expect(await failureOf(sending(ARCHIVE), {}, "github:acme/apps#absent")).toMatchObject(
    refusal("source_error", "no folder"),
  );
});

test("a malformed token or base URL is refused without being shown", async () => {
  const server = await serve(sending(ARCHIVE));
  vi.stubEnv("W6W_GITHUB_TOKEN", `${TOKEN}\nmore`);
  const errors = await Promise.all([
    server.open("github:acme/apps").catch((error) => error),
    server
      .open("gitlab:acme/apps", true, { gitlabUrl: server.url.replace("//", `//me:${TOKEN}@`) })
      .catch((error) => error),
  ]);
  expect(errors).toMatchObject([
    refusal("source_error", "W6W_GITHUB_TOKEN"),
    refusal("invalid_query", "base URL"),
  ]);
  expect(inspect(errors)).not.toContain(TOKEN);
  expect(server.requests).toEqual([]);
});
