// The tip and the records of a change log, as lua/includes/tip.lua and write.lua write them.
import { storageError } from "../../core/errors.ts";
import { Damage } from "../errors.ts";

/** A place in a registry's history. Revisions repeat after a restore, but equal hashes mean equal states. */
export interface LogPoint {
  revision: number;
  hash: string;
}

/** The log's newest point. */
export interface Tip extends LogPoint {
  /** The time of the last change. Every later change has a later one, whatever the clock does. */
  changedAtUs: number;
}

export const EMPTY_TIP: Tip = { revision: 0, hash: "", changedAtUs: 0 };

/** One change: the point that it led to, and the values that its script gave to `log_change`, in order. */
export interface LogRecord extends LogPoint {
  previousHash: string;
  values: Buffer[];
}

export type StreamEntry = [id: Buffer, fields: Buffer[]];

/** A registry has no tip until its first write. */
export function decodeTip(text: string | null | undefined): Tip {
  if (text === null || text === undefined) return EMPTY_TIP;
  const [, revision, hash, changedAtUs] = /^1 (\d+) ([\da-f]*) (\d+)$/.exec(text) ?? [];
  if (hash !== undefined) return { revision: Number(revision), hash, changedAtUs: Number(changedAtUs) };
  const format = Number(/^(\d+) /.exec(text)?.[1]);
  if (!(format > 1)) throw new Damage('its key "head" cannot be read');
  throw storageError(
    `This registry is in storage format ${format}, and this hotshelf reads format 1. Upgrade hotshelf`,
  );
}

export function decodeLogRecord([id, fields]: StreamEntry): LogRecord {
  const [previous, hash, ...values] = fields.filter((_, index) => index % 2 === 1);
  if (!previous || !hash) throw new Damage(`the log record ${id} is incomplete`);
  const revision = Number.parseInt(String(id), 10);
  return { revision, hash: String(hash), previousHash: String(previous), values };
}

/** Sorts after the stream entry of `revision`, and before the next. */
export function streamIdAfter(revision: number): string {
  return `${revision}-1`;
}
