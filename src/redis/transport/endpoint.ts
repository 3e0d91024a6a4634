import slotOf from "cluster-key-slot";
import { type Cluster, Redis, type RedisOptions } from "ioredis";
import type { StoreSettings } from "../options.ts";
import { serverEndpoint, slotOwnerEndpoint } from "./cluster.ts";
import type { Endpoint } from "./link.ts";
import { Sentinels } from "./sentinels.ts";
import { parseUrl } from "./url.ts";

/** A client lives for one connection and never queues or resends: `Link` decides all of that. */
function ownOptions(timeoutMs: number) {
  return {
    lazyConnect: true,
    retryStrategy: null,
    reconnectOnError: null,
    enableOfflineQueue: false,
    enableReadyCheck: false,
    enableAutoPipelining: false,
    autoResendUnfulfilledCommands: false,
    connectTimeout: timeoutMs,
    disconnectTimeout: 0,
    commandTimeout: undefined,
    socketTimeout: undefined,
    blockingTimeout: undefined,
    maintNotifications: "disabled",
    protocol: 2,
    replyMapping: "legacy",
    stringNumbers: false,
    readOnly: false,
  } satisfies RedisOptions;
}

/** How to reach the server that holds `key`. */
export function routeOf(
  { url, client, timeoutMs }: StoreSettings,
  key: string,
): { endpoint: Endpoint; sentinels?: Sentinels } {
  const own = ownOptions(timeoutMs);
  // Leaves a call time for other nodes, and for its own work.
  const lookupMs = Math.ceil(timeoutMs / 5);
  const throughSentinels = (template: Redis, db: number | undefined) => {
    const sentinels = new Sentinels(template, { ...own, db }, lookupMs);
    return { endpoint: sentinels.endpoint, sentinels };
  };
  if (client === undefined) {
    const given = parseUrl(url ?? "redis://127.0.0.1:6379");
    if (given.sentinels) return throughSentinels(new Redis({ ...given, ...own }), given.db);
    return { endpoint: serverEndpoint(given, slotOf(key), own, lookupMs) };
  }
  if (isCluster(client)) return { endpoint: slotOwnerEndpoint(client, slotOf(key), own, lookupMs) };
  const db = client.condition?.select ?? client.options.db;
  if (client.options.sentinels) return throughSentinels(client, db);
  return { endpoint: async () => client.duplicate({ ...own, db }) };
}

function isCluster(client: Redis | Cluster): client is Cluster {
  return client.isCluster;
}
