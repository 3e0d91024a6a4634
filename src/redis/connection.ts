import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { messageOf, RegistryError } from "../core/errors.ts";
import { randomId } from "../core/random-id.ts";
import { type Endpoint, endpointOf } from "./endpoint.ts";
import { refusal, remedyFor, unavailable } from "./errors.ts";
import { Link } from "./link.ts";
import type { StoreSettings } from "./options.ts";
import {
  type Argument,
  evaluate,
  type Position,
  parseHead,
  parseReply,
  type Reply,
  type ScriptName,
} from "./scripts.ts";

const REPLICA_PROBE_MS = 250;

/** One registry's way to Redis: its keys, scripts that read, and writes that run exactly once. */
export class Connection {
  readonly timeoutMs: number;
  /** The first two keys of every script: the head and the change log. */
  readonly logKeys: readonly [head: string, log: string];
  /** The head as of the last reply. */
  head = parseHead(undefined);
  closed = false;
  readonly #prefix: string;
  readonly #endpoint: Endpoint;
  readonly #commands: Link;
  readonly #links: Link[] = [];
  /** WAIT holds up its connection, so writes that wait get one of their own. */
  #writes: Link;
  #minReplicas = 0;
  #mayWrite = false;
  #mayPeek = true;
  /** Redis's clock minus ours, measured when a reply arrived, so it never puts Redis's clock too late. */
  #clockOffsetUs = 0;

  /** `registry` keeps the two registries of a namespace apart. */
  static async open(options: StoreSettings, registry: "apps" | "entries"): Promise<Connection> {
    const connection = new Connection(options, registry);
    try {
      await connection.#inspectServer(options.minReplicas);
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  private constructor(options: StoreSettings, registry: string) {
    this.timeoutMs = options.timeoutMs;
    this.#prefix = `hotshelf:{${options.namespace}}:${registry}:`;
    this.logKeys = [this.key("head"), this.key("log")];
    this.#endpoint = endpointOf(options, this.#prefix);
    this.#commands = this.#writes = this.openLink();
  }

  /** Why Redis could not be reached, while it cannot. */
  get problem(): string | undefined {
    return this.#commands.lastProblem;
  }

  key(name: string): string {
    return this.#prefix + name;
  }

  /** Another connection to the same server, closed with this one. */
  openLink(): Link {
    const link = new Link(this.#endpoint);
    this.#links.push(link);
    return link;
  }

  /** Plain commands, for data that never changes under its key. They must be safe to repeat. */
  command<T>(send: (client: Redis) => Promise<T>): Promise<T> {
    return this.#commands.call(send, this.timeoutMs);
  }

  /**
   * The head in one plain command, at half the cost of a script. Only a primary answers GETEX.
   * `undefined` if Redis refuses it, as it does for a user who may only read.
   */
  async peekHead(): Promise<Position | undefined> {
    if (!this.#mayPeek) return undefined;
    try {
      return parseHead(await this.command((client) => client.getex(this.logKeys[0]).catch(passRefusal)));
    } catch (error) {
      if (!(error instanceof RegistryError && error.code === "storage_error")) throw error;
      this.#mayPeek = !/NOPERM|unknown command/.test(error.message);
      return undefined;
    }
  }

  /** Runs a script that starts with lua/includes/read.lua. `ownKeys` become KEYS[3…]. */
  async read<Values = Buffer[]>(
    script: ScriptName,
    ownKeys: readonly string[],
    args: readonly Argument[],
  ): Promise<Reply<Values>> {
    const keys = ownKeys.length === 0 ? this.logKeys : [...this.logKeys, ...ownKeys];
    return this.#accept(await this.command((client) => evaluate(client, script, keys, args)));
  }

  /**
   * Runs a script built on lua/includes/write.lua, at most once however often it has to be sent.
   * `ownKeys` become KEYS[4…] and `args` ARGV[3…]. After a failure it may have landed, but cannot land later.
   */
  async write(
    script: ScriptName,
    ownKeys: readonly string[],
    args: readonly Argument[],
  ): Promise<Reply<Buffer[]>> {
    const endsAt = performance.now() + this.timeoutMs;
    if (!this.#mayWrite) await this.#checkAccess();
    const keys = [...this.logKeys, this.key("results"), ...ownKeys];
    const operation = randomId();
    /** Those that Redis may have run, or may yet. */
    let sends = 0;
    try {
      // An expiry with time left means that Redis's clock was not where we thought; its reply corrects that.
      while (sends <= 1 && performance.now() < endsAt) {
        const deadlineUs = String(Math.floor(endsAt * 1000 + this.#clockOffsetUs));
        sends = 0;
        const reply = await this.#writes.call(async (client) => {
          sends++;
          let answer: Reply<Buffer[]>;
          try {
            answer = this.#accept(await evaluate(client, script, keys, [operation, deadlineUs, ...args]));
          } catch (error) {
            if (remedyFor(error) !== "reconnect") sends--;
            throw error;
          }
          if (this.#minReplicas > 0) await this.#awaitReplicas(client, endsAt);
          return answer;
        }, endsAt - performance.now());
        if (reply.status !== "expired") return reply;
      }
      throw unavailable("the write reached it after its deadline");
    } catch (failure) {
      let error = failure;
      if (sends > 0 && failure instanceof RegistryError && failure.code === "storage_error") {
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

  close(): void {
    this.closed = true;
    for (const link of this.#links) link.close();
  }

  #accept<Values>(raw: unknown): Reply<Values> {
    const reply = parseReply<Values>(raw);
    this.head = reply.head;
    if (reply.nowUs === 0) return reply;
    this.#clockOffsetUs = reply.nowUs - performance.now() * 1000;
    return reply;
  }

  /** A client lives for one connection, so this speaks for the write that was just sent on it. */
  async #awaitReplicas(client: Redis, endsAt: number): Promise<void> {
    const waitMs = Math.max(1, Math.floor(Math.min(endsAt - performance.now(), this.timeoutMs / 4)));
    const confirmed = await client.wait(this.#minReplicas, waitMs);
    if (confirmed < this.#minReplicas) {
      throw new Error(
        `${confirmed} of the ${this.#minReplicas} Redis replicas required (minReplicas) confirmed the write`,
      );
    }
  }

  async #checkAccess(): Promise<void> {
    const denied = (await this.read("check-access", [], [])).values.map(String);
    if (this.#minReplicas > 0 && (await this.#countReplicas(0)) === undefined) denied.push("WAIT");
    if (denied.length > 0) {
      throw new RegistryError(
        "storage_error",
        `This Redis user may not run ${denied.join(", ")}, which writes need. Nothing was written.`,
      );
    }
    this.#mayWrite = true;
  }

  async #inspectServer(minReplicas: number | undefined): Promise<void> {
    const inspect = (client: Redis) => evaluate(client, "inspect", this.logKeys, ["memory", "replication"]);
    const { values } = this.#accept<Buffer[]>(await this.#commands.call(inspect, this.timeoutMs, true));
    const [memory = "", replication = ""] = values.map(String);
    checkEvictionPolicy(/^maxmemory_policy:(\S+)/m.exec(memory)?.[1]);

    const hasReplicas = replication
      ? /^slave\d+:.*state=online/m.test(replication)
      : Boolean(await this.#countReplicas(1));
    this.#minReplicas = minReplicas ?? (hasReplicas ? 1 : 0);
    if (this.#minReplicas > 0) this.#writes = this.openLink();
  }

  /**
   * Where INFO is denied, WAIT still counts the replicas: those that have caught up, so on a busy primary it
   * must wait for one. `undefined` if WAIT is denied.
   */
  async #countReplicas(awaited: number): Promise<number | undefined> {
    const waitMs = Math.ceil(Math.min(this.timeoutMs / 4, REPLICA_PROBE_MS));
    try {
      return await this.command((client) => client.wait(awaited, waitMs));
    } catch (error) {
      if (error instanceof RegistryError && error.code === "storage_error") return undefined;
      throw error;
    }
  }
}

/** A primary that lacks replicas refuses GETEX, and still serves reads: that is not worth waiting out. */
function passRefusal(error: unknown): never {
  throw messageOf(error).startsWith("NOREPLICAS") ? refusal(error) : error;
}

function checkEvictionPolicy(policy: string | undefined): void {
  if (policy === undefined) {
    process.emitWarning("Redis does not tell its maxmemory-policy. Make sure that it is not allkeys-*.", {
      code: "HOTSHELF_UNKNOWN_EVICTION_POLICY",
    });
  } else if (policy.startsWith("allkeys-")) {
    throw new RegistryError(
      "storage_error",
      `Redis has maxmemory-policy ${policy}, which can evict the registry. Set it to noeviction or volatile-*.`,
    );
  }
}
