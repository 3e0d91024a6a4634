import { LRUCache } from "lru-cache";

const EPOCHS_PER_FILL = 16;

/**
 * A size-bounded LRU for values that their users also hold directly. A holder need only `get` its value
 * once an epoch to keep it recent, so a hit costs one comparison, and recency is approximate.
 */
export class EpochCache<Value extends object> {
  /** Moves on each time a sixteenth of the bound has been added. */
  epoch = 0;
  readonly #values: LRUCache<string, Value>;
  #bytesThisEpoch = 0;

  /** `onDrop` must make holders let go of the value. */
  constructor(maxBytes: number, onDrop: (value: Value, key: string) => void) {
    this.#values = new LRUCache({ maxSize: maxBytes, dispose: onDrop });
  }

  get bytes(): number {
    return this.#values.calculatedSize;
  }

  get(key: string): Value | undefined {
    return this.#values.get(key);
  }

  /** Gives false for a value larger than the whole bound, which is not kept. */
  set(key: string, value: Value, bytes: number): boolean {
    this.#values.set(key, value, { size: bytes });
    this.#bytesThisEpoch += bytes;
    if (this.#bytesThisEpoch > this.#values.maxSize / EPOCHS_PER_FILL) {
      this.#bytesThisEpoch = 0;
      this.epoch++;
    }
    return this.#values.has(key);
  }

  delete(key: string): void {
    this.#values.delete(key);
  }

  clear(): void {
    this.#values.clear();
  }
}
