/** Seeded (mulberry32), so that every run and every process sees the same data. */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = Math.imul(seed + 1, 0x9e3779b1);
  }

  /** In [0, 1). */
  fraction(): number {
    this.#state = (this.#state + 0x6d2b79f5) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 15), this.#state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  }

  below(limit: number): number {
    return Math.floor(this.fraction() * limit);
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)] as T;
  }

  picks<T>(items: readonly T[], count: number): T[] {
    return times(count, () => this.pick(items));
  }

  /** Up to `count` different items, in random order. */
  sample<T>(items: readonly T[], count = items.length): T[] {
    const chosen = new Set<number>();
    while (chosen.size < Math.min(count, items.length)) chosen.add(this.below(items.length));
    return [...chosen].map((index) => items[index] as T);
  }

  /** Picks in which the nth item is 1/n as likely as the first. */
  zipf<T>(items: readonly T[], count: number): T[] {
    return times(count, () => {
      for (;;) {
        // A log-uniform rank, corrected by rejection to the exact weights.
        const rank = Math.floor((items.length + 1) ** this.fraction());
        if (this.fraction() * rank * Math.log1p(1 / rank) < Math.LN2) return items[rank - 1] as T;
      }
    });
  }
}

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}
