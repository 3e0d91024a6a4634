import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { messageOf, RegistryError } from "../../core/errors.ts";
import { randomId } from "../../core/random-id.ts";
import { isStorageError, unavailable } from "../errors.ts";
import type { Tip } from "../format/log.ts";
import type { Connection } from "./connection.ts";
import { remedyFor } from "./failures.ts";
import type { Link } from "./link.ts";
import type { Argument, Reply, ScriptName } from "./scripts.ts";
import { checkWriteAccess } from "./server-checks.ts";

/** Hears of each write before its caller does, so that the caller's next read can see it. */
export interface WriteObserver {
  onWriting(): void;
  /** Also for a write that was refused, or changed nothing. */
  onWritten(tip: Tip): void;
  /** The write may have landed. */
  onWriteFailed(): void;
}

/** Runs scripts built on lua/includes/write.lua, each at most once however often it has to be sent. */
export class WriteOnce {
  readonly #connection: Connection;
  readonly #link: Link;
  readonly #ownKeys: readonly string[];
  readonly #minReplicas: number;
  readonly #observer: WriteObserver | undefined;
  #mayWrite = false;

  /** `ownKeys` become KEYS[4…]. */
  constructor(connection: Connection, ownKeys: string[], minReplicas: number, observer?: WriteObserver) {
    this.#connection = connection;
    // WAIT holds up its socket, so writes that wait get one of their own.
    this.#link = minReplicas > 0 ? connection.openLink() : connection.mainLink;
    this.#ownKeys = [connection.keys.results, ...ownKeys];
    this.#minReplicas = minReplicas;
    this.#observer = observer;
  }

  /** `args` become ARGV[3…]. After a failure the write may have landed, but cannot land later. */
  async run(script: ScriptName, args: readonly Argument[]): Promise<Reply<Buffer[]>> {
    this.#observer?.onWriting();
    try {
      const reply = await this.#sendUntilAnswered(script, args);
      this.#observer?.onWritten(reply.tip);
      return reply;
    } catch (error) {
      this.#observer?.onWriteFailed();
      throw error;
    }
  }

  async #sendUntilAnswered(script: ScriptName, args: readonly Argument[]): Promise<Reply<Buffer[]>> {
    const connection = this.#connection;
    const endsAt = performance.now() + connection.timeoutMs;
    if (!this.#mayWrite) await checkWriteAccess(connection, this.#minReplicas > 0);
    this.#mayWrite = true;
    const operationId = randomId();
    /** Those that Redis may have run, or may yet. */
    let sends = 0;
    try {
      // An expiry with time left means that Redis's clock was not where we thought; its reply corrects that.
      while (sends <= 1 && performance.now() < endsAt) {
        const deadlineUs = String(Math.floor(endsAt * 1000 + connection.clockOffsetUs));
        sends = 0;
        const reply = await this.#link.call(async (client) => {
          sends++;
          const answer = await connection
            .run(client, script, this.#ownKeys, [operationId, deadlineUs, ...args])
            .catch((error) => {
              if (remedyFor(error) !== "reconnect") sends--;
              throw error;
            });
          if (this.#minReplicas > 0) await this.#awaitReplicas(client, endsAt);
          return answer;
        }, endsAt - performance.now());
        if (reply.status !== "expired") return reply;
      }
      throw unavailable("the write reached it after its deadline");
    } catch (failure) {
      let error = failure;
      if (sends > 0 && isStorageError(failure)) {
        // The refusal does not speak for an earlier send, which can land until the deadline.
        await sleep(Math.max(0, endsAt - performance.now()) + 1);
        error = unavailable(`it did not confirm the write (${messageOf(failure.cause ?? failure)})`);
      }
      if (error instanceof RegistryError && error.retryable) {
        error.message += " The write may have landed, but cannot land later.";
      }
      throw error;
    }
  }

  /** A client lives for one socket, so this speaks for the write that was just sent on it. */
  async #awaitReplicas(client: Redis, endsAt: number): Promise<void> {
    const leftMs = Math.min(endsAt - performance.now(), this.#connection.timeoutMs / 4);
    const confirmed = await client.wait(this.#minReplicas, Math.max(1, Math.floor(leftMs)));
    if (confirmed < this.#minReplicas) {
      throw new Error(
        `${confirmed} of the ${this.#minReplicas} Redis replicas required (minReplicas) confirmed the write`,
      );
    }
  }
}
