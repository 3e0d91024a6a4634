import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { Alarm } from "../../core/alarm.ts";
import { systemClock } from "../../core/clock.ts";
import { closed, unavailable } from "../errors.ts";
import { refusal, remedyFor, safeMessage } from "./failures.ts";

/** Makes a new, not yet connected, client for the server that holds the registry. */
export type Endpoint = (signal: AbortSignal) => Promise<Redis>;

const { now } = systemClock;

const MIN_PAUSE_MS = 5;
const MAX_PAUSE_MS = 200;

function pauseAfter(failures: number): number {
  return Math.min(MIN_PAUSE_MS * 2 ** failures, MAX_PAUSE_MS) * (0.5 + Math.random() / 2);
}

/** A call's own time is up. That says nothing about the connection, which other calls share. */
const OUT_OF_TIME = Symbol("out of time");
const SILENT = "it does not answer";

interface Call {
  sentAt: number;
  deadline: number;
  silenceMs: number;
  lastsWhileBytesArrive: boolean;
  reject(reason: unknown): void;
}

/** One socket, from dialling to its first fault. Nothing sent on it is ever sent again by ioredis. */
class Session {
  /** Set once connected. */
  client: Redis | undefined;
  /** When bytes last arrived, or a long request had left; before that, the time of dialling. */
  #heardAt: number;
  readonly #ready: Promise<Redis>;
  readonly #ending = new AbortController();
  readonly #pending = new Set<Call>();
  readonly #alarm = new Alarm(systemClock, () => this.#judge());
  /** It takes no more calls. */
  ended = false;

  constructor(endpoint: Endpoint, delayMs: number) {
    this.#heardAt = now() + delayMs;
    this.#ready = this.#dial(endpoint, delayMs);
    this.#ready.catch((error) => this.end(error));
  }

  /** Gives up at `deadline`, and takes `silenceMs` without any reply as the end of the connection. */
  send<T>(
    command: (client: Redis) => Promise<T>,
    deadline: number,
    silenceMs: number,
    lastsWhileBytesArrive: boolean,
  ): Promise<T> {
    return new Promise((resolve, reject) => {
      const call = { sentAt: now(), deadline, silenceMs, lastsWhileBytesArrive, reject };
      this.#pending.add(call);
      this.#alarm.ringBy(Math.min(call.sentAt + silenceMs, deadline));
      (this.client ? command(this.client) : this.#ready.then(command)).then(
        (value) => {
          this.#forget(call);
          resolve(value);
        },
        (error) => this.#fail(call, error),
      );
    });
  }

  retire(): void {
    this.ended = true;
    if (this.#pending.size === 0) this.end(undefined);
  }

  end(reason: unknown): void {
    this.ended = true;
    this.#ending.abort();
    this.#alarm.cancel();
    for (const call of this.#pending) this.#fail(call, reason);
  }

  #fail(call: Call, reason: unknown): void {
    this.#forget(call);
    call.reject(reason);
  }

  #forget(call: Call): void {
    if (this.#pending.delete(call) && this.ended) this.retire();
  }

  #judge(): void {
    const time = now();
    for (const call of this.#pending) {
      const silentAt = Math.max(call.sentAt, this.#heardAt) + call.silenceMs;
      const isArriving = call.lastsWhileBytesArrive && this.#heardAt > call.sentAt;
      const deadline = isArriving ? Math.max(call.deadline, silentAt) : call.deadline;
      // No answer is due while the request is still leaving.
      const givesUpAt = this.client?.stream.writableNeedDrain ? deadline : Math.min(silentAt, deadline);
      if (time < givesUpAt) this.#alarm.ringBy(Math.min(givesUpAt, time + call.silenceMs));
      else if (time >= silentAt) this.end(new Error(SILENT));
      else this.#fail(call, OUT_OF_TIME);
    }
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
    const hear = () => {
      this.#heardAt = now();
    };
    client.stream.on("data", hear).on("drain", hear);
    this.client = client;
    return client;
  }
}

/** A socket that is opened on first use and is replaced when it fails, with a deadline on every call. */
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
   * Tries `command` until it succeeds or `timeoutMs` has passed, so it must be safe to repeat. A connection
   * that is silent for half of that time is dropped, which leaves the rest for a new one.
   */
  async call<T>(
    command: (client: Redis) => Promise<T>,
    timeoutMs: number,
    { failFast = false, lastsWhileBytesArrive = false } = {},
  ): Promise<T> {
    const deadline = now() + timeoutMs;
    const silenceMs = Math.ceil(timeoutMs / 2);
    let problem: string | undefined;
    for (let failures = 0; failures === 0 || now() < deadline; failures++) {
      const session = this.#currentSession();
      try {
        const value = await session.send(command, deadline, silenceMs, lastsWhileBytesArrive);
        this.#sessionsSinceSuccess = 0;
        this.lastProblem = undefined;
        return value;
      } catch (error) {
        if (error === OUT_OF_TIME) break;
        const remedy = remedyFor(error);
        if (remedy === "give up") throw refusal(error);
        this.lastProblem = problem = safeMessage(error);
        if (remedy === "reconnect") session.end(error);
        // A system or TLS error: nothing listens there, or not what was expected.
        if (failFast && error instanceof Error && "code" in error) break;
        if (remedy === "wait") await sleep(Math.max(0, Math.min(pauseAfter(failures), deadline - now())));
      }
    }
    throw unavailable(problem ?? this.lastProblem ?? SILENT);
  }

  /** The next call dials anew. Those under way keep their socket until they end. */
  replaceSocket(): void {
    this.#session?.retire();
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
