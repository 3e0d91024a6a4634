import { randomUUID } from "node:crypto";

export const SHARED_URL_VARIABLE = "HOTSHELF_TEST_REDIS_URL";

/** The server that all test files share. Never flush, stop or reconfigure it: use `startRedis` for that. */
export function redisUrl(): string {
  const url = process.env[SHARED_URL_VARIABLE];
  if (!url) throw new Error("The shared Redis exists only under vitest. Use startRedis() elsewhere.");
  return url;
}

export function uniqueNamespace(): string {
  return `test-${randomUUID()}`;
}
