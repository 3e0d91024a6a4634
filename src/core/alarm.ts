import type { Clock } from "./clock.ts";

/**
 * One timer for many deadlines. It is left running when they are met, and may ring with nothing due:
 * setting and clearing a timer for each call would cost a tenth of a round trip.
 */
export class Alarm {
  readonly #clock: Clock;
  readonly #ring: () => void;
  #cancelTimer: (() => void) | undefined;
  #ringsAt = Number.POSITIVE_INFINITY;

  constructor(clock: Clock, ring: () => void) {
    this.#clock = clock;
    this.#ring = ring;
  }

  ringBy(time: number): void {
    if (time >= this.#ringsAt) return;
    this.cancel();
    this.#ringsAt = time;
    this.#cancelTimer = this.#clock.after(time - this.#clock.now(), () => {
      // Also any timer that was set while this one was on its way: `ring` looks at every deadline.
      this.cancel();
      this.#ring();
    });
  }

  cancel(): void {
    this.#cancelTimer?.();
    this.#ringsAt = Number.POSITIVE_INFINITY;
  }
}
