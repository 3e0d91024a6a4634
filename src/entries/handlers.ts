import { callback, type FieldsOf, optional, someFields } from "../core/schema.ts";
import { stepsFor } from "./delta.ts";
import { type EntryError, parseArgument } from "./errors.ts";
import type { HandlerCalls } from "./handler-calls.ts";
import { kindTest } from "./kind-pattern.ts";
import type { Change } from "./row.ts";
import { type Subscription, Transition } from "./transition.ts";
import type { Handler } from "./types.ts";
import { View } from "./view.ts";

const METHOD = optional(callback());
/** A handler may be an instance of the host's own class, with fields of its own. */
const HANDLER = someFields({
  add: METHOD,
  update: METHOD,
  delete: METHOD,
  begin: METHOD,
  commit: METHOD,
  discard: METHOD,
} satisfies FieldsOf<Handler>);

/** The handlers of one registry, and the state that they have accepted. Callers take turns. */
export class Handlers {
  #subscriptions: readonly Subscription[] = [];
  /** Meaningful only while there are subscriptions. */
  #accepted = View.empty;
  readonly #calls: HandlerCalls;
  readonly #report: (error: EntryError) => void;

  constructor(calls: HandlerCalls, report: (error: EntryError) => void) {
    this.#calls = calls;
    this.#report = report;
  }

  get any(): boolean {
    return this.#subscriptions.length > 0;
  }

  /** The others must have caught up with `view`. A listener that rejects an existing entry is not added. */
  async add(subscription: Subscription, view: View): Promise<() => void> {
    const transition = this.#transition(View.empty.changesTo(view), [subscription]);
    await this.#calls.during(view, () => transition.propose());
    this.#subscriptions = [...this.#subscriptions, subscription];
    this.#accepted = view;
    return () => {
      subscription.active = false;
      this.#subscriptions = this.#subscriptions.filter((other) => other !== subscription);
    };
  }

  /** Tells the handlers what has changed without them: on another replica, or by a write that seemed to fail. */
  async catchUp(view: View): Promise<void> {
    const before = this.#accepted;
    this.#accepted = this.any ? view : View.empty;
    const steps = this.any ? stepsFor(before.changesTo(view)) : [];
    if (steps.length > 0) await this.#calls.during(before, () => this.#transition(steps).announce());
  }

  /** Puts `steps` to the handlers, then writes. `write` gives the view that the steps lead to. */
  async guard(view: View, steps: readonly Change[], write: () => Promise<View>): Promise<void> {
    const transition = this.any ? this.#transition(steps) : undefined;
    if (transition) await this.#calls.during(view, () => transition.propose());
    try {
      const written = await write();
      if (transition) this.#accepted = written;
    } catch (failure) {
      if (!transition) throw failure;
      await this.#calls.during(view, () => transition.retract(failure));
    }
  }

  #transition(steps: readonly Change[], subscriptions = this.#subscriptions): Transition {
    return new Transition(steps, subscriptions, this.#calls, this.#report);
  }
}

export function newSubscription(pattern: string, handler: Handler, canReject: boolean): Subscription {
  const matches = kindTest(pattern);
  parseArgument(HANDLER, handler, "A handler");
  return { matches, handler, canReject, active: true };
}
