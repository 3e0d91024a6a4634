const SHARE_OF_BOUND = 1 / 16;

/** Lets a cache hear once an epoch, and not once a read, that a value is in use. Only additions can evict. */
export class Epochs {
  readonly #bytesEach: number;
  #bytes = 0;

  constructor(maxBytes: number) {
    this.#bytesEach = maxBytes * SHARE_OF_BOUND;
  }

  /** Gives whether these added bytes end the epoch. */
  endsWith(bytes: number): boolean {
    this.#bytes += bytes;
    if (this.#bytes <= this.#bytesEach) return false;
    this.#bytes = 0;
    return true;
  }
}
