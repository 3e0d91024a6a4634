import { messageOf, quote } from "../../core/errors.ts";
import type { EffectiveState } from "../history/effective-state.ts";
import { netEdits, stepsFor, verbOf } from "../model/delta.ts";
import { EntryError } from "../model/errors.ts";
import { type Edit, subjectOf } from "../model/node.ts";
import { orderSteps } from "../model/order.ts";
import { ReadSet } from "../model/read-set.ts";
import type { Entry, Handler } from "../model/types.ts";
import type { HandlerCalls } from "./calls.ts";

const METHODS = { create: "add", update: "update", delete: "delete" } as const;
const MAX_IDS_IN_MESSAGE = 20;

export interface Subscription {
  readonly matches: (kind: string) => boolean;
  readonly handler: Handler;
  /** A listener can; an observer cannot. */
  readonly canReject: boolean;
  /** False once unsubscribed, even in the middle of a transition. */
  active: boolean;
}

/** One step on its way through the handlers of its kind. */
interface Delivery {
  readonly step: Edit;
  readonly recipients: readonly Subscription[];
  /** How many recipients have had it, so that one that accepted is not asked twice. */
  served: number;
}

/** Decides what a listener's rejection does: throwing it stops the transition. */
type OnRejection = (error: EntryError) => void;

const stop: OnRejection = (error) => {
  throw error;
};

/** One set of steps passing through the handlers that match any of them. */
export class Transition {
  /** What its listeners have read from the registry. */
  readonly reads = new ReadSet();
  /** The state that the handlers read meanwhile. */
  readonly #before: EffectiveState;
  readonly #subscriptions: readonly Subscription[];
  readonly #calls: HandlerCalls;
  readonly #recipientsByKind = new Map<string, Subscription[]>();
  readonly #deliveries: Delivery[];
  readonly #participants: Subscription[];
  /** The steps that all their recipients took, in the order in which that happened. */
  readonly #completed: Edit[] = [];

  constructor(calls: HandlerCalls, handlers: Subscription[], before: EffectiveState, steps: readonly Edit[]) {
    this.#before = before;
    this.#subscriptions = handlers;
    this.#calls = calls;
    this.#deliveries = this.#deliveriesFor(steps);
    const involved = new Set([...this.#recipientsByKind.values()].flat());
    this.#participants = handlers.filter((subscription) => involved.has(subscription));
  }

  /** For a change that is not yet made. If a listener rejects it, all is undone and this throws. */
  async propose(): Promise<void> {
    const begun: Subscription[] = [];
    this.#calls.enter(this.#before);
    try {
      for (const participant of this.#participants) {
        begun.push(participant);
        await this.#signal([participant], "begin", stop);
      }
      await this.#deliver(this.#deliveries, stop, this.#completed);
      await this.#signal(this.#participants, "commit", stop);
    } catch (rejection) {
      const failures: EntryError[] = [];
      await this.#deliver(this.#undoDeliveries(), (error) => failures.push(error));
      await this.#signal(begun, "discard", this.#calls.report);
      throw afterUndo(rejection, failures);
    } finally {
      this.#calls.leave();
    }
  }

  /** For a change that has been made, which a rejection cannot undo. */
  announce(): Promise<void> {
    return this.#runWhole(this.#deliveries, this.#calls.report);
  }

  /** Undoes a proposal whose write failed, as a transition of its own. Gives what its caller should throw. */
  async retract(failure: unknown): Promise<unknown> {
    const failures: EntryError[] = [];
    await this.#runWhole(this.#undoDeliveries(), (error) => failures.push(error));
    return afterUndo(failure, failures);
  }

  async #runWhole(deliveries: Delivery[], onRejection: OnRejection): Promise<void> {
    this.#calls.enter(this.#before);
    try {
      await this.#signal(this.#participants, "begin", onRejection);
      await this.#deliver(deliveries, onRejection);
      await this.#signal(this.#participants, "commit", onRejection);
    } finally {
      this.#calls.leave();
    }
  }

  #deliveriesFor(steps: readonly Edit[]): Delivery[] {
    return orderSteps(steps).map((step) => {
      const { kind } = subjectOf(step).entry;
      const recipients =
        this.#recipientsByKind.get(kind) ?? this.#subscriptions.filter((s) => s.matches(kind));
      this.#recipientsByKind.set(kind, recipients);
      return { step, recipients, served: 0 };
    });
  }

  /** A step that only some of its recipients took is undone first, and for them alone. */
  #undoDeliveries(): Delivery[] {
    const partial = this.#deliveries.flatMap(({ step, recipients, served }) =>
      served < recipients.length
        ? [{ step: invert(step), recipients: recipients.slice(0, served), served: 0 }]
        : [],
    );
    return [...partial.reverse(), ...this.#deliveriesFor(stepsFor(netEdits(this.#completed).map(invert)))];
  }

  /** NOT_FOUND postpones a step, and the later steps of its id, for as long as a pass gets anywhere. */
  async #deliver(deliveries: Delivery[], onRejection: OnRejection, completed: Edit[] = []): Promise<void> {
    for (let pending = deliveries; pending.length > 0; ) {
      const postponed: Delivery[] = [];
      const reasons = new Map<string, EntryError>();
      let progressed = false;
      for (const delivery of pending) {
        const { id } = subjectOf(delivery.step).entry;
        const served = delivery.served;
        const reason = reasons.get(id) ?? (await this.#serve(delivery, onRejection));
        progressed ||= !reason || delivery.served > served;
        if (reason) {
          reasons.set(id, reason);
          postponed.push(delivery);
        } else completed.push(delivery.step);
      }
      if (!progressed) {
        onRejection(stalled(reasons));
        // The transition goes on, so the handlers behind the one that is stuck still get the step.
        for (const delivery of postponed) {
          const isFirstOfItsId = reasons.delete(subjectOf(delivery.step).entry.id);
          if (isFirstOfItsId) delivery.served++;
        }
      }
      pending = postponed;
    }
  }

  /** Gives the NOT_FOUND that holds the step up, if one does. */
  async #serve(delivery: Delivery, onRejection: OnRejection): Promise<EntryError | undefined> {
    const { step, recipients } = delivery;
    for (const recipient of recipients.slice(delivery.served)) {
      const { canReject } = recipient;
      const error = await this.#call(recipient, METHODS[verbOf(step)], subjectOf(step).entry);
      if (error && canReject && error.code === "NOT_FOUND") return error;
      if (error) (canReject ? onRejection : this.#calls.report)(error);
      delivery.served++;
    }
    return undefined;
  }

  async #signal(recipients: Subscription[], method: keyof Handler, onRejection: OnRejection): Promise<void> {
    for (const recipient of recipients) {
      const error = await this.#call(recipient, method);
      if (error) (recipient.canReject ? onRejection : this.#calls.report)(error);
    }
  }

  #call({ handler, canReject, active }: Subscription, method: keyof Handler, entry?: Entry) {
    return active ? this.#calls.call(handler, method, entry, canReject ? this.reads : undefined) : undefined;
  }
}

function invert({ before, after }: Edit): Edit {
  return { before: after, after: before };
}

function stalled(reasons: ReadonlyMap<string, EntryError>): EntryError {
  const ids = [...reasons.keys()].slice(0, MAX_IDS_IN_MESSAGE).map(quote).join(", ");
  const more = reasons.size > MAX_IDS_IN_MESSAGE ? ` and ${reasons.size - MAX_IDS_IN_MESSAGE} more` : "";
  const cause = reasons.values().next().value as EntryError;
  const message = `Handlers cannot find what ${ids}${more} need: ${cause.message}`;
  return new EntryError("NOT_FOUND", message, { cause });
}

function afterUndo(cause: unknown, failures: readonly EntryError[]): unknown {
  const [first] = failures;
  if (!first) return cause;
  const problem = `The change failed (${messageOf(cause)}), and so did ${failures.length} of the steps that undo it`;
  const message = `${problem}, so handlers may be out of step. ${first.message}`;
  return new EntryError("INTERNAL", message, { cause });
}
