import type { Redis } from "ioredis";
import type { Reply } from "./scripts.ts";
import type { Sentinels } from "./sentinels.ts";

const PROOF_LASTS_MS = 500;

type CountReplicas = (client: Redis) => Promise<Reply<[live: number | null]>>;

/**
 * A primary that Sentinel has replaced goes on answering. It has lost the Redis replica that took its place,
 * so while all of them acknowledge it is believed, and otherwise only if most sentinels name it.
 */
export class PrimaryProof {
  readonly #sentinels: Sentinels;
  readonly #countReplicas: CountReplicas;
  readonly #proofs = new WeakMap<Redis, { sentAt: number; checking: Promise<void> }>();
  /** Stands in for the count where none is stored: before the first write, and in format 1. */
  #mostLive = 0;

  constructor(sentinels: Sentinels, countReplicas: CountReplicas) {
    this.#sentinels = sentinels;
    this.#countReplicas = countReplicas;
  }

  /** Its failure is one that makes a link dial again. */
  require(client: Redis): Promise<void> {
    const sentAt = performance.now();
    const last = this.#proofs.get(client);
    if (last && sentAt - last.sentAt < PROOF_LASTS_MS) return last.checking;
    const checking = this.#check(client);
    this.#proofs.set(client, { sentAt, checking });
    checking.catch(() => this.#proofs.delete(client));
    return checking;
  }

  async #check(client: Redis): Promise<void> {
    const { tip, values } = await this.#countReplicas(client);
    const [live] = values;
    this.#mostLive = Math.max(this.#mostLive, live ?? 0);
    if (live !== null && live >= (tip.replicas || this.#mostLive)) return;
    if (await this.#sentinels.name(client)) return;
    throw new Error("it has lost Redis replicas, and most sentinels do not name it as the primary");
  }
}
