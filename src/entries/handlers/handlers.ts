import { isDeepStrictEqual } from "node:util";
import { callback, optional, someFields } from "../../core/schema.ts";
import { EffectiveState } from "../history/effective-state.ts";
import { stepsFor } from "../model/delta.ts";
import { invalid, parseArgument } from "../model/errors.ts";
import type { Edit } from "../model/node.ts";
import type { Handler } from "../model/types.ts";
import type { HandlerCalls } from "./calls.ts";
import { kindTest } from "./kind-pattern.ts";
import { type Subscription, Transition } from "./transition.ts";

const METHODS = ["add", "update", "delete", "begin", "commit", "discard"] satisfies (keyof Handler)[];
/** A handler may be an instance of the host's own class, with fields of its own. */
const HANDLER = someFields(Object.fromEntries(METHODS.map((name) => [name, optional(callback())])));

/** The handlers of one registry, and the state that they have accepted. Its calls must not overlap. */
export class Handlers {
  #subscriptions: Subscription[] = [];
  /** Meaningful only while there are subscriptions. */
  #accepted = EffectiveState.empty;
  readonly #calls: HandlerCalls;

  constructor(calls: HandlerCalls) {
    this.#calls = calls;
  }

  get any(): boolean {
    return this.#subscriptions.length > 0;
  }

  /** The others must have caught up with `effective`. A listener that rejects an existing entry is not added. */
  async add(subscription: Subscription, effective: EffectiveState): Promise<() => void> {
    await new Transition(
      this.#calls,
      [subscription],
      effective,
      EffectiveState.empty.editsTo(effective),
    ).propose();
    this.#subscriptions = [...this.#subscriptions, subscription];
    this.#accepted = effective;
    return () => {
      subscription.active = false;
      this.#subscriptions = this.#subscriptions.filter((other) => other !== subscription);
    };
  }

  /** Tells the handlers what has changed without them: on another replica, or by a write that seemed to fail. */
  async catchUp(effective: EffectiveState): Promise<void> {
    const before = this.#accepted;
    this.accept(effective);
    const steps = this.any ? stepsFor(before.editsTo(effective)) : [];
    if (steps.length > 0) await new Transition(this.#calls, this.#subscriptions, before, steps).announce();
  }

  /** Throws if a listener rejects `steps`. Otherwise the caller writes them and calls `accept`, or retracts them. */
  async propose(before: EffectiveState, steps: readonly Edit[]): Promise<Transition | undefined> {
    const transition = this.any ? new Transition(this.#calls, this.#subscriptions, before, steps) : undefined;
    await transition?.propose();
    return transition;
  }

  accept(effective: EffectiveState): void {
    this.#accepted = this.any ? effective : EffectiveState.empty;
  }
}

export function newSubscription(pattern: string, handler: Handler, canReject: boolean): Subscription {
  const matches = kindTest(pattern);
  parseArgument(HANDLER, handler, "A handler");
  const isMisnamed = !METHODS.some((name) => name in handler) && !isDeepStrictEqual(handler, {});
  if (isMisnamed) throw invalid(`A handler has none of the methods ${METHODS.join(", ")}`);
  return { matches, handler, canReject, active: true };
}
