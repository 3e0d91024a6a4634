import { bisect } from "../../core/compare.ts";

const MAX_CHUNK_LENGTH = 256;
const SMALL_CHUNK_LENGTH = 16;

/** Slots in ascending position, in short arrays: a change moves little, and a page is a run of one array. */
export class SortedSlots {
  // Invariant: no chunk is empty.
  readonly chunks: number[][];
  /** By slot. A slot's position must not change while it is in here. */
  readonly positions: readonly string[];

  constructor(positions: readonly string[], first: number) {
    this.positions = positions;
    this.chunks = [[first]];
  }

  add(slot: number): void {
    const position = this.positions[slot] as string;
    const at = Math.min(this.chunkOf(position), this.chunks.length - 1);
    const chunk = this.chunks[at] as number[];
    const index = this.indexIn(chunk, position);
    // Growing in place reserves 16 more places, which most small buckets never fill.
    if (chunk.length < SMALL_CHUNK_LENGTH) this.chunks[at] = chunk.toSpliced(index, 0, slot);
    else chunk.splice(index, 0, slot);
    if (chunk.length > MAX_CHUNK_LENGTH) {
      this.chunks.splice(at, 1, chunk.slice(0, MAX_CHUNK_LENGTH / 2), chunk.slice(MAX_CHUNK_LENGTH / 2));
    }
  }

  delete(slot: number): void {
    const at = this.chunkOf(this.positions[slot] as string);
    const chunk = this.chunks[at] as number[];
    chunk.splice(chunk.indexOf(slot), 1);
    if (chunk.length === 0) this.chunks.splice(at, 1);
  }

  /** The first chunk that holds a position not below `position`, or the number of chunks. */
  chunkOf(position: string): number {
    const { chunks, positions } = this;
    return bisect(0, chunks.length, (index) => {
      const chunk = chunks[index] as number[];
      return (positions[chunk[chunk.length - 1] as number] as string) < position;
    });
  }

  /** The first index of `chunk[low…high)` whose position is not below `position`. */
  indexIn(chunk: readonly number[], position: string, low = 0, high = chunk.length): number {
    const { positions } = this;
    return bisect(low, high, (index) => (positions[chunk[index] as number] as string) < position);
  }
}

/** A place in `SortedSlots` that moves in one direction. It is valid until they next change. */
export class Walk {
  /** The chunk that holds the next slot; `undefined` at the end. */
  #chunk: number[] | undefined;
  #chunkIndex: number;
  #index = 0;
  readonly #sorted: SortedSlots;
  readonly #descending: boolean;

  /** `after` is a cursor, so it equals no position. */
  constructor(sorted: SortedSlots, descending: boolean, after: string | undefined) {
    this.#sorted = sorted;
    this.#descending = descending;
    if (after === undefined) this.#chunkIndex = descending ? sorted.chunks.length : 0;
    else this.#chunkIndex = sorted.chunkOf(after);
    this.#chunk = sorted.chunks[this.#chunkIndex];
    const index = this.#chunk && after !== undefined ? sorted.indexIn(this.#chunk, after) : 0;
    this.#moveTo(descending ? index - 1 : index);
  }

  get ended(): boolean {
    return this.#chunk === undefined;
  }

  get position(): string {
    return this.#sorted.positions[this.#chunk?.[this.#index] as number] as string;
  }

  /** The next slots that come before `rival`: at least one, and at most `most`. */
  take(most: number, rival: string | undefined): number[] {
    const chunk = this.#chunk as number[];
    const index = this.#index;
    if (this.#descending) {
      const lowest = Math.max(index + 1 - most, 0);
      const start = rival === undefined ? lowest : this.#sorted.indexIn(chunk, rival, lowest, index);
      this.#moveTo(start - 1);
      return chunk.slice(start, index + 1).reverse();
    }
    const furthest = Math.min(index + most, chunk.length);
    const end = rival === undefined ? furthest : this.#sorted.indexIn(chunk, rival, index + 1, furthest);
    this.#moveTo(end);
    return chunk.slice(index, end);
  }

  /** An index just outside the chunk moves on to its neighbour. */
  #moveTo(index: number): void {
    const { chunks } = this.#sorted;
    if (index < 0) {
      this.#chunk = this.#chunkIndex > 0 ? chunks[--this.#chunkIndex] : undefined;
      this.#index = (this.#chunk?.length ?? 0) - 1;
    } else if (index === this.#chunk?.length) {
      this.#chunk = chunks[++this.#chunkIndex];
      this.#index = 0;
    } else {
      this.#index = index;
    }
  }
}
