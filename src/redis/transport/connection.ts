import type { Redis } from "ioredis";
import { quote } from "../../core/errors.ts";
import type { Alerts } from "../alerts.ts";
import { VANISHED, Vanished } from "../errors.ts";
import { type LogKeys, logKeys } from "../format/keys.ts";
import { LOSS_MARKER, MARKED_TIP, NO_TIP, type Tip } from "../format/log.ts";
import type { StoreSettings } from "../options.ts";
import { routeOf } from "./endpoint.ts";
import { type Endpoint, Link } from "./link.ts";
import { PrimaryProof } from "./primary-proof.ts";
import { type Argument, evaluate, parseReply, type Reply, type ScriptName } from "./scripts.ts";
import type { Sentinels } from "./sentinels.ts";

/** One registry's links to Redis, and what the replies on them have told of it. It dials on first use. */
export class Connection {
  readonly keys: LogKeys;
  readonly timeoutMs: number;
  readonly alerts: Alerts;
  /** For all that is answered at once. */
  readonly mainLink: Link;
  readonly sentinels: Sentinels | undefined;
  /** Under Sentinel, where a primary can be replaced without knowing it. */
  readonly proof: PrimaryProof | undefined;
  /** As of the last reply that showed the registry. */
  tip = NO_TIP;
  /** Redis's clock minus ours, measured when a reply arrived, so it never puts Redis's clock too late. */
  clockOffsetUs = 0;
  /** Whether a Redis replica was there at connect. It stands in for the count until there is a registry. */
  hasMetReplica = false;
  closed = false;
  readonly #name: string;
  readonly #endpoint: Endpoint;
  readonly #links: Link[] = [];

  constructor(settings: StoreSettings, registry: "apps" | "entries") {
    this.keys = logKeys(settings.namespace, registry);
    this.timeoutMs = settings.timeoutMs;
    this.alerts = settings.alerts;
    this.#name = `The registry of ${registry} in the namespace ${quote(settings.namespace)}`;
    const { endpoint, sentinels } = routeOf(settings, this.keys.tip);
    this.#endpoint = endpoint;
    this.sentinels = sentinels;
    this.proof =
      sentinels && new PrimaryProof(sentinels, (client) => this.run(client, "count-replicas", [], []));
    this.mainLink = this.openLink();
  }

  /** For commands that would hold up the main link. It is closed with this connection. */
  openLink(): Link {
    const link = new Link(this.#endpoint);
    this.#links.push(link);
    return link;
  }

  /** Plain commands, for data that never changes under its key. They must be safe to repeat. */
  command<T>(send: (client: Redis) => Promise<T>): Promise<T> {
    return this.mainLink.call(send, this.timeoutMs);
  }

  /** For an answer that stands for the present state, which only the primary can give. */
  askPrimary<T>(send: (client: Redis) => Promise<T>): Promise<T> {
    const { proof } = this;
    return this.command(proof ? (client) => proof.require(client).then(() => send(client)) : send);
  }

  /** Runs a script that is safe to repeat. Any other goes through `WriteOnce`. */
  read<Values = Buffer[]>(
    script: ScriptName,
    ownKeys: readonly string[],
    args: readonly Argument[],
  ): Promise<Reply<Values>> {
    return this.askPrimary((client) => this.run(client, script, ownKeys, args));
  }

  /** Sends a script once, on a client of one of the links. `ownKeys` become KEYS[3…]. */
  async run<Values = Buffer[]>(
    client: Redis,
    script: ScriptName,
    ownKeys: readonly string[],
    args: readonly Argument[],
  ): Promise<Reply<Values>> {
    // As of now: a reply on another link may overtake this one.
    const known = this.tip;
    const reply = parseReply<Values>(
      await evaluate(client, script, [this.keys.tip, this.keys.log, ...ownKeys], args),
    );
    const { tip, nowUs } = reply;
    if (nowUs !== 0) this.clockOffsetUs = nowUs - performance.now() * 1000;
    if (isLoss(known, tip)) throw await this.#noteLoss(client, tip);
    if (tip !== NO_TIP) this.tip = tip;
    this.alerts.end(VANISHED);
    return reply;
  }

  close(): void {
    this.closed = true;
    this.sentinels?.close();
    for (const link of this.#links) link.close();
  }

  async #noteLoss(client: Redis, found: Tip): Promise<Vanished> {
    let now: "marked" | "absent" | "replaced" = found === MARKED_TIP ? "marked" : "replaced";
    if (found === NO_TIP) {
      // A user who may only read cannot leave the marker.
      now = await client.set(this.keys.tip, LOSS_MARKER, "NX").then(
        () => "marked",
        () => "absent",
      );
    }
    const error = new Vanished(this.#name, now);
    this.alerts.raise(error, VANISHED);
    return error;
  }
}

/** A registry that a write began after all that was seen of the known one stands where that one was lost. */
function isLoss(known: Tip, found: Tip): boolean {
  return (
    found === MARKED_TIP || (known !== NO_TIP && (found === NO_TIP || found.begunAtUs > known.changedAtUs))
  );
}
