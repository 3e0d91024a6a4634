import type { Cluster, Redis } from "ioredis";
import {
  delayMs,
  dependingOn,
  type FieldsOf,
  fields,
  flag,
  optional,
  parse,
  such,
  text,
  unless,
  wholeNumber,
  withMethods,
} from "../core/schema.ts";

export interface CacheOptions {
  /** A read sees every write that resolved more than this long before it began. Default 1,000. */
  maxStalenessMs?: number;
  /** Bound on cached bodies, by encoded size. Default 256 MiB. */
  maxBytes?: number;
  /** While Redis is unavailable, keep serving from the mirror for this much longer. Default 0. */
  staleIfErrorMs?: number;
}

export interface RedisStoreOptions {
  /** `redis://` or `rediss://`, with an optional user, password and database. Default: the local port 6379. */
  url?: string;
  /** The host's own client. The store opens connections like it, and never uses or closes this one. */
  client?: Redis | Cluster;
  /** Registries with different namespaces never meet. Default "hotshelf". */
  namespace?: string;
  /** Every call to Redis ends within this time. Default 5,000. */
  timeoutMs?: number;
  /** Redis replicas that must have a write before it resolves. Default: 1 if there were any at connect, else 0. */
  minReplicas?: number;
  /** `false` keeps nothing in memory and reads Redis each time. */
  cache?: CacheOptions | boolean;
}

/** A store's options, checked, with their defaults. Without a cache, nothing may be stale. */
export interface StoreSettings extends Omit<RedisStoreOptions, "cache">, Required<CacheOptions> {
  namespace: string;
  timeoutMs: number;
  cached: boolean;
}

const CACHE = fields({
  maxStalenessMs: optional(wholeNumber(0), 1000),
  maxBytes: optional(wholeNumber(1), 256 * 2 ** 20),
  staleIfErrorMs: optional(wholeNumber(0), 0),
} satisfies FieldsOf<CacheOptions>);

/** Braces would end the hash tag that keeps a registry in one Cluster slot. */
const NAMESPACE = such(text, "1 to 255 characters, with no braces or control characters", (namespace) =>
  /^[^{}\p{Cc}\p{Cs}]{1,255}$/u.test(namespace),
);

const CLIENT = unless(
  withMethods<Redis | Cluster>("an ioredis Redis or Cluster", "duplicate"),
  ({ options }) =>
    Boolean(options.keyPrefix || (options as Cluster["options"]).redisOptions?.keyPrefix) &&
    "cannot have a keyPrefix. Give the prefix as namespace instead",
);

const OPTIONS = unless(
  fields({
    url: optional(text),
    client: optional(CLIENT),
    namespace: optional(NAMESPACE, "hotshelf"),
    timeoutMs: optional(delayMs, 5000),
    minReplicas: optional(wholeNumber(0)),
    cache: optional(
      dependingOn((given) => (typeof given === "boolean" ? flag : CACHE)),
      true,
    ),
  } satisfies FieldsOf<RedisStoreOptions>),
  ({ url, client }) =>
    url !== undefined && client !== undefined && "must have either url or client, not both",
);

export function parseStoreOptions(options: RedisStoreOptions): StoreSettings {
  const { cache, ...settings } = parse(OPTIONS, options, "The argument of connect");
  const limits =
    typeof cache === "boolean" ? parse(CACHE, cache ? {} : { maxStalenessMs: 0 }, "cache") : cache;
  return { ...settings, ...limits, cached: cache !== false };
}
