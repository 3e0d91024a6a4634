import { spawnSync } from "node:child_process";
import { findRedisServer } from "./redis-binary.ts";
import { startRedis } from "./redis-server.ts";
import { SHARED_URL_VARIABLE } from "./shared-redis.ts";

const IMAGE = "redis:8-alpine";

/** Starts the shared throwaway Redis. It never uses REDIS_URL, which may hold someone's data. */
export default async function setup() {
  const container = !findRedisServer() && dockerRuns() ? await startContainer() : undefined;
  const server = container ?? (await startRedis());
  process.env[SHARED_URL_VARIABLE] = server.url;
  return async () => {
    await server.stop();
  };
}

function dockerRuns(): boolean {
  return spawnSync("docker", ["info"], { stdio: "ignore", timeout: 10_000 }).status === 0;
}

async function startContainer() {
  try {
    const { RedisContainer } = await import("@testcontainers/redis");
    const container = await new RedisContainer(IMAGE).start();
    return { url: container.getConnectionUrl(), stop: () => container.stop() };
  } catch (error) {
    console.error(`Docker could not start ${IMAGE}: ${(error as Error).message}`);
    return undefined;
  }
}
