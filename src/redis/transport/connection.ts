import type { Redis } from "ioredis";
import { type LogKeys, logKeys } from "../format/keys.ts";
import { EMPTY_TIP } from "../format/log.ts";
import type { StoreSettings } from "../options.ts";
import { type Endpoint, endpointOf } from "./endpoint.ts";
import { Link } from "./link.ts";
import { type Argument, evaluate, parseReply, type Reply, type ScriptName } from "./scripts.ts";

/** One registry's links to Redis, and what the replies on them have told of it. It dials on first use. */
export class Connection {
  readonly keys: LogKeys;
  readonly timeoutMs: number;
  /** For all that is answered at once. */
  readonly mainLink: Link;
  /** As of the last reply. */
  tip = EMPTY_TIP;
  /** Redis's clock minus ours, measured when a reply arrived, so it never puts Redis's clock too late. */
  clockOffsetUs = 0;
  closed = false;
  readonly #endpoint: Endpoint;
  readonly #links: Link[] = [];

  constructor(settings: StoreSettings, registry: "apps" | "entries") {
    this.keys = logKeys(settings.namespace, registry);
    this.timeoutMs = settings.timeoutMs;
    this.#endpoint = endpointOf(settings, this.keys.tip);
    this.mainLink = this.openLink();
  }

  /** For commands that block. It is closed with this connection. */
  openLink(): Link {
    const link = new Link(this.#endpoint);
    this.#links.push(link);
    return link;
  }

  /** Plain commands, for data that never changes under its key. They must be safe to repeat. */
  command<T>(send: (client: Redis) => Promise<T>): Promise<T> {
    return this.mainLink.call(send, this.timeoutMs);
  }

  /** Runs a script that starts with lua/includes/read.lua. */
  read<Values = Buffer[]>(
    script: ScriptName,
    ownKeys: readonly string[],
    args: readonly Argument[],
  ): Promise<Reply<Values>> {
    return this.command((client) => this.run(client, script, ownKeys, args));
  }

  /** Sends a script once, on a client of one of the links. `ownKeys` become KEYS[3…]. */
  async run<Values = Buffer[]>(
    client: Redis,
    script: ScriptName,
    ownKeys: readonly string[],
    args: readonly Argument[],
  ): Promise<Reply<Values>> {
    const reply = parseReply<Values>(
      await evaluate(client, script, [this.keys.tip, this.keys.log, ...ownKeys], args),
    );
    this.tip = reply.tip;
    if (reply.nowUs !== 0) this.clockOffsetUs = reply.nowUs - performance.now() * 1000;
    return reply;
  }

  close(): void {
    this.closed = true;
    for (const link of this.#links) link.close();
  }
}
