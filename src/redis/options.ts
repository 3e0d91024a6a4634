import type { Cluster, Redis } from "ioredis";
import type { CodedError } from "../core/errors.ts";
import { DEFAULT_BODY_CACHE_BYTES } from "../core/memory.ts";
import { parse } from "../core/parse.ts";
import * as is from "../core/schema.ts";
import { Alerts } from "./alerts.ts";

export interface CacheOptions {
  /** A read sees every write that resolved more than this long before it began. Default 1,000. */
  maxStalenessMs?: number;
  /** Bound on the memory of cached bodies. Default: a share of the heap limit. */
  maxBytes?: number;
  /** While Redis is unavailable, keep serving from the mirror for this much longer. Default 0. */
  staleIfErrorMs?: number;
}

export interface RedisStoreOptions {
  /**
   * `redis[s]://` for a server or any node of a Cluster, or `redis[s]+sentinel://host:port,host:port/name`.
   * Default: the local port 6379.
   */
  url?: string;
  /** The host's own client. The store opens connections like it, and never uses or closes this one. */
  client?: Redis | Cluster;
  /** Registries with different namespaces never meet. Default "hotshelf". */
  namespace?: string;
  /** Every call to Redis ends within this time. Default 5,000. */
  timeoutMs?: number;
  /** Redis replicas that must have a write before it resolves. Default: all that the registry has met. */
  minReplicas?: number;
  /** `false` keeps nothing in memory and reads Redis each time. */
  cache?: CacheOptions | boolean;
  /** Hears of failed syncs, rebuilds, damage and a vanished registry, once while each lasts. Default: a process warning. */
  onError?(error: CodedError<string>): void;
}

/** A store's options, checked, with their defaults. Without a cache, nothing may be stale. */
export interface StoreSettings extends Omit<RedisStoreOptions, "cache" | "onError">, Required<CacheOptions> {
  namespace: string;
  timeoutMs: number;
  cached: boolean;
  alerts: Alerts;
}

const CACHE = is.fields({
  maxStalenessMs: is.optional(is.wholeNumber(0), 1000),
  maxBytes: is.optional(is.wholeNumber(1), DEFAULT_BODY_CACHE_BYTES),
  staleIfErrorMs: is.optional(is.wholeNumber(0), 0),
} satisfies is.FieldsOf<CacheOptions>);

/** Braces would end the hash tag that keeps a registry in one Cluster slot. */
const NAMESPACE = is.such(is.text, "1 to 255 characters, with no braces or control characters", (namespace) =>
  /^[^{}\p{Cc}\p{Cs}]{1,255}$/u.test(namespace),
);

const CLIENT = is.unless(
  is.withMethods<Redis | Cluster>("an ioredis Redis or Cluster", "duplicate", "connect"),
  ({ options }) =>
    Boolean(options.keyPrefix || (options as Cluster["options"]).redisOptions?.keyPrefix) &&
    "cannot have a keyPrefix. Give the prefix as namespace instead",
);

const OPTIONS = is.unless(
  is.fields({
    url: is.optional(is.text),
    client: is.optional(CLIENT),
    namespace: is.optional(NAMESPACE, "hotshelf"),
    timeoutMs: is.optional(is.delayMs, 5000),
    minReplicas: is.optional(is.wholeNumber(0)),
    cache: is.optional(
      is.dependingOn((given) => (typeof given === "object" ? CACHE : is.flag)),
      true,
    ),
    onError: is.optional(
      is.callback<(error: Error) => void>(),
      () => (error: Error) => process.emitWarning(error),
    ),
  } satisfies is.FieldsOf<RedisStoreOptions>),
  ({ url, client }) =>
    url !== undefined && client !== undefined && "must have either url or client, not both",
);

/** `reword` makes the store's own kind of error for `onError`. */
export function parseStoreOptions(
  options: RedisStoreOptions,
  reword = (error: Error) => error,
): StoreSettings {
  const { cache, onError, ...settings } = parse(OPTIONS, options, "The argument of connect");
  const limits =
    typeof cache === "boolean" ? parse(CACHE, cache ? {} : { maxStalenessMs: 0 }, "cache") : cache;
  return {
    ...settings,
    ...limits,
    cached: cache !== false,
    alerts: new Alerts((error) => onError(reword(error))),
  };
}
