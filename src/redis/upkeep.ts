import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "../core/parse.ts";
import { wholeNumber } from "../core/schema.ts";
import { closed } from "./errors.ts";
import { isOfFormat1 } from "./format/keys.ts";
import type { TypedKeys } from "./repair.ts";
import type { Connection } from "./transport/connection.ts";
import { WriteOnce } from "./transport/write-once.ts";

/** For a call that has sent nothing yet. It may wait for Redis, or for a handler that is itself closing the store. */
const MAX_GRACE_MS = 5000;
const REPLICA_COUNT = wholeNumber(0, 1000);

/** What both stores do alike, beside reading and writing their data. */
export class Upkeep {
  readonly #connection: Connection;
  readonly #writes: WriteOnce;
  /** Waits for no Redis replica, since it must work when they are gone. */
  readonly #countWrites: WriteOnce;
  readonly #ownKeys: TypedKeys;
  readonly #calls = new Set<Promise<unknown>>();
  #draining: Promise<unknown> | undefined;

  constructor(connection: Connection, ownKeys: TypedKeys, writes: WriteOnce) {
    this.#ownKeys = ownKeys;
    this.#connection = connection;
    this.#writes = writes;
    this.#countWrites = new WriteOnce(
      connection,
      ownKeys.map(([key]) => key),
      0,
    );
  }

  async migrate(): Promise<boolean> {
    const connection = this.#connection;
    const { format } = (await connection.read("inspect", [], [])).tip;
    if (format !== 1) return false;
    const added = this.#ownKeys.filter(([key]) => !isOfFormat1(key));
    await connection.read(
      "migrate",
      [connection.keys.results, ...added.map(([key]) => key)],
      added.map(([, type]) => type),
    );
    return true;
  }

  async replicas(count?: number): Promise<number> {
    const asking =
      count === undefined
        ? this.#connection.read("count-replicas", [], [])
        : this.#countWrites.run("set-replicas", [
            String(parse(REPLICA_COUNT, count, "The count")),
            ...this.#ownKeys.map(([, type]) => type),
          ]);
    return (await asking).tip.replicas;
  }

  /** For a call that may read before it writes, or write more than once. */
  keepOpenFor<T>(call: () => Promise<T>, reword = (error: Error) => error): Promise<T> {
    if (this.#draining) return Promise.reject(reword(closed()));
    const running = call().finally(() => this.#calls.delete(running));
    this.#calls.add(running);
    return running;
  }

  /** Lets the calls that write finish. Afterwards none of them can land. */
  drain(): Promise<unknown> {
    const graceMs = Math.min(this.#connection.timeoutMs, MAX_GRACE_MS);
    this.#draining ??= Promise.race([
      Promise.allSettled(this.#calls),
      sleep(graceMs, 0, { ref: false }),
    ]).then(() => Promise.all([this.#writes.close(), this.#countWrites.close()]));
    return this.#draining;
  }
}
