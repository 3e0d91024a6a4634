import { checkOptions, integerOption } from "../core/options.ts";
import type { ConnectionOptions } from "./connection.ts";

export interface CacheOptions {
  /** A read sees every write that resolved more than this long before it began. Default 1,000. */
  maxStalenessMs?: number;
  /** Bound on cached bodies, by encoded size. Default 256 MiB. */
  maxBytes?: number;
  /** While Redis is unavailable, keep serving from the mirror for this much longer. Default 0. */
  staleIfErrorMs?: number;
}

export interface RedisStoreOptions extends ConnectionOptions {
  /** `false` keeps nothing in memory and reads Redis each time. */
  cache?: CacheOptions | boolean;
}

const OPTIONS = ["url", "client", "namespace", "cache", "timeoutMs", "minReplicas"];

/** Checks the shape of a store's options, and gives the cache settings in force. Without a cache, nothing may be stale. */
export function cacheSettings(options: RedisStoreOptions): Required<CacheOptions> {
  checkOptions("The argument of connect", options, OPTIONS);
  const { cache = true } = options;
  const given = typeof cache === "boolean" ? {} : cache;
  checkOptions("cache, unless false,", given, ["maxStalenessMs", "maxBytes", "staleIfErrorMs"]);
  return {
    maxStalenessMs: integerOption("cache.maxStalenessMs", given.maxStalenessMs, {
      fallback: cache ? 1000 : 0,
    }),
    maxBytes: integerOption("cache.maxBytes", given.maxBytes, { fallback: 256 * 2 ** 20, min: 1 }),
    staleIfErrorMs: integerOption("cache.staleIfErrorMs", given.staleIfErrorMs, { fallback: 0 }),
  };
}
