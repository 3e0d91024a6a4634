const MAX_GRAM_LENGTH = 3;
/** Texts longer than this are candidates for every search, so that one odd app cannot bloat the index. */
const MAX_INDEXED_LENGTH = 1024;
/** Bounds the postings, at 250 bytes each, however many different characters the names have. */
const GRAM_BITS = 16;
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

/** Slots that may match a query, in no order, with their number known before they are fetched. */
export interface Shortlist {
  readonly size: number;
  slots(): number[];
}

/** An index of every run of one to three characters. It may offer slots that do not match, and never misses one. */
export class TextIndex {
  /** By slot. */
  readonly texts: (string | undefined)[] = [];
  /** By slot. Each new text gets a higher number than any before, which keeps postings ascending. */
  readonly #numbers: number[] = [];
  readonly #slotsByNumber = new Map<number, number>();
  readonly #postings = new Map<number, Posting>();
  readonly #commonGrams = new Map<number, number>();
  readonly #unindexed = new Set<number>();
  #lastNumber = 0;

  /** `undefined` empties the slot. */
  set(slot: number, text: string | undefined): void {
    const old = this.texts[slot];
    if (old === text) return;
    this.texts[slot] = text;
    if (old !== undefined) this.#delete(slot, old);
    if (text !== undefined) this.#add(slot, text);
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
        return { size: this.#unindexed.size, slots: () => [...this.#unindexed] };
      }
    }
    return postings.length === 0
      ? undefined
      : { size: size + this.#unindexed.size, slots: () => this.#slotsIn(postings) };
  }

  /** Intersects from the rarest posting on, for as long as that is cheaper than checking rows. */
  #slotsIn(postings: Posting[]): number[] {
    const rarest = takeRarest(postings);
    let numbers: Int32Array | number[] = rarest.numbers;
    let count = rarest.length;
    while (count > 1 && postings.length > 0) {
      const before = count;
      numbers = takeRarest(postings).intersect(numbers, count);
      count = numbers.length;
      if (count === before) break;
    }
    const slots = this.#unindexed.size > 0 ? [...this.#unindexed] : [];
    for (let index = 0; index < count; index++) {
      const slot = this.#slotsByNumber.get(numbers[index] as number);
      if (slot !== undefined) slots.push(slot);
    }
    return slots;
  }

  #add(slot: number, text: string): void {
    const number = ++this.#lastNumber;
    this.#numbers[slot] = number;
    if (text.length > MAX_INDEXED_LENGTH) {
      this.#unindexed.add(slot);
      return;
    }
    this.#slotsByNumber.set(number, slot);
    for (const gram of gramsOf(text)) {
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
    if (count > MAX_COMMON_POSTING && count > this.#slotsByNumber.size / 8) {
      this.#postings.delete(gram);
      this.#commonGrams.set(gram, count);
    }
  }

  /** Postings are cleaned once half of one is gone, which keeps a removal cheap on average. */
  #delete(slot: number, text: string): void {
    if (this.#unindexed.delete(slot)) return;
    this.#slotsByNumber.delete(this.#numbers[slot] as number);
    for (const gram of gramsOf(text)) {
      const posting = this.#postings.get(gram);
      if (!posting) {
        const count = (this.#commonGrams.get(gram) as number) - 1;
        if (count === 0) this.#commonGrams.delete(gram);
        else this.#commonGrams.set(gram, count);
      } else if (++posting.gone === posting.length) this.#postings.delete(gram);
      else if (posting.gone > posting.length / 2) posting.keepOnly(this.#slotsByNumber);
    }
  }
}

function takeRarest(postings: Posting[]): Posting {
  const rarest = postings.reduce((a, b) => (b.length < a.length ? b : a));
  postings[postings.indexOf(rarest)] = postings.at(-1) as Posting;
  postings.pop();
  return rarest;
}

/** A small integer. Grams may collide, which only adds candidates. */
function gramAt(text: string, start: number, length: number): number {
  let gram = 0;
  for (let index = start; index < start + length; index++)
    gram = Math.imul(gram ^ (gram >>> 15) ^ text.charCodeAt(index), 0x9e3779b1);
  return gram >>> (32 - GRAM_BITS);
}

function gramsOf(text: string): Set<number> {
  const grams = new Set<number>();
  for (let length = 1; length <= MAX_GRAM_LENGTH; length++) {
    for (let start = 0; start + length <= text.length; start++) grams.add(gramAt(text, start, length));
  }
  return grams;
}
