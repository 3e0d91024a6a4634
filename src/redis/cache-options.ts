import { RegistryError } from "../core/errors.ts";
import { isRecord } from "../core/json.ts";
import { integerOption } from "../core/options.ts";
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

/** The settings in force; without a cache, nothing may be stale. */
export function cacheSettings(cache: RedisStoreOptions["cache"] = true): Required<CacheOptions> {
  if (typeof cache !== "boolean" && !isRecord(cache)) {
    throw new RegistryError("invalid_query", "cache must be false or an object of settings.");
  }
  const given = typeof cache === "boolean" ? {} : cache;
  return {
    maxStalenessMs: integerOption("cache.maxStalenessMs", given.maxStalenessMs, {
      fallback: cache ? 1000 : 0,
    }),
    maxBytes: integerOption("cache.maxBytes", given.maxBytes, { fallback: 256 * 2 ** 20, min: 1 }),
    staleIfErrorMs: integerOption("cache.staleIfErrorMs", given.staleIfErrorMs, { fallback: 0 }),
  };
}
