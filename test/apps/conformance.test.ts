import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Redis } from "ioredis";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { MemoryDataStore } from "../../src/index.ts";
import { RedisDataStore } from "../../src/redis/index.ts";
import { dataStoreSuite } from "../../src/testing/index.ts";
import { redisUrl, startRedis, uniqueNamespace } from "../support/index.ts";
import { nonByteCollation } from "./support/locale.ts";
import { CACHE_MODES, MAX_STALENESS_MS } from "./support/stores.ts";

function redisSuite(url, cache) {
  let namespace;
  const openReplica = () => RedisDataStore.connect({ url: url(), namespace, cache });
  dataStoreSuite({
    describe,
    it,
    capabilities: "all",
    maxStalenessMs: cache ? MAX_STALENESS_MS : 0,
    createStore() {
      namespace = uniqueNamespace();
      return openReplica();
    },
    openReplica,
    closeStore: (store) => store.close(),
  });
}

describe("memory", () => {
  dataStoreSuite({ describe, it, capabilities: "all", createStore: () => new MemoryDataStore() });
});

describe("Redis, cached", () => redisSuite(redisUrl, CACHE_MODES.cached));

describe("Redis, tiny cache", () => redisSuite(redisUrl, CACHE_MODES["tiny cache"]));

describe("Redis, uncached, under a locale that does not sort by bytes", () => {
  const dir = mkdtempSync(join(tmpdir(), "hotshelf-locale-"));
  let server;
  beforeAll(async () => {
    server = await startRedis({ env: nonByteCollation(dir) });
  });
  afterAll(async () => {
    await server.stop();
    rmSync(dir, { recursive: true });
  });

  it("the server's Lua does compare by that locale", async ({ skip }) => {
    const redis = new Redis(server.url);
    const followsLocale = await redis.eval("return 'a' < 'B'", 0).finally(() => redis.disconnect());
    skip(!followsLocale && process.platform !== "linux", "This system offers no such locale.");
    expect(followsLocale).toBe(1);
  });

  redisSuite(() => server.url, false);
});
