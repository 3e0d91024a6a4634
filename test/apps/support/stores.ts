import { onTestFinished } from "vitest";
import { MemoryDataStore } from "../../../src/index.ts";
import { RedisDataStore } from "../../../src/redis/index.ts";
import { redisUrl, uniqueNamespace } from "../../support/index.ts";

export const MAX_STALENESS_MS = 100;

export const CACHE_MODES = {
  cached: { maxStalenessMs: MAX_STALENESS_MS },
  "tiny cache": { maxStalenessMs: MAX_STALENESS_MS, maxBytes: 1024 },
  uncached: false,
};

/** A store that closes with the test. By default it is empty, cached and on the shared server. */
export async function connect(options = {}) {
  const defaults = { url: redisUrl(), namespace: uniqueNamespace(), cache: CACHE_MODES.cached };
  const store = await RedisDataStore.connect({ ...defaults, ...options });
  onTestFinished(() => store.close());
  return store;
}

/** For `describe.each`: a name, and a function that gives two replicas of one empty store. */
export const STORES = [
  ["memory", async () => Array(2).fill(new MemoryDataStore())],
  ...["cached", "uncached"].map((mode) => [
    `Redis, ${mode}`,
    () => {
      const options = { namespace: uniqueNamespace(), cache: CACHE_MODES[mode] };
      return Promise.all([connect(options), connect(options)]);
    },
  ]),
];
