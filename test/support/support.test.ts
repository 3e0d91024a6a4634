import { Redis } from "ioredis";
import { expect, it, onTestFinished } from "vitest";
import { redisUrl, startNode, startProxy, startRedis } from "./index.ts";

function client(url) {
  const redis = new Redis(url, { retryStrategy: () => 10, maxRetriesPerRequest: null });
  onTestFinished(() => redis.disconnect());
  return redis.on("error", () => {});
}

async function proxied() {
  const server = await startRedis();
  const proxy = await startProxy(server.port);
  onTestFinished(() => proxy.close().then(server.stop));
  const redis = client(proxy.url);
  await redis.ping();
  return { proxy, redis, direct: client(server.url) };
}

it("the shared server answers", async () => {
  expect(await client(redisUrl()).ping()).toBe("PONG");
});

it("a killed server restarts on its port with its data", async () => {
  const server = await startRedis({ args: ["--appendonly", "yes", "--appendfsync", "always"] });
  onTestFinished(server.stop);
  const redis = client(server.url);
  await redis.set("key", "kept");
  await server.kill();
  await server.restart();
  expect(await redis.get("key")).toBe("kept");
});

it("a server that cannot start says why", async () => {
  await expect(startRedis({ args: ["--no-such-option", "1"] })).rejects.toThrow(/no-such-option/);
});

it("a server ends when the process that started it is killed", async () => {
  const source = `import("./test/support/index.ts").then(async ({ startRedis }) => {
    console.log((await startRedis({ dir: process.env.DIR })).url);
  })`;
  const owner = await startRedis();
  onTestFinished(owner.stop);
  const parent = startNode(["--import", "tsx", "--eval", source], { env: { DIR: owner.dir } });
  const redis = client(await parent.nextLine());
  await redis.ping();
  parent.child.kill("SIGKILL");
  await expect.poll(() => redis.status).not.toBe("ready");
});

it("a lost reply follows a request that ran", async () => {
  const { proxy, redis } = await proxied();
  const lost = proxy.loseReply("counter");
  expect(await redis.incr("counter")).toBe(2);
  await lost;
});

it("a held reply arrives on heal, with its old value", async () => {
  const { proxy, redis, direct } = await proxied();
  const held = proxy.holdReply("key");
  let arrived = false;
  const reply = redis.get("key").finally(() => {
    arrived = true;
  });
  await held;
  await direct.set("key", "new");
  expect(arrived).toBe(false);
  proxy.heal();
  expect(await reply).toBe(null);
});

it.each(["silence", "refuse"])("no request passes between %s and heal", async (fault) => {
  const { proxy, redis, direct } = await proxied();
  proxy[fault]();
  const reply = redis.set("key", "late");
  await direct.blpop("nothing", 0.05);
  expect(await direct.get("key")).toBe(null);
  proxy.heal();
  expect(await reply).toBe("OK");
});
