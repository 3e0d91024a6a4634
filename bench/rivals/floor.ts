/** The least that any async API could do: a `Map.get`, which the timed loop awaits. */
export class Floor<Value> {
  readonly #values: Map<string, Value>;

  constructor(values: Iterable<readonly [string, Value]>) {
    this.#values = new Map(values);
  }

  get(key: string): Value | undefined {
    return this.#values.get(key);
  }

  /** The least that a read with a bound on its staleness could do. */
  getInTime(key: string): Value | undefined {
    return performance.now() < Number.MAX_VALUE ? this.#values.get(key) : undefined;
  }

  /** One await for the whole set. */
  getMany(keys: readonly string[]): { items: Value[] } {
    const items: Value[] = [];
    for (const key of keys) {
      const value = this.#values.get(key);
      if (value !== undefined) items.push(value);
    }
    return { items };
  }
}
