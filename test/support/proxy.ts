import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** Starts a TCP proxy on loopback in front of a loopback port. Faults last until `heal`. */
export async function startProxy(targetPort: number): Promise<FaultProxy> {
  return new FaultProxy(targetPort).listen();
}

/** Picks a request by its bytes, read as Latin-1. */
type RequestMatcher = string | RegExp;

interface Trap {
  request: RequestMatcher;
  spring(link: Link): void;
}

export class FaultProxy {
  port = 0;
  url = "";
  readonly #server = createServer({ noDelay: true }, (client) => this.#accept(client));
  readonly #links = new Set<Link>();
  #targetPort: number;
  #traps: Trap[] = [];
  #faults: Faults = {};

  constructor(targetPort: number) {
    this.#targetPort = targetPort;
  }

  async listen(): Promise<this> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.port = (this.#server.address() as AddressInfo).port;
    this.url = `redis://127.0.0.1:${this.port}`;
    return this;
  }

  /** Drops the open connections. New ones are accepted. */
  cut(): void {
    for (const link of this.#links) link.destroy();
  }

  /** New connections lead to another loopback port, as when a DNS name moves. */
  redirect(targetPort: number): void {
    this.#targetPort = targetPort;
  }

  /** Drops the open connections, and each new one. */
  refuse(): void {
    this.#faults.refusing = true;
    this.cut();
  }

  /** Connections stay open and nothing passes either way. As in TCP, `heal` delivers what waited. */
  silence(): void {
    this.#faults.holdRequests = true;
    this.#faults.holdReplies = true;
  }

  /** Requests wait for `heal`, which delivers them even if their sender has hung up meanwhile. */
  holdRequests(): void {
    this.#faults.holdRequests = true;
    this.#faults.outliveSender = true;
  }

  /** Every request and every reply takes this much longer. */
  delay(delayMs: number): void {
    this.#faults.delayMs = delayMs;
  }

  /** Each connection's replies come at this rate. */
  throttle(bytesPerSecond: number): void {
    this.#faults.bytesPerSecond = bytesPerSecond;
  }

  /** Requests reach the server; replies wait for `heal`. */
  holdReplies(): void {
    this.#faults.holdReplies = true;
  }

  /** Holds replies on the connection of the next matching request. Resolves when one is waiting. */
  holdReply(request: RequestMatcher = ""): Promise<void> {
    return new Promise((resolve) => {
      const spring = (link: Link) => {
        link.held = true;
        link.onNextReply = resolve;
      };
      this.#traps.push({ request, spring });
    });
  }

  /** Lets the next matching request run, then drops its connection instead of replying, and resolves. */
  loseReply(request: RequestMatcher = ""): Promise<void> {
    return new Promise((resolve) => {
      const spring = (link: Link) => {
        link.onNextReply = () => {
          link.destroy();
          resolve();
        };
      };
      this.#traps.push({ request, spring });
    });
  }

  /** Replaces text in each request with text of the same length, as a service that bans a command in scripts. */
  rewrite(from: string, to: string): void {
    this.#faults.rewrite = (chunk) => Buffer.from(chunk.toString("latin1").replaceAll(from, to), "latin1");
  }

  heal(): void {
    this.#faults = {};
    this.#traps = [];
    for (const link of this.#links) {
      link.held = false;
      link.flush();
    }
  }

  async close(): Promise<void> {
    this.refuse();
    await new Promise((resolve) => this.#server.close(resolve));
  }

  #accept(client: Socket): void {
    if (this.#faults.refusing) return void client.destroy();
    const server = connect({ port: this.#targetPort, host: "127.0.0.1", noDelay: true });
    const link = new Link(client, server, () => this.#faults);
    this.#links.add(link);
    server.on("close", () => this.#links.delete(link));
    client.on("data", (chunk: Buffer) => {
      const index = this.#traps.findIndex(({ request }) => {
        const text = chunk.toString("latin1");
        return typeof request === "string" ? text.includes(request) : request.test(text);
      });
      if (index >= 0) this.#traps.splice(index, 1)[0]?.spring(link);
    });
  }
}

interface Faults {
  refusing?: boolean;
  holdRequests?: boolean;
  outliveSender?: boolean;
  holdReplies?: boolean;
  delayMs?: number;
  bytesPerSecond?: number;
  rewrite?(chunk: Buffer): Buffer;
}

/** One client's connection and its twin to the server. Bytes keep their order under every fault. */
class Link {
  held = false;
  onNextReply?: () => void;
  readonly #sockets: Socket[];
  readonly #flushes: (() => void)[];

  constructor(client: Socket, server: Socket, faults: () => Faults) {
    this.#sockets = [client, server];
    for (const socket of this.#sockets) socket.on("error", () => {});
    server.on("close", () => this.destroy());
    client.on("close", () => faults().outliveSender || this.destroy());
    server.on("data", (chunk: Buffer) => {
      // NOSCRIPT only makes the client send the request again: the reply that matters is the next.
      if (chunk.includes("-NOSCRIPT")) return;
      this.onNextReply?.();
      this.onNextReply = undefined;
    });
    client.on("data", (chunk: Buffer) => faults().rewrite?.(chunk).copy(chunk));
    const delayMs = () => faults().delayMs ?? 0;
    let busyUntilMs = 0;
    const replyDelayMs = (bytes: number) => {
      const nowMs = performance.now();
      busyUntilMs = Math.max(busyUntilMs, nowMs) + (1000 * bytes) / (faults().bytesPerSecond ?? Infinity);
      return busyUntilMs - nowMs + delayMs();
    };
    this.#flushes = [
      relay(client, server, delayMs, () => faults().holdRequests),
      relay(server, client, replyDelayMs, () => faults().holdReplies || this.held),
    ];
  }

  flush(): void {
    for (const flush of this.#flushes) flush();
    const [client, server] = this.#sockets;
    if (client?.destroyed) server?.end();
  }

  destroy(): void {
    for (const socket of this.#sockets) socket.destroy();
  }
}

function relay(
  from: Socket,
  to: Socket,
  delayMs: (bytes: number) => number,
  isHeld: () => unknown,
): () => void {
  const queue: { chunk: Buffer; dueAtMs: number }[] = [];
  let timer: NodeJS.Timeout | undefined;
  function flush() {
    clearTimeout(timer);
    for (let next = queue[0]; next && !isHeld() && !to.destroyed; next = queue[0]) {
      const waitMs = next.dueAtMs - performance.now();
      if (waitMs > 0) {
        timer = setTimeout(flush, waitMs).unref();
        return;
      }
      to.write(next.chunk);
      queue.shift();
    }
  }
  from.on("data", (chunk: Buffer) => {
    queue.push({ chunk, dueAtMs: performance.now() + delayMs(chunk.length) });
    flush();
  });
  return flush;
}
