import { Redis } from "ioredis";

/** A client that fails instead of waiting for a server that is away. */
export async function connectRedis(url: string): Promise<Redis> {
  const redis = new Redis(url, { lazyConnect: true, retryStrategy: null });
  let cause: Error | undefined;
  redis.on("error", (error) => {
    cause = error;
  });
  await redis.connect().catch((error) => {
    throw new Error(`Cannot connect to Redis: ${(cause ?? error).message}`);
  });
  return redis;
}

export async function info(redis: Redis, section: string): Promise<Record<string, string>> {
  const lines = (await redis.info(section)).split("\r\n");
  return Object.fromEntries(lines.map((line) => line.split(/:(.*)/, 2)));
}

async function keysMatching(redis: Redis, match: string): Promise<string[]> {
  const keys = new Set<string>();
  for await (const found of redis.scanStream({ match, count: 1000 })) for (const key of found) keys.add(key);
  return [...keys];
}

export function registryKeys(redis: Redis, namespace: string): Promise<string[]> {
  return keysMatching(redis, `hotshelf:{${namespace}}:*`);
}

/** Removes what a run wrote: its registries, and the rivals' keys beside them. */
export async function removeRun(redis: Redis, namespace: string): Promise<void> {
  // It looks again, as the last writes of a killed process may land during the first pass.
  for (;;) {
    const keys = await keysMatching(redis, `hotshelf:{${namespace}-*`);
    if (keys.length === 0) return;
    while (keys.length > 0) await redis.unlink(keys.splice(-1000));
  }
}

/** A prefix for a rival's keys that `removeRun` finds. */
export function rivalPrefix(namespace: string, rival: string): string {
  return `hotshelf:{${namespace}-${rival}}:`;
}
