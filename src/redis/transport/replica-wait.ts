import type { Redis } from "ioredis";
import { Mutex } from "../../core/mutex.ts";
import type { Tip } from "../format/log.ts";
import type { Connection } from "./connection.ts";
import { remedyFor } from "./failures.ts";

/** Long enough for a failover to end, in which a replaced primary must not go on with fewer. */
const FALL_AFTER_MS = 30_000;
/** Where a script cannot count Redis replicas, a new one is found only by waiting for one more than is known. */
const PROBE_EVERY_MS = 5000;
export const probeMs = (leftMs: number) => Math.ceil(Math.min(leftMs / 4, 250));

/** A write's wait for Redis replicas: for `minReplicas`, or else for the count that lua/includes/write.lua keeps. */
export class ReplicaWait {
  readonly minReplicas: number | undefined;
  readonly #connection: Connection;
  readonly #queues = new WeakMap<Redis, { mutex: Mutex; unsent: Map<number, Promise<number>> }>();
  #probedAt = Number.NEGATIVE_INFINITY;

  constructor(connection: Connection, minReplicas: number | undefined) {
    this.#connection = connection;
    this.minReplicas = minReplicas;
  }

  needed(tip: Tip): number {
    return this.minReplicas ?? tip.replicas;
  }

  /** Whether the registry's count has been out of reach for so long that it may fall. */
  isDueToFall({ shortSinceUs }: Tip): boolean {
    const shortForMs = performance.now() + (this.#connection.clockOffsetUs - shortSinceUs) / 1000;
    return this.minReplicas === undefined && shortSinceUs > 0 && shortForMs >= FALL_AFTER_MS;
  }

  /** Whether a script that cannot count must be told that `confirmed` Redis replicas have answered. */
  isNews(confirmed: number, { replicas, shortSinceUs }: Tip): boolean {
    return this.minReplicas === undefined && (confirmed > replicas || shortSinceUs > 0);
  }

  describeShortage(found: number, needed: number): string {
    const reset = `If they are gone for good, run "hotshelf replicas ${found}", or set minReplicas (for the command, --min-replicas)`;
    const remedy = found > 0 ? `Writes go on within ${FALL_AFTER_MS / 1000} s` : reset;
    const shortage = `only ${found} of the ${needed} Redis replicas that writes wait for can confirm them`;
    return `${shortage}. ${this.minReplicas === undefined ? remedy : "Bring them back, or lower minReplicas"}`;
  }

  /** Gives how many Redis replicas have all that `client` has sent. It stops waiting at `needed`. */
  async confirm(client: Redis, needed: number, endsAt: number, mayProbe: boolean): Promise<number> {
    const leftMs = () => Math.min(endsAt - performance.now(), this.#connection.timeoutMs / 4);
    const confirmed = needed > 0 ? await this.#wait(client, needed, leftMs()) : 0;
    const isDue = this.minReplicas === undefined && performance.now() - this.#probedAt > PROBE_EVERY_MS;
    if (!mayProbe || !isDue || confirmed < needed) return confirmed;

    const probed = await this.#wait(client, confirmed + 1, probeMs(endsAt - performance.now())).catch(
      (error) => {
        if (remedyFor(error) === "give up") return confirmed;
        throw error;
      },
    );
    if (probed <= confirmed) this.#probedAt = performance.now();
    return Math.max(probed, confirmed);
  }

  /** One WAIT covers all that its socket has sent, so the writes that are answered during one share the next. */
  #wait(client: Redis, replicas: number, waitMs: number): Promise<number> {
    const queue = this.#queues.get(client) ?? { mutex: new Mutex(), unsent: new Map() };
    this.#queues.set(client, queue);
    const send = () => {
      queue.unsent.delete(replicas);
      return client.wait(replicas, Math.max(1, Math.floor(waitMs)));
    };
    const waiting = queue.unsent.get(replicas) ?? queue.mutex.run(send);
    queue.unsent.set(replicas, waiting);
    return waiting;
  }
}
