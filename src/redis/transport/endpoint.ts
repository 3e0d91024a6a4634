import { isIP } from "node:net";
import slotOf from "cluster-key-slot";
import { type Cluster, type ClusterNode, Redis, type RedisOptions } from "ioredis";
import { invalidQuery } from "../../core/errors.ts";
import type { StoreSettings } from "../options.ts";
import type { Endpoint } from "./link.ts";
import { Sentinels } from "./sentinels.ts";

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
  if (client === undefined) {
    const address = parseUrl(url ?? "redis://127.0.0.1:6379");
    return { endpoint: async () => new Redis({ ...address, ...own }) };
  }
  if (isCluster(client)) return { endpoint: slotOwnerEndpoint(client, slotOf(key), own, lookupMs) };
  const db = client.condition?.select ?? client.options.db;
  if (!client.options.sentinels) return { endpoint: async () => client.duplicate({ ...own, db }) };
  const sentinels = new Sentinels(client, { ...own, db }, lookupMs);
  return { endpoint: sentinels.endpoint, sentinels };
}

function isCluster(client: Redis | Cluster): client is Cluster {
  return client.isCluster;
}

/** A registry lies in one slot, so Cluster is needed only to find its owner, and WAIT reaches the right node. */
function slotOwnerEndpoint(
  template: Cluster,
  slot: number,
  own: ReturnType<typeof ownOptions>,
  lookupMs: number,
): Endpoint {
  let knownNodes: ClusterNode[] = [];
  let startsFromSeeds = true;
  return async (signal) => {
    const cluster = template.duplicate(startsFromSeeds ? [] : knownNodes, {
      lazyConnect: true,
      clusterRetryStrategy: null,
      enableReadyCheck: false,
      slotsRefreshTimeout: lookupMs,
    });
    // Failed attempts take turns: the host's seed nodes may be dead, and all known ones may have moved.
    startsFromSeeds = !startsFromSeeds;
    const hangUp = () => cluster.disconnect();
    signal.addEventListener("abort", hangUp);
    let cause: unknown;
    cluster.on("error", (error: Error & { lastNodeError?: Error }) => {
      cause ??= error.lastNodeError ?? error;
    });
    try {
      await cluster.connect().catch((error) => Promise.reject(cause ?? error));
      knownNodes = cluster.nodes().map(({ options }) => ({ host: options.host, port: options.port }));
      startsFromSeeds = false;
      const address = cluster.slots[slot]?.[0];
      const owner = cluster.nodes().find(({ options }) => `${options.host}:${options.port}` === address);
      if (!owner) throw new Error(`no node of the cluster serves slot ${slot}`);
      return owner.duplicate(own);
    } finally {
      signal.removeEventListener("abort", hangUp);
      hangUp();
    }
  };
}

/** No message repeats the URL, which may hold a password. */
function parseUrl(
  text: string,
): Pick<RedisOptions, "host" | "port" | "db" | "username" | "password" | "tls"> {
  const form = "redis[s]://[user:password@]host[:port][/database], with user and password percent-encoded";
  try {
    const url = new URL(text);
    if (
      /^rediss?:$/.test(url.protocol) &&
      url.hostname &&
      /^\/?\d*$/.test(url.pathname + url.search + url.hash)
    ) {
      const host = url.hostname.replace(/^\[|\]$/g, "");
      return {
        host,
        port: Number(url.port || 6379),
        db: Number(url.pathname.slice(1)),
        username: decodeURIComponent(url.username) || undefined,
        password: decodeURIComponent(url.password) || undefined,
        tls: url.protocol === "rediss:" ? { servername: isIP(host) ? undefined : host } : undefined,
      };
    }
  } catch {}
  throw invalidQuery(`The Redis URL must have the form ${form}`);
}
