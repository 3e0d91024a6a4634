/**
 * One timer for many deadlines. It is left running when they are met, and may ring with nothing due:
 * setting and clearing a timer for each call would cost a tenth of a round trip.
 */
export class Alarm {
  readonly #ring: () => void;
  #timer: NodeJS.Timeout | undefined;
  #ringsAt = Number.POSITIVE_INFINITY;

  constructor(ring: () => void) {
    this.#ring = ring;
  }

  /** `time` is on the clock of `performance.now()`. */
  ringBy(time: number): void {
    if (time >= this.#ringsAt) return;
    this.cancel();
    this.#ringsAt = time;
    this.#timer = setTimeout(
      () => {
        this.#ringsAt = Number.POSITIVE_INFINITY;
        // After the sockets' turn, because a reply may have come while the event loop was held up.
        setImmediate(this.#ring);
      },
      Math.max(1, Math.ceil(time - performance.now())),
    );
  }

  cancel(): void {
    clearTimeout(this.#timer);
    this.#ringsAt = Number.POSITIVE_INFINITY;
  }
}
