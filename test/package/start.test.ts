import { Redis } from "ioredis";
import { expect, it, onTestFinished } from "vitest";
import { runNode, startRedis } from "../support/index.ts";

const TOUR =
  /Notes.*Hello, world!.*may now reach.*Listed: Hello, Weather. Hello 1.0.0\+r2 says: Howdy.*Notes.*Hello, world!/s;
const start = (url) => runNode(["examples/start.mjs"], { env: { REDIS_URL: url } });

it("the tour deploys, plans, upgrades and rolls back in memory", async () => {
  expect(await start(undefined)).toEqual({ code: 0, stderr: "", stdout: expect.stringMatching(TOUR) });
});

it("on Redis a second replica follows, each run is alike, and other keys are left alone", async () => {
  const server = await startRedis();
  const redis = new Redis(server.url);
  onTestFinished(() => redis.quit().then(server.stop));
  await redis.set("someone-else", "kept");
  const first = await start(server.url);
  expect(first).toEqual({ code: 0, stderr: "", stdout: expect.stringMatching(TOUR) });
  expect(first.stdout).toContain("with two replicas");
  expect(await start(server.url)).toEqual(first);
  expect((await redis.keys("*")).filter((key) => !key.includes("hotshelf-example"))).toEqual([
    "someone-else",
  ]);
});

it("a bad REDIS_URL gets one line and a failing exit code", async () => {
  expect(await start("not a url")).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/^\w+: .+\n$/),
  });
});
