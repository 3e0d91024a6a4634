import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import type { Endpoint } from "./endpoint.ts";
import { closed, refusal, remedyFor, safeMessage, unavailable } from "./errors.ts";

const MIN_PAUSE_MS = 5;
const MAX_PAUSE_MS = 200;

function pauseAfter(failures: number): number {
  return Math.min(MIN_PAUSE_MS * 2 ** failures, MAX_PAUSE_MS) * (0.5 + Math.random() / 2);
}

/** One connection, from dialling to its first fault. Nothing sent on it is ever sent again by ioredis. */
class Session {
  /** Set once connected. */
  client: Redis | undefined;
  readonly #ready: Promise<Redis>;
  readonly #ending = new AbortController();
  readonly #pending = new Set<(reason: unknown) => void>();

  constructor(endpoint: Endpoint, delayMs: number) {
    this.#ready = this.#dial(endpoint, delayMs);
    this.#ready.catch((error) => this.end(error));
  }

  get ended(): boolean {
    return this.#ending.signal.aborted;
  }

  /** Gives up after `patienceMs`, and takes the silence as the end of the connection. */
  send<T>(command: (client: Redis) => Promise<T>, patienceMs: number): Promise<T> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => this.end(new Error("it does not answer")), patienceMs);
      const release = () => {
        clearTimeout(timer);
        this.#pending.delete(fail);
      };
      const fail = (reason: unknown) => {
        release();
        reject(reason);
      };
      this.#pending.add(fail);
      (this.client ? command(this.client) : this.#ready.then(command)).then((value) => {
        release();
        resolve(value);
      }, fail);
    });
  }

  end(reason: unknown): void {
    this.#ending.abort();
    for (const fail of this.#pending) fail(reason);
  }

  async #dial(endpoint: Endpoint, delayMs: number): Promise<Redis> {
    const { signal } = this.#ending;
    if (delayMs > 0) await sleep(delayMs, undefined, { signal });
    const client = await endpoint(signal);
    signal.throwIfAborted();
    signal.addEventListener("abort", () => client.disconnect());
    client.on("error", (error) => this.end(error));
    client.on("close", () => this.end(new Error("the connection was closed")));
    await client.connect();
    this.client = client;
    return client;
  }
}

/** A connection that is opened on first use, is replaced when it fails, and puts a deadline on every call. */
export class Link {
  /** Why the last attempt failed; cleared by a success. */
  lastProblem: string | undefined;
  readonly #endpoint: Endpoint;
  #closed = false;
  #session: Session | undefined;
  #sessionsSinceSuccess = 0;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  /**
   * Tries `command` until it succeeds or `timeoutMs` has passed, so it must be safe to repeat. The first
   * attempt gets half of the time, which leaves the rest for a new connection if this one is silent.
   */
  async call<T>(command: (client: Redis) => Promise<T>, timeoutMs: number, failFast = false): Promise<T> {
    const deadline = performance.now() + timeoutMs;
    let patienceMs = Math.ceil(timeoutMs / 2);
    for (let failures = 0; patienceMs > 0; failures++) {
      const session = this.#currentSession();
      try {
        const value = await session.send(command, patienceMs);
        this.#sessionsSinceSuccess = 0;
        this.lastProblem = undefined;
        return value;
      } catch (error) {
        const remedy = remedyFor(error);
        if (remedy === "give up") throw refusal(error);
        this.lastProblem = safeMessage(error);
        if (remedy === "reconnect") session.end(error);
        // A system or TLS error: nothing listens there, or not what was expected.
        if (failFast && error instanceof Error && "code" in error) break;
        if (remedy === "wait")
          await sleep(Math.max(0, Math.min(pauseAfter(failures), deadline - performance.now())));
      }
      patienceMs = Math.ceil(deadline - performance.now());
    }
    throw unavailable(this.lastProblem ?? "it does not answer");
  }

  close(): void {
    this.#closed = true;
    this.#session?.end(closed());
  }

  #currentSession(): Session {
    if (this.#closed) throw closed();
    if (!this.#session || this.#session.ended) {
      const failures = this.#sessionsSinceSuccess++;
      this.#session = new Session(this.#endpoint, failures === 0 ? 0 : pauseAfter(failures));
    }
    return this.#session;
  }
}
