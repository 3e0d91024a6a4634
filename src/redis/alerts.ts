import { LRUCache } from "lru-cache";
import { messageOf } from "../core/errors.ts";

const MAX_CAUSES = 1000;

/** Tells the host of the failures that no call may throw, once for each cause while it lasts. */
export class Alerts {
  readonly #onError: (error: Error) => unknown;
  readonly #lasting = new LRUCache<string, true>({ max: MAX_CAUSES });

  constructor(onError: (error: Error) => unknown) {
    this.#onError = onError;
  }

  /** Errors with the same `cause` are one until it has ended. */
  raise(error: Error, cause = error.message): void {
    if (this.#lasting.get(cause)) return;
    this.#lasting.set(cause, true);
    void this.tell(error);
  }

  end(cause: string): void {
    this.#lasting.delete(cause);
  }

  /** For what happens and is over. */
  async tell(error: Error): Promise<void> {
    try {
      await this.#onError(error);
    } catch (failure) {
      process.emitWarning(`onError failed (${messageOf(failure)}) on: ${error.message}`);
    }
  }
}
