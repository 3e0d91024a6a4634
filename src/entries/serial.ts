/** Runs tasks one at a time, in the order given. A task's failure is its caller's alone. */
export class Serial {
  #tail: Promise<unknown> = Promise.resolve();

  run<T>(task: () => Promise<T>): Promise<T> {
    const result = this.#tail.then(task);
    this.#tail = result.catch(() => {});
    return result;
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
