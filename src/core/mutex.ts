/** Gives turns one at a time, in the order in which they were asked for. */
export class Mutex {
  #lastTurn: Promise<void> | undefined;

  /** Resolves when the turn has come, with the function that ends it. */
  async lock(): Promise<() => void> {
    const previous = this.#lastTurn;
    let unlock!: () => void;
    this.#lastTurn = new Promise((resolve) => {
      unlock = resolve;
    });
    await previous;
    return unlock;
  }

  async run<T>(task: () => Promise<T>): Promise<T> {
    const unlock = await this.lock();
    try {
      return await task();
    } finally {
      unlock();
    }
  }

  /** Makes a function that queues `task`, unless a run of it is queued and has yet to start. */
  coalesce<T>(task: () => Promise<T>): () => Promise<T> {
    let waiting: Promise<T> | undefined;
    return () => {
      waiting ??= this.run(() => {
        waiting = undefined;
        return task();
      });
      return waiting;
    };
  }
}
