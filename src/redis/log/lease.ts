import type { Clock } from "../../core/clock.ts";
import type { StoreSettings } from "../options.ts";

/**
 * How long a mirror may answer by itself. It is counted on a monotonic clock from when a sync was *sent*,
 * and read from that clock on every use: a loop that awaits only cache hits never lets a timer run.
 */
export class Lease {
  readonly #maxStalenessMs: number;
  readonly #staleIfErrorMs: number;
  readonly #clock: Clock;
  #syncSentAt: number;
  #expiresAt = Number.NEGATIVE_INFINITY;
  // Invariant: a sync sent at or before this time cannot renew the lease.
  #suspendedAt = Number.NEGATIVE_INFINITY;
  // Invariant: nor can one sent at or before this time be served in an outage.
  #revokedAt = Number.NEGATIVE_INFINITY;

  constructor(
    { maxStalenessMs, staleIfErrorMs }: Pick<StoreSettings, "maxStalenessMs" | "staleIfErrorMs">,
    clock: Clock,
  ) {
    this.#clock = clock;
    this.#syncSentAt = clock.now();
    this.#maxStalenessMs = maxStalenessMs;
    this.#staleIfErrorMs = staleIfErrorMs;
  }

  holds(): boolean {
    return this.#clock.now() < this.#expiresAt;
  }

  get ageMs(): number {
    return this.#clock.now() - this.#syncSentAt;
  }

  /** Whether the host has chosen stale answers over errors for a lease of this age. */
  get extendable(): boolean {
    return (
      this.#staleIfErrorMs > 0 &&
      this.#syncSentAt > this.#revokedAt &&
      this.ageMs < this.#maxStalenessMs + this.#staleIfErrorMs
    );
  }

  renew(syncSentAt: number): void {
    this.#syncSentAt = syncSentAt;
    if (syncSentAt > this.#suspendedAt) this.#expiresAt = syncSentAt + this.#maxStalenessMs;
  }

  /** Lets the lease run on through an outage, if it is `extendable`. The next renewal ends that. */
  extend(): boolean {
    if (!this.extendable) return false;
    this.#expiresAt = this.#syncSentAt + this.#maxStalenessMs + this.#staleIfErrorMs;
    return true;
  }

  /** The mirror may be behind: reads wait for a new sync, but may do without it in an outage. */
  suspend(): void {
    this.#suspendedAt = this.#clock.now();
    this.#expiresAt = Number.NEGATIVE_INFINITY;
  }

  /** The mirror is known to be behind: only a sync sent from now on makes it usable again. */
  revoke(): void {
    this.suspend();
    this.#revokedAt = this.#suspendedAt;
  }
}
