import type { Row } from "../model/row.ts";
import { type Order, positionOf } from "./order.ts";

const MAX_CHUNK_LENGTH = 256;

/** The index of the first of `rows[low…high)` whose position is not below `position`. */
export function lowerBound(
  rows: readonly Row[],
  byName: boolean,
  position: string,
  low = 0,
  high = rows.length,
): number {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (positionOf(rows[middle] as Row, byName) < position) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Rows in ascending position, in short arrays: a change moves little, and a page reads a run of one array. */
export class SortedRows {
  // Invariant: no chunk is empty.
  readonly chunks: Row[][];
  readonly #byName: boolean;

  /** `rows` must be in ascending position. */
  constructor(byName: boolean, rows: Row[]) {
    this.#byName = byName;
    this.chunks = rows.length > 0 ? [rows] : [];
  }

  add(row: Row): void {
    const position = positionOf(row, this.#byName);
    const last = this.chunks.length - 1;
    const at = Math.min(this.chunkOf(position), last);
    const chunk = this.chunks[at] as Row[];
    chunk.splice(lowerBound(chunk, this.#byName, position), 0, row);
    if (chunk.length > MAX_CHUNK_LENGTH) {
      this.chunks.splice(at, 1, chunk.slice(0, MAX_CHUNK_LENGTH / 2), chunk.slice(MAX_CHUNK_LENGTH / 2));
    }
  }

  delete(row: Row): void {
    const at = this.chunkOf(positionOf(row, this.#byName));
    const chunk = this.chunks[at] as Row[];
    chunk.splice(chunk.indexOf(row), 1);
    if (chunk.length === 0) this.chunks.splice(at, 1);
  }

  /** The first chunk that holds a position not below `position`, or the number of chunks. */
  chunkOf(position: string): number {
    const { chunks } = this;
    let low = 0;
    let high = chunks.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      const chunk = chunks[middle] as Row[];
      if (positionOf(chunk[chunk.length - 1] as Row, this.#byName) < position) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** A place in `SortedRows` that moves in one direction. It is valid until they next change. */
export class Walk {
  /** The chunk that holds the next row; `undefined` at the end. */
  rows: Row[] | undefined;
  index = 0;
  readonly #chunks: Row[][];
  readonly #order: Order;
  #chunkIndex: number;

  /** `after` is a cursor, so it equals no position. */
  constructor(sorted: SortedRows, order: Order, after: string | undefined) {
    const { byName, descending } = order;
    this.#chunks = sorted.chunks;
    this.#order = order;
    if (after === undefined) this.#chunkIndex = descending ? sorted.chunks.length : 0;
    else this.#chunkIndex = sorted.chunkOf(after);
    this.rows = this.#chunks[this.#chunkIndex];

    const index = this.rows && after !== undefined ? lowerBound(this.rows, byName, after) : 0;
    this.moveTo(descending ? index - 1 : index);
  }

  get position(): string {
    return positionOf(this.rows?.[this.index] as Row, this.#order.byName);
  }

  /** Where in this chunk the rows that come before `rival` end. The next row must be one of them. */
  runEnd(rival: string | undefined): number {
    const { byName, descending } = this.#order;
    const rows = this.rows as Row[];
    if (rival === undefined) return descending ? -1 : rows.length;
    return descending
      ? lowerBound(rows, byName, rival, 0, this.index) - 1
      : lowerBound(rows, byName, rival, this.index + 1);
  }

  /** An index just outside the chunk moves on to its neighbour. */
  moveTo(index: number): void {
    if (index < 0) {
      this.rows = this.#chunkIndex > 0 ? this.#chunks[--this.#chunkIndex] : undefined;
      this.index = (this.rows?.length ?? 0) - 1;
    } else if (index === this.rows?.length) {
      this.rows = this.#chunks[++this.#chunkIndex];
      this.index = 0;
    } else {
      this.index = index;
    }
  }
}
