import { messageOf } from "../../core/errors.ts";
import { ifSound, isStorageError } from "../errors.ts";
import {
  decodeLogRecord,
  decodeTip,
  type LogPoint,
  type LogRecord,
  type StreamEntry,
  streamIdAfter,
} from "../format/log.ts";
import type { Connection } from "../transport/connection.ts";
import { refusal } from "../transport/failures.ts";
import type { Link } from "../transport/link.ts";

/** The caller's history is no longer Redis's: it was trimmed, flushed or forked. */
export class Diverged extends Error {}

const RECORDS_AT_ONCE = 200;

/** Reads a registry's change log: a trimmed stream of consecutive revisions, each with the hash before it. */
export class ChangeLog {
  readonly #connection: Connection;
  readonly #blockingLink: Link;
  #mayPeek = true;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.#blockingLink = connection.openLink();
  }

  /** Why Redis could not be reached, while it cannot. */
  get problem(): string | undefined {
    return this.#connection.mainLink.lastProblem;
  }

  /**
   * Hands `apply` the records after `from`, in batches of whole writes and without gaps, and gives the point reached:
   * `to`, or else at least the tip as of the call. Throws `Diverged` if either is not in the log's history.
   */
  async replay(
    from: LogPoint,
    apply: (records: LogRecord[], reached: LogPoint, left: number) => void,
    to?: LogPoint,
  ): Promise<LogPoint> {
    let point = from;
    let reached = from;
    let goal = to?.revision;
    const held: LogRecord[] = [];
    while (goal === undefined || point.revision < goal) {
      const count = to ? Math.min(to.revision - point.revision, RECORDS_AT_ONCE) : RECORDS_AT_ONCE;
      const args = [String(point.revision), point.hash, String(count)];
      const { status, tip, values } = await this.#connection.read<[StreamEntry[]]>("sync", [], args);
      goal ??= tip.revision;
      if (status === "diverged") throw new Diverged();
      const records = values[0].map(decodeLogRecord);
      if (records.length === 0) {
        if (point.revision < goal) throw new Diverged();
        break;
      }
      for (const { revision, hash, previousHash } of records) {
        if (revision !== point.revision + 1 || previousHash !== point.hash) throw new Diverged();
        point = { revision, hash };
      }
      held.push(...records);
      // A tip is always the end of a write.
      const whole = held.splice(0, held.findLastIndex(({ isContinued }) => !isContinued) + 1);
      const last = whole.at(-1);
      if (last) {
        reached = { revision: last.revision, hash: last.hash };
        apply(whole, reached, goal - reached.revision);
      }
    }
    if (to && point.hash !== to.hash) throw new Diverged();
    return reached;
  }

  /** Every record that the log still holds and that is whole, oldest first. Not promised: that they follow on. */
  async *all(): AsyncGenerator<LogRecord> {
    const { log } = this.#connection.keys;
    for (let start = "-"; ; ) {
      const entries = await this.#connection.command((client) =>
        client.xrangeBuffer(log, start, "+", "COUNT", RECORDS_AT_ONCE),
      );
      if (entries.length === 0) return;
      yield* entries.flatMap((entry) => ifSound(() => decodeLogRecord(entry)) ?? []);
      start = `(${entries.at(-1)?.[0]}`;
    }
  }

  /**
   * The tip in one plain command, at half the cost of a script. Only a primary answers GETEX.
   * `undefined` if Redis refuses it, as it does for a user who may only read, or has no change to show.
   */
  async peekTip(): Promise<LogPoint | undefined> {
    if (!this.#mayPeek) return undefined;
    try {
      const key = this.#connection.keys.tip;
      const tip = decodeTip(
        await this.#connection.askPrimary((client) => client.getex(key).catch(passRefusal)),
      );
      return tip.revision > 0 ? tip : undefined;
    } catch (error) {
      if (!isStorageError(error)) throw error;
      this.#mayPeek = !/NOPERM|unknown command/.test(error.message);
      return undefined;
    }
  }

  /** Resolves when there may be a record after `revision`, or after `waitMs`. Proves nothing either way. */
  async waitForChange(revision: number, waitMs: number): Promise<void> {
    const { keys, timeoutMs } = this.#connection;
    await this.#blockingLink.call(
      (client) =>
        client.xreadBuffer("COUNT", 1, "BLOCK", waitMs, "STREAMS", keys.log, streamIdAfter(revision)),
      2 * waitMs + Math.min(timeoutMs, 5000),
    );
  }
}

/** A primary that lacks Redis replicas refuses GETEX, and still serves reads: that is not worth waiting out. */
function passRefusal(error: unknown): never {
  throw messageOf(error).startsWith("NOREPLICAS") ? refusal(error) : error;
}
