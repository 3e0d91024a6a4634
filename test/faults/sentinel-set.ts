import { type FaultProxy, type RedisServer, startProxy, startRedis } from "../support/index.ts";
import { until } from "./fleet.ts";
import { ask, QUICK_SYNC, untilReplicated } from "./pair.ts";

const NAME = "registry";
const HOST = "127.0.0.1";

/** A server, and the proxy through which the others reach it. */
interface Node extends RedisServer {
  front: FaultProxy;
}

/** A primary, two Redis replicas and three sentinels, on a network that can be split. */
export class SentinelSet {
  nodes: Node[] = [];
  /** Here `front` is the way of a host that may be cut off with the primary. */
  sentinels: Node[] = [];

  async start(): Promise<this> {
    this.nodes = await Promise.all([1, 2, 3].map(() => startNode({ args: QUICK_SYNC })));
    const [primary, ...standbys] = this.nodes;
    for (const node of this.nodes) await ask(node, "CONFIG", "SET", "replica-announce-port", node.front.port);
    for (const standby of standbys) await ask(standby, "REPLICAOF", HOST, primary.front.port);
    await untilReplicated(primary, 2);
    const config = `sentinel monitor ${NAME} ${HOST} ${primary.front.port} 2
sentinel down-after-milliseconds ${NAME} 1000
sentinel failover-timeout ${NAME} 3000
`;
    this.sentinels = await Promise.all([1, 2, 3].map(() => startNode({ config, args: ["--sentinel"] })));
    await this.#untilSentinelsAgree();
    return this;
  }

  /** The options of an ioredis client. One that is `nearby` reaches each server even when the others cannot. */
  client(nearby = false) {
    const natMap = Object.fromEntries(
      this.nodes.map(({ front, port }) => [`${HOST}:${front.port}`, { host: HOST, port }]),
    );
    const sentinels = this.sentinels.map(({ front, port }) => ({
      host: HOST,
      port: nearby ? front.port : port,
    }));
    return { name: NAME, sentinels, ...(nearby && { natMap }) };
  }

  async primary(sentinel = this.sentinels[2]): Promise<Node> {
    const [, port] = await ask(sentinel, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", NAME);
    return this.nodes.find(({ front }) => front.port === Number(port));
  }

  async orderFailover(): Promise<void> {
    await until("a sentinel takes the order", () =>
      ask(this.sentinels[0], "SENTINEL", "FAILOVER", NAME).catch(() => false),
    );
  }

  /** Gives the new primary, once the third server follows it. */
  async untilReplaced(old: Node): Promise<Node> {
    await until("the primary is replaced", async () => (await this.primary()) !== old);
    const promoted = await this.primary();
    await untilReplicated(promoted);
    return promoted;
  }

  /** The sentinels would take eight seconds longer. */
  async rejoin(old: Node): Promise<void> {
    const primary = await this.primary();
    await ask(old, "REPLICAOF", HOST, primary.front.port);
    await untilReplicated(primary, 2);
    await this.#untilSentinelsAgree();
  }

  async stop(): Promise<void> {
    await Promise.all(
      [...this.nodes, ...this.sentinels].flatMap((node) => [node.front.close(), node.stop()]),
    );
  }

  #untilSentinelsAgree(): Promise<void> {
    return until("the sentinels agree", async () => {
      const views = await Promise.all(this.sentinels.map((each) => ask(each, "INFO", "sentinel")));
      const addresses = views.map((view) => /status=ok,address=(\S+),slaves=2,sentinels=3/.exec(view)?.[1]);
      return addresses.every((address) => address && address === addresses[0]);
    });
  }
}

async function startNode(options): Promise<Node> {
  const server = await startRedis(options);
  return Object.assign(server, { front: await startProxy(server.port) });
}
