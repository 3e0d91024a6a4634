import type { Row } from "../model/row.ts";

const MAX_GRAM_LENGTH = 3;
/** Texts longer than this are candidates for every search, so that one odd app cannot bloat the index. */
const MAX_INDEXED_LENGTH = 1024;
/** A gram in more texts than this, and in over an eighth of all, narrows nothing. It is only counted from then on. */
const MAX_COMMON_POSTING = 8192;

/** The numbers of the texts that hold one gram, ascending. Some may belong to texts that are gone. */
class Posting {
  numbers = new Int32Array(2);
  length = 0;
  gone = 0;

  push(number: number): void {
    if (this.length === this.numbers.length) this.#resize();
    this.numbers[this.length++] = number;
  }

  keepOnly(live: ReadonlyMap<number, unknown>): void {
    this.numbers = this.numbers.subarray(0, this.length).filter((number) => live.has(number));
    this.length = this.numbers.length;
    this.gone = 0;
  }

  /** Those of the ascending `numbers` that are also here. */
  intersect(numbers: ArrayLike<number>, count: number): number[] {
    const own = this.numbers;
    const common: number[] = [];
    let at = 0;
    for (let index = 0; index < count; index++) {
      const wanted = numbers[index] as number;
      // Strides grow and start over, so that a long posting is skipped through, not read.
      for (let stride = 1; at < this.length && (own[at] as number) < wanted; stride *= 2) {
        if (at + stride >= this.length || (own[at + stride] as number) >= wanted) stride = 1;
        at += stride;
      }
      if (at < this.length && own[at] === wanted) common.push(wanted);
    }
    return common;
  }

  #resize(): void {
    const larger = new Int32Array(Math.ceil(this.length * 1.25) + 4);
    larger.set(this.numbers);
    this.numbers = larger;
  }
}

/** Rows that may match a query, in no order, with their number known before they are fetched. */
export interface Shortlist {
  readonly size: number;
  rows(): Row[];
}

/** An index of every run of one to three characters. It may offer rows that do not match, and never misses one. */
export class TextIndex {
  readonly #postings = new Map<number, Posting>();
  readonly #commonGrams = new Map<number, number>();
  readonly #rows = new Map<number, Row>();
  readonly #unindexed = new Set<Row>();
  #lastNumber = 0;

  /** Either may be absent. */
  replace(old: Row | undefined, row: Row | undefined): void {
    if (old?.textNumber && old.searchText === row?.searchText) {
      row.textNumber = old.textNumber;
      this.#rows.set(row.textNumber, row);
      return;
    }
    if (old) this.#delete(old);
    if (row) this.#add(row);
  }

  /** `undefined` if the text has only common grams. */
  search(text: string): Shortlist | undefined {
    const gramLength = Math.min(text.length, MAX_GRAM_LENGTH);
    const postings: Posting[] = [];
    let size = Number.POSITIVE_INFINITY;
    for (let start = 0; start + gramLength <= text.length; start++) {
      const gram = gramAt(text, start, gramLength);
      const posting = this.#postings.get(gram);
      if (posting) {
        postings.push(posting);
        size = Math.min(size, posting.length);
      } else if (!this.#commonGrams.has(gram)) {
        return { size: this.#unindexed.size, rows: () => [...this.#unindexed] };
      }
    }
    return postings.length === 0
      ? undefined
      : { size: size + this.#unindexed.size, rows: () => this.#rowsIn(postings) };
  }

  /** Intersects from the rarest posting on, for as long as that is cheaper than checking rows. */
  #rowsIn(postings: Posting[]): Row[] {
    const rarest = takeRarest(postings);
    let numbers: Int32Array | number[] = rarest.numbers;
    let count = rarest.length;
    while (count > 1 && postings.length > 0) {
      const before = count;
      numbers = takeRarest(postings).intersect(numbers, count);
      count = numbers.length;
      if (count === before) break;
    }
    const rows = this.#unindexed.size > 0 ? [...this.#unindexed] : [];
    for (let index = 0; index < count; index++) {
      const row = this.#rows.get(numbers[index] as number);
      if (row) rows.push(row);
    }
    return rows;
  }

  #add(row: Row): void {
    if (row.searchText.length > MAX_INDEXED_LENGTH) {
      this.#unindexed.add(row);
      return;
    }
    const number = ++this.#lastNumber;
    row.textNumber = number;
    this.#rows.set(number, row);
    for (const gram of gramsOf(row.searchText)) {
      const count = this.#commonGrams.get(gram);
      if (count === undefined) this.#post(gram, number);
      else this.#commonGrams.set(gram, count + 1);
    }
  }

  #post(gram: number, number: number): void {
    let posting = this.#postings.get(gram);
    if (!posting) {
      posting = new Posting();
      this.#postings.set(gram, posting);
    }
    posting.push(number);
    const count = posting.length - posting.gone;
    if (count > MAX_COMMON_POSTING && count > this.#rows.size / 8) {
      this.#postings.delete(gram);
      this.#commonGrams.set(gram, count);
    }
  }

  /** Postings are cleaned once half of one is gone, which keeps a removal cheap on average. */
  #delete(row: Row): void {
    if (this.#unindexed.delete(row)) return;
    this.#rows.delete(row.textNumber);
    for (const gram of gramsOf(row.searchText)) {
      const posting = this.#postings.get(gram);
      if (!posting) {
        const count = (this.#commonGrams.get(gram) as number) - 1;
        if (count === 0) this.#commonGrams.delete(gram);
        else this.#commonGrams.set(gram, count);
      } else if (++posting.gone === posting.length) this.#postings.delete(gram);
      else if (posting.gone > posting.length / 2) posting.keepOnly(this.#rows);
    }
  }
}

function takeRarest(postings: Posting[]): Posting {
  const rarest = postings.reduce((a, b) => (b.length < a.length ? b : a));
  postings[postings.indexOf(rarest)] = postings.at(-1) as Posting;
  postings.pop();
  return rarest;
}

/** A small integer. Grams beyond Latin letters may collide, which only adds candidates. */
function gramAt(text: string, start: number, length: number): number {
  let gram = 0;
  for (let index = start; index < start + length; index++)
    gram = (gram * 1021 + text.charCodeAt(index)) & 0x3fffffff;
  return gram;
}

function gramsOf(text: string): Set<number> {
  const grams = new Set<number>();
  for (let length = 1; length <= MAX_GRAM_LENGTH; length++) {
    for (let start = 0; start + length <= text.length; start++) grams.add(gramAt(text, start, length));
  }
  return grams;
}
