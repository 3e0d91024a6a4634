import type { CommitDraft } from "./history/drafts.ts";
import type { EffectiveState } from "./history/effective-state.ts";
import type { LocalState } from "./history/local-state.ts";
import type { EntryStore, Turn } from "./history/store.ts";
import { EntryError } from "./model/errors.ts";

/** A turn lasts this long, and three times what the writer's last attempt took, so each that runs out earns a longer one. */
const MIN_TURN_MS = 500;
const MAX_TURN_MS = 60_000;

/** Gives the draft that it committed, if it did. */
export type HeadAttempt = (head: EffectiveState, turn: Turn | undefined) => Promise<CommitDraft | undefined>;

/** One writer's attempts at the head. */
export class Contest {
  #attemptMs = 0;
  readonly #store: EntryStore;
  readonly #local: LocalState;

  constructor(store: EntryStore, local: LocalState) {
    this.#store = store;
    this.#local = local;
  }

  /** For work that a turn would have to cover. */
  async timing<T>(work: () => Promise<T>): Promise<T> {
    const startedAt = performance.now();
    try {
      return await work();
    } finally {
      this.#attemptMs += performance.now() - startedAt;
    }
  }

  /** Waits for a turn, and makes `attempt` on the very latest head. */
  async inTurn(attempt: HeadAttempt): Promise<CommitDraft | undefined> {
    const turn = await this.#store.takeTurn?.(Math.min(MIN_TURN_MS + 3 * this.#attemptMs, MAX_TURN_MS));
    this.#attemptMs = 0;
    try {
      const landed = await this.timing(async () => attempt(await this.#local.sync(true), turn));
      if (!landed) await turn?.end();
      return landed;
    } catch (error) {
      const ending = turn?.end();
      // The caller must not wait out an outage twice.
      if (!(error instanceof EntryError && error.code === "UNAVAILABLE")) await ending;
      throw error;
    }
  }
}
