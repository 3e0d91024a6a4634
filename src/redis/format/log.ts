// The tip and the records of a change log, as lua/includes/tip.lua and write.lua write them.
import { storageError } from "../../core/errors.ts";
import { Damage } from "../errors.ts";

/** A place in a registry's history. Revisions repeat after a restore, but equal hashes mean equal states. */
export interface LogPoint {
  revision: number;
  hash: string;
}

/** The log's newest point, with what the registry keeps beside it. Format 1 ends at `changedAtUs`. */
export interface Tip extends LogPoint {
  format: number;
  /** The time of the last change. Every later change has a later one, whatever the clock does. */
  changedAtUs: number;
  /** The time of the first change; 0 for a registry that an operator has migrated or repaired. */
  begunAtUs: number;
  /** How many Redis replicas a write waits for. */
  replicas: number;
  /** When a write first found fewer; 0 once one has found them all. */
  shortSinceUs: number;
  /** The time of the last release. */
  releasedAtUs: number;
}

const FORMAT = 2;
/** A registry has no tip until its first change. */
export const NO_TIP: Tip = {
  format: FORMAT,
  revision: 0,
  hash: "",
  changedAtUs: 0,
  begunAtUs: 0,
  replicas: 0,
  shortSinceUs: 0,
  releasedAtUs: 0,
};
/** Stands in place of the tip of a registry that has vanished. */
export const LOSS_MARKER = `${FORMAT} vanished`;
export const MARKED_TIP: Tip = { ...NO_TIP };

/** One change: the point that it led to, and the values that its script gave to `log_change`, in order. */
export interface LogRecord extends LogPoint {
  previousHash: string;
  values: Buffer[];
  /** The next record is of the same write, and no read may see one without the other. */
  isContinued: boolean;
}

export type StreamEntry = [id: Buffer, fields: Buffer[]];

export function decodeTip(text: string | null | undefined): Tip {
  if (text === null || text === undefined) return NO_TIP;
  if (text === LOSS_MARKER) return MARKED_TIP;
  const fields = /^([12]) (\d+) ([\da-f]*) (\d+) (\d+) (\d+) (\d+) (\d+)$/.exec(
    text.startsWith("1 ") ? `${text} 0 0 0 0` : text,
  );
  if (fields) {
    const [, format, revision, hash = "", changedAtUs, begunAtUs, replicas, shortSinceUs, releasedAtUs] =
      fields;
    return {
      format: Number(format),
      revision: Number(revision),
      hash,
      changedAtUs: Number(changedAtUs),
      begunAtUs: Number(begunAtUs),
      replicas: Number(replicas),
      shortSinceUs: Number(shortSinceUs),
      releasedAtUs: Number(releasedAtUs),
    };
  }
  const format = Number(/^(\d+) /.exec(text)?.[1]);
  if (!(format > FORMAT)) throw new Damage('its key "head" cannot be read');
  throw storageError(
    `This registry is in storage format ${format}, and this hotshelf reads formats 1 and ${FORMAT}. Upgrade hotshelf`,
  );
}

export function decodeLogRecord([id, fields]: StreamEntry): LogRecord {
  const [previous, hash, ...values] = fields.filter((_, index) => index % 2 === 1);
  if (!previous || !hash) throw new Damage(`the log record ${id} is incomplete`);
  const revision = Number.parseInt(String(id), 10);
  return {
    revision,
    hash: String(hash),
    previousHash: String(previous),
    values,
    isContinued: String(fields[0]) === "continued",
  };
}

/** Sorts after the stream entry of `revision`, and before the next. */
export function streamIdAfter(revision: number): string {
  return `${revision}-1`;
}
