import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { messageOf, RegistryError } from "../../core/errors.ts";
import { randomId } from "../../core/random-id.ts";
import { closed, isStorageError, olderFormat, unavailable } from "../errors.ts";
import { decodeLogRecord, type LogRecord, NO_TIP, type StreamEntry, type Tip } from "../format/log.ts";
import type { Connection } from "./connection.ts";
import { remedyFor } from "./failures.ts";
import type { Link } from "./link.ts";
import { ReplicaWait } from "./replica-wait.ts";
import type { Argument, Reply, ScriptName } from "./scripts.ts";
import { checkEvictionPolicy, checkWriteAccess } from "./server-checks.ts";
import { SendWindow } from "./window.ts";

/** Hears of each write before its caller does, so that the caller's next read can see it. */
export interface WriteObserver {
  /** Also for a write that was refused, or changed nothing, which has no `record`. It never rejects. */
  onWritten(tip: Tip, record: LogRecord | undefined): Promise<void>;
  /** The write may have landed. */
  onWriteFailed(): void;
}

/** The server's settings can change, and a failover can bring another's. */
const RECHECK_AFTER_MS = 10_000;
/** Redis gets through this much well within a timeout. It is about a thousand small writes. */
const MAX_BYTES_UNDER_WAY = 2 ** 23;
const BYTES_PER_WRITE = 2 ** 13;
/** What the frame answers in place of running the script. */
const NOT_RUN = ["other_format", "other_registry", "expired", "too_few"];

interface Write {
  readonly script: ScriptName;
  readonly args: readonly Argument[];
  readonly operationId: string;
  readonly endsAt: number;
  deadlineUs: number;
  /** Those that Redis may have run, or may yet. */
  sends: number;
  /** What WAIT said, for a script that cannot count Redis replicas. */
  confirmed?: number;
  logged?: StreamEntry;
}

/** Runs scripts built on lua/includes/write.lua, each at most once however often it has to be sent. */
export class WriteOnce {
  readonly #connection: Connection;
  /** WAIT holds up its socket, so writes have one of their own. */
  readonly #link: Link;
  readonly #ownKeys: readonly string[];
  readonly #replicas: ReplicaWait;
  readonly #observer: WriteObserver | undefined;
  readonly #running = new Map<Write, Promise<unknown>>();
  readonly #window = new SendWindow(MAX_BYTES_UNDER_WAY);
  #checking: Promise<unknown> | undefined;
  #checkedAt: number | undefined;
  #closed = false;

  /** `ownKeys` become KEYS[4…]. */
  constructor(
    connection: Connection,
    ownKeys: string[],
    minReplicas: number | undefined,
    observer?: WriteObserver,
  ) {
    this.#connection = connection;
    this.#link = connection.openLink();
    this.#ownKeys = [connection.keys.results, ...ownKeys];
    this.#replicas = new ReplicaWait(connection, minReplicas);
    this.#observer = observer;
  }

  /** `args` become ARGV[3…]. After a failure the write may have landed, but cannot land later. */
  async run(script: ScriptName, args: readonly Argument[]): Promise<Reply<Buffer[]>> {
    const bytes = args.reduce((sum, { length }) => sum + length, BYTES_PER_WRITE);
    const { reply, logged } = await this.#window.run(bytes, () => this.#runNow(script, args));
    await this.#observer?.onWritten(reply.tip, logged && decodeLogRecord(logged));
    return reply;
  }

  async #runNow(script: ScriptName, args: readonly Argument[]) {
    const endsAt = performance.now() + this.#connection.timeoutMs;
    const write: Write = { script, args, operationId: randomId(), endsAt, deadlineUs: 0, sends: 0 };
    try {
      const settling = this.#settle(write);
      this.#running.set(write, settling);
      return { reply: await settling, logged: write.logged };
    } catch (error) {
      if (write.sends > 0) this.#observer?.onWriteFailed();
      throw error;
    } finally {
      this.#running.delete(write);
    }
  }

  /** Starts no more writes. Resolves once none of those that were sent can land any more. */
  close(): Promise<unknown> {
    this.#closed = true;
    return Promise.allSettled([...this.#running].map(([{ sends }, settling]) => sends > 0 && settling));
  }

  async #settle(write: Write): Promise<Reply<Buffer[]>> {
    const leftMs = () => Math.max(0, write.endsAt - performance.now());
    try {
      if (this.#checkedAt === undefined) await this.#checkServer();
      else if (performance.now() - this.#checkedAt > RECHECK_AFTER_MS) this.#checkServer().catch(() => {});
      return await this.#link.call((client) => this.#sendUntilConfirmed(client, write), leftMs());
    } catch (failure) {
      if (write.sends === 0) throw failure;
      // The failure does not speak for an earlier send, which can land until the deadline.
      await sleep(leftMs() + 1);
      const { message, cause } = isStorageError(failure)
        ? unavailable(`it did not confirm the write (${messageOf(failure.cause ?? failure)})`)
        : (failure as Error);
      throw new RegistryError("unavailable", `${message} The write may have landed, but cannot land later.`, {
        cause,
      });
    }
  }

  /** A plain `Error` makes the link dial again, which may lead to a new primary, and call this once more. */
  async #sendUntilConfirmed(client: Redis, write: Write): Promise<Reply<Buffer[]>> {
    const replicas = this.#replicas;
    while (performance.now() < write.endsAt) {
      const wasDue = replicas.isDueToFall(this.#connection.tip);
      const reply = await this.#send(client, write, wasDue);
      const { status, tip } = reply;
      const [live, logged] = reply.values.splice(0, 2) as unknown as [number | null, StreamEntry | null];
      if (logged) write.logged = logged;
      if (status === "other_format") throw olderFormat();
      // Otherwise Redis's clock was not where we thought, and the reply has corrected that.
      if (status === "expired" && write.sends > 0) break;
      if (status === "too_few" && (wasDue || !replicas.isDueToFall(tip))) {
        const shortage = replicas.describeShortage(live as number, Number(String(reply.values[0])));
        if (write.sends > 0) throw new Error(shortage);
        this.#link.replaceSocket();
        throw unavailable(`${shortage}. Nothing was written`);
      }
      if (NOT_RUN.includes(status)) continue;
      if (tip === NO_TIP) {
        write.sends--;
        if (write.sends === 0) return reply;
        throw new Error("it refused the write, and has no registry in which to remember that");
      }
      const needed = replicas.needed(tip);
      write.confirmed = await replicas.confirm(client, needed, write.endsAt, live === null);
      if (write.confirmed < needed) throw new Error(replicas.describeShortage(write.confirmed, needed));
      if (live !== null || !replicas.isNews(write.confirmed, tip)) return reply;
    }
    throw unavailable("the write reached it after its deadline");
  }

  async #send(client: Redis, write: Write, isDueToFall: boolean): Promise<Reply<Buffer[]>> {
    const connection = this.#connection;
    const { tip, proof, sentinels } = connection;
    if (proof) await proof.require(client);
    // A primary that is cut off is short of Redis replicas for ever, and must not go on with fewer.
    const falls = isDueToFall && (await sentinels?.name(client)) !== false;
    if (this.#closed && write.sends === 0) throw closed();
    if (write.sends === 0) write.deadlineUs = Math.floor(write.endsAt * 1000 + connection.clockOffsetUs);
    write.sends++;
    const terms = [
      write.deadlineUs,
      tip === NO_TIP ? "" : tip.begunAtUs,
      this.#replicas.minReplicas,
      write.confirmed ?? (tip === NO_TIP && connection.hasMetReplica ? 1 : ""),
      falls ? tip.shortSinceUs : "",
    ];
    try {
      const args = [write.operationId, terms.join(" "), ...write.args];
      const reply = await connection.run(client, write.script, this.#ownKeys, args);
      if (NOT_RUN.includes(reply.status)) write.sends--;
      return reply;
    } catch (error) {
      if (remedyFor(error) !== "reconnect") write.sends--;
      throw error;
    }
  }

  /** Writes wait for it until it has passed. From then on it is repeated beside them. */
  #checkServer(): Promise<unknown> {
    const connection = this.#connection;
    this.#checking ??= Promise.all([
      checkEvictionPolicy(connection),
      checkWriteAccess(connection, this.#replicas.minReplicas),
    ])
      .then(
        () => (this.#checkedAt = performance.now()),
        (error) => {
          this.#checkedAt = undefined;
          throw error;
        },
      )
      .finally(() => (this.#checking = undefined));
    return this.#checking;
  }
}
