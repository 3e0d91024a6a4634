import { setImmediate } from "node:timers/promises";

/** A `Clock` that stands still until it is moved. */
export function manualClock() {
  let time = 1000;
  const timers = new Set();
  return {
    timers,
    now: () => time,
    after(delayMs, call) {
      const timer = { dueAt: time + delayMs, call };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    /** Moves on as a busy loop does, with no timer run. */
    skip(ms) {
      time += ms;
    },
    async advance(ms) {
      time += ms;
      for (const timer of [...timers]) if (timer.dueAt <= time && timers.delete(timer)) timer.call();
      await setImmediate();
    },
  };
}

/** Gives a function that tells what has become of `promise`: "waiting", "done" or its error's message. */
export function outcomeOf(promise) {
  let outcome = "waiting";
  promise.then(
    () => {
      outcome = "done";
    },
    (error) => {
      outcome = error.message;
    },
  );
  return () => setImmediate().then(() => outcome);
}
