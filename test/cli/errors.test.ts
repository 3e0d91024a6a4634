import { Redis } from "ioredis";
import { expect, it, onTestFinished } from "vitest";
import { APP, put } from "../../src/testing/fixtures.ts";
import { replicated } from "../deployments/support.ts";
import { ask } from "../faults/pair.ts";
import { redisUrl, runNode, startProxy, startRedis } from "../support/index.ts";
import { setUp } from "./command.ts";

it.each([
  ["get no.app", 1, "unknown_app"],
  ["versions no.app", 1, "unknown_app"],
  ["register examples/absent", 1, "source_error"],
  ["list --cursor nonsense", 1, "invalid_cursor"],
  ["gte", 2, "usage"],
  ["unregister no.app", 2, "usage"],
  ["unregister no.app --version 1.0.0 --all-versions", 2, "usage"],
  ["list --limit 201", 2, "usage"],
  ["list --timeout-ms 0", 2, "usage"],
  ["list --tenant=", 2, "usage"],
  ["list --subject ann", 2, "usage"],
  ["--tenant acme list --unscoped", 2, "usage"],
  ["--tenant acme entries versions", 2, "usage"],
  ["entries find kind=x", 2, "usage"],
  ["serve --memory --port 0 --host 0.0.0.0", 2, "usage"],
])("%s exits with %i and one line that says %s", async (line, code, name) => {
  expect(await setUp().run(line)).toEqual({
    code,
    stdout: "",
    stderr: expect.stringMatching(new RegExp(`^hotshelf: .+ \\[${name}\\]\n$`)),
  });
});

it("with --json an error is JSON too", async () => {
  const { stderr } = await setUp().run("get no.app --json");
  expect(JSON.parse(stderr)).toEqual({
    error: { code: "unknown_app", message: expect.stringContaining("no.app") },
  });
});

it("an outage has an exit code of its own", async () => {
  const server = await startRedis();
  const proxy = await startProxy(server.port);
  onTestFinished(() => proxy.close().then(server.stop));
  proxy.refuse();
  expect(await setUp({ url: proxy.url }).run("list")).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("[unavailable]"),
  });
});

it("a password is never printed", async () => {
  const server = await startRedis({ args: ["--requirepass", "right"] });
  onTestFinished(server.stop);
  const url = `redis://:hunter2@127.0.0.1:${server.port}`;
  const { run } = setUp({ url });
  const lines = [
    "list",
    "list --help",
    url,
    `list --redsi=${url}`,
    `list --redis ${url}/x`,
    "redis+sentinel://127.0.0.1/main?sentinelPassword=hunter2",
    "sentinel://127.0.0.1/main?sentinelPassword=hunter2",
    "serve --tokn=hunter2",
  ];
  for (const line of lines) {
    const { stdout, stderr } = await run(line);
    expect(stdout + stderr).not.toBe("");
    expect(stdout + stderr).not.toContain("hunter2");
  }
  expect((await run(`list --redis ${url.replace("hunter2", "right")}`)).code).toBe(0);
});

it("a wrong URL gets the forms of a right one, whole", async () => {
  const { stderr } = await setUp().run("list --redis localhost");
  expect(stderr).toContain("redis[s]://[user:password@]host[:port][/database] or ");
  expect(stderr).toContain("+sentinel://[user:password@]host[:port],host[:port]/name[/database][?");
  expect(stderr).toContain("sentinelPassword=…], with");
});

it("where Redis has a replica and no WAIT, the error names the option that lets it write", async () => {
  const { primary } = await replicated();
  await ask(primary, "ACL", "SETUSER", "default", "-wait");
  const register = "register examples/apps/hello";
  const { run } = setUp({ url: primary.url });
  expect(await run(register)).toMatchObject({ code: 1, stderr: expect.stringContaining("--min-replicas 0") });
  expect((await run(`${register} --min-replicas 0`)).code).toBe(0);
  expect((await setUp({ url: primary.url, env: { HOTSHELF_MIN_REPLICAS: "0" } }).run(register)).code).toBe(0);
});

it("a variable gives a setting, yields to an option wherever that stands, and may not be empty", async () => {
  const { namespace, openStore } = setUp();
  await put(await openStore(), APP);
  const get = (HOTSHELF_NAMESPACE) =>
    runNode(["dist/cli/main.js", "get", APP], { env: { REDIS_URL: redisUrl(), HOTSHELF_NAMESPACE } });
  expect((await get(namespace)).code).toBe(0);
  expect(await get("")).toMatchObject({ code: 2, stderr: expect.stringContaining("HOTSHELF_NAMESPACE") });
  const other = setUp({ env: { HOTSHELF_NAMESPACE: namespace } });
  expect((await other.run(`get ${APP}`)).stderr).toContain("unknown_app");
});

it("verify passes sound data, and names damage in both registries", async () => {
  const { run, json, openStore, namespace } = setUp();
  await put(await openStore(), APP);
  await json("entries load test/cli/shop");
  expect(await run("verify")).toEqual({ code: 0, stdout: "Found 0 problems.\n", stderr: "" });

  const redis = new Redis(redisUrl());
  onTestFinished(() => redis.disconnect());
  const keys = await redis.keys(`*${namespace}*`);
  await redis.del(keys.filter((key) => /:(bodies|records)$/.test(key)));
  const { code, stdout } = await run("verify");
  expect(code).toBe(1);
  expect(stdout).toMatch(/^apps: .+/m);
  expect(stdout).toMatch(/^entries: .+/m);
});
