import type { Connection } from "./connection.ts";
import { damaged } from "./errors.ts";
import type { Link } from "./link.ts";
import type { Position } from "./scripts.ts";

/** One change: the position that it led to, and the values that its script gave to `log_change`, in order. */
export interface LogRecord extends Position {
  values: Buffer[];
}

/** The caller's history is no longer Redis's: it was trimmed, flushed or forked. */
export class Diverged extends Error {}

const RECORDS_AT_ONCE = 200;

type StreamEntry = [id: Buffer, fields: Buffer[]];

/** Reads a registry's change log: a trimmed stream of consecutive revisions, each naming the commit before it. */
export class ChangeLog {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /**
   * Hands `apply` the records after `from`, in batches and without gaps, and gives the position reached:
   * `to`, or else at least the head as of the call. Throws `Diverged` if either is not in the log's history.
   */
  async replay(
    from: Position,
    apply: (records: LogRecord[]) => void | Promise<void>,
    to?: Position,
  ): Promise<Position> {
    let position = from;
    let goal = to?.revision;
    while (goal === undefined || position.revision < goal) {
      const count = to ? Math.min(to.revision - position.revision, RECORDS_AT_ONCE) : RECORDS_AT_ONCE;
      const args = [String(position.revision), position.commit, String(count)];
      const { status, head, values } = await this.#connection.read<[StreamEntry[]]>("sync", [], args);
      goal ??= head.revision;
      if (status === "diverged") throw new Diverged();
      if (values[0].length === 0) {
        if (position.revision < goal) throw new Diverged();
        break;
      }
      const records = parseChain(position, values[0]);
      await apply(records);
      position = positionOf(records.at(-1) as LogRecord);
    }
    if (to && position.commit !== to.commit) throw new Diverged();
    return position;
  }

  /** Resolves when there may be a record after `revision`, or after `waitMs`. Proves nothing either way. */
  async waitForChange(blocking: Link, revision: number, waitMs: number): Promise<void> {
    const log = this.#connection.logKeys[1];
    await blocking.call(
      (client) => client.xreadBuffer("COUNT", 1, "BLOCK", waitMs, "STREAMS", log, `${revision}-1`),
      2 * waitMs + Math.min(this.#connection.timeoutMs, 5000),
    );
  }
}

/** A position that does not keep its record's bytes alive. */
export function positionOf({ revision, commit }: Position): Position {
  return { revision, commit };
}

function parseChain(from: Position, entries: StreamEntry[]): LogRecord[] {
  let last = from;
  return entries.map(([id, fields]) => {
    const [previous, commit, ...values] = fields.filter((_, index) => index % 2 === 1);
    if (!previous || !commit) throw damaged(`the log record ${id} is incomplete`);
    const record = { revision: Number.parseInt(id.toString(), 10), commit: commit.toString(), values };
    if (record.revision !== last.revision + 1 || previous.toString() !== last.commit) throw new Diverged();
    last = record;
    return record;
  });
}
