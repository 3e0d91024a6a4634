import { Redis } from "ioredis";
import { expect, it, onTestFinished } from "vitest";
import { APP, OTHER, put } from "../../src/testing/fixtures.ts";
import { replicated } from "../deployments/support.ts";
import { redisUrl } from "../support/index.ts";
import { setUp } from "./command.ts";

async function filledNamespace() {
  const command = setUp();
  const store = await command.openStore();
  for (const id of [APP, OTHER]) await put(store, id);
  await command.json("entries load test/cli/shop");
  const redis = new Redis(redisUrl());
  onTestFinished(() => redis.disconnect());
  return { ...command, store, redis, key: (name) => `hotshelf:{${command.namespace}}:${name}` };
}

it("verify --repair rebuilds at once, and drops only when it is told to", async () => {
  const { run, store, redis, key } = await filledNamespace();
  await redis.hdel(key("apps:bodies"), (await store.locate(OTHER, undefined)).writeId);
  await redis.hset(key("apps:rows"), APP, "garbage");

  const failed = await run(`get ${APP}`);
  expect([failed.code, failed.stderr.match(/verify --repair/g).length]).toEqual([1, 1]);
  const unasked = await run("verify --repair");
  expect(unasked).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/must be dropped:\n.*version.*\n(.*\n)*.*--yes/),
  });
  expect(unasked.stdout).toMatch(
    /^apps: repaired: The row of .*\napps: left: The body of .*\nRepaired 1 problem; 1 left.\n$/,
  );
  expect((await run(`get ${APP}`)).code).toBe(0);

  expect((await run("verify --repair", { terminal: true, input: "n\n" })).code).toBe(1);
  const agreed = await run("verify --repair", { terminal: true, input: "y\n" });
  expect(agreed).toMatchObject({ code: 0, stdout: expect.stringContaining("dropped: The version") });
  expect((await run("verify")).stdout).toBe("Found 0 problems.\n");
  expect((await run("verify --yes")).code).toBe(2);
});

it("a damaged app can be unregistered, also on a terminal", async () => {
  const { run, redis, key } = await filledNamespace();
  await redis.hset(key("apps:rows"), APP, "garbage");
  const removal = await run(`unregister ${APP} --all-versions`, { terminal: true, input: "y\n" });
  expect(removal).toMatchObject({ code: 0, stdout: `Removed 1 version of ${APP}.\n` });
});

it("serve leaves a damaged app out of its pages, and logs it", async () => {
  const { start, store, redis, key } = await filledNamespace();
  await redis.hdel(key("apps:bodies"), (await store.locate(APP, undefined)).writeId);
  const server = start("serve --port 0 --json");
  const { url } = JSON.parse(await server.nextLine());
  expect((await (await fetch(`${url}/apps`)).json()).apps).toMatchObject([{ id: OTHER }]);
  server.child.kill();
  expect((await server.exited).stderr.split("\n").filter((line) => line.includes(APP))).toHaveLength(1);
});

it("serve logs a vanished registry and is unhealthy, until verify --repair --yes", async () => {
  const { run, start, redis, key } = await filledNamespace();
  const server = start("serve --port 0 --json");
  const { url } = JSON.parse(await server.nextLine());
  const health = async () => (await fetch(`${url}/healthz`)).status;
  await redis.del(await redis.keys(key("*")));
  await expect.poll(health).toBe(503);
  expect(await run("list")).toMatchObject({ code: 3, stderr: expect.stringContaining("has vanished") });
  expect(await run("verify")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^apps: .*has vanished/),
  });
  expect((await run("verify --repair")).code).toBe(1);
  expect((await run("verify --repair --yes")).code).toBe(0);
  expect(await health()).toBe(200);
  server.child.kill();
  expect((await server.exited).stderr).toMatch(/has vanished[\s\S]*rebuilt/);
});

it("migrate moves format 1 on, once", async () => {
  const { run, json, redis, key } = await filledNamespace();
  const tip = await redis.get(key("apps:head"));
  await redis.set(key("apps:head"), ["1", ...tip.split(" ").slice(1, 4)].join(" "));
  const write = `lifecycle ${APP} --maturity beta`;
  expect(await run(write)).toMatchObject({ code: 1, stderr: expect.stringContaining('"hotshelf migrate"') });
  expect(await json("migrate")).toEqual({ apps: true, entries: false });
  expect((await run("migrate")).stdout).toBe("apps: nothing to migrate.\nentries: nothing to migrate.\n");
  expect((await run(write)).code).toBe(0);
});

it("replicas shows the count, and resets it once the Redis replicas are gone", async () => {
  const { primary, standbys } = await replicated();
  const { run, json } = setUp({ url: primary.url });
  await json("entries load test/cli/shop");
  expect(await json("replicas")).toMatchObject({ entries: 1 });
  expect(await json("replicas 0")).toEqual({ apps: 1, entries: 1 });
  await standbys[0].kill();
  expect(await run("entries rollback 0")).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("hotshelf replicas 0"),
  });
  expect(await json("replicas 0")).toEqual({ apps: 0, entries: 0 });
  expect((await run("entries rollback 0")).code).toBe(0);
});
