import { Cluster, type ClusterNode, Redis, type RedisOptions } from "ioredis";
import { remedyFor } from "./failures.ts";
import type { Endpoint } from "./link.ts";

type OwnOptions = RedisOptions & { replyMapping: "legacy" };

/** A registry lies in one slot, so Cluster is needed only to find its owner, and WAIT reaches the right node. */
export function slotOwnerEndpoint(
  template: Cluster,
  slot: number,
  own: OwnOptions,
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

/**
 * Leads to the server of a URL, and to the slot's owner if that server is a node of a Cluster and fails or disowns
 * the slot. The two ways take turns at failing, since a tunnel may reach a node whose announced address is out of reach.
 */
export function serverEndpoint(
  server: RedisOptions,
  slot: number,
  own: OwnOptions,
  lookupMs: number,
): Endpoint {
  const { host, port, ...redisOptions } = server;
  const among = (nodes: ClusterNode[]) =>
    slotOwnerEndpoint(
      new Cluster([{ host, port }, ...nodes], { lazyConnect: true, redisOptions }),
      slot,
      own,
      lookupMs,
    );
  let toOwner: Endpoint | undefined;
  let prefersOwner = false;
  let mayListNodes = true;

  function dialServer(): Redis {
    const client = new Redis({
      ...server,
      ...own,
      // Only to overhear error replies.
      reconnectOnError(error) {
        if (error.message.startsWith("MOVED ")) toOwner ??= among([]);
        if (remedyFor(error) === "reconnect") prefersOwner = true;
        return false;
      },
    });
    // It leaves with the first command, and nothing waits for it. The other nodes must be known before this one dies.
    return client.once("ready", async () => {
      if (!mayListNodes) return;
      try {
        const ranges = await client.cluster("SLOTS");
        const nodes = ranges.flatMap(([, , ...holders]) => holders);
        toOwner = among(nodes.map((node) => ({ host: node[0] || host, port: node[1] })));
      } catch (error) {
        mayListNodes = remedyFor(error) !== "give up";
      }
    });
  }

  return async (signal) => {
    const way = prefersOwner ? toOwner : undefined;
    const changeWay = () => {
      prefersOwner = way === undefined;
    };
    try {
      const client = way ? await way(signal) : dialServer();
      return client.once("end", changeWay).once("ready", () => client.off("end", changeWay));
    } catch (error) {
      changeWay();
      throw error;
    }
  };
}
