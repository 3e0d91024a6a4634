import { AsyncLocalStorage } from "node:async_hooks";
import { messageOf, quote } from "../../core/errors.ts";
import type { EffectiveState } from "../history/effective-state.ts";
import { EntryError } from "../model/errors.ts";
import type { ReadSet } from "../model/read-set.ts";
import type { Entry, Handler } from "../model/types.ts";

const HANDLER_TIMEOUT_MS = 30_000;

/** Calls handlers, and tells code that runs inside such a call from code that runs beside it. */
export class HandlerCalls {
  /** What the running handlers read. Checking this first keeps the context lookup off a warm `get`. */
  #activeState: EffectiveState | undefined;
  /** Work that a handler leaves running stops counting as inside once its call has ended. */
  readonly #context = new AsyncLocalStorage<{ running: boolean; reads: ReadSet | undefined }>();
  /** Gets the failures that can stop nothing. */
  readonly report: (error: unknown) => void;

  constructor(report: (error: unknown) => void) {
    this.report = report;
  }

  /** The state before the transition if the caller is a handler, else `undefined`. */
  stateOfCaller(): EffectiveState | undefined {
    return this.#activeState && this.#context.getStore()?.running ? this.#activeState : undefined;
  }

  /** Where to note what the caller reads, if it is a listener that is judging a write. */
  readsOfCaller(): ReadSet | undefined {
    return this.stateOfCaller() && this.#context.getStore()?.reads;
  }

  /** Until `leave`, handlers read `before`. */
  enter(before: EffectiveState): void {
    this.#activeState = before;
  }

  leave(): void {
    this.#activeState = undefined;
    // While it is enabled, Node 20 tracks every promise in the process, which slows them all.
    this.#context.disable();
  }

  /** Gives the handler's rejection, or `undefined` if it accepted. */
  async call(
    handler: Handler,
    method: keyof Handler,
    entry?: Entry,
    reads?: ReadSet,
  ): Promise<EntryError | undefined> {
    if (!handler[method]) return undefined;
    const what = () => `A handler's ${method}${entry ? ` of ${quote(entry.id)}` : ""}`;
    const call = { running: true, reads };
    let timer: NodeJS.Timeout | undefined;
    try {
      await new Promise((resolve, reject) => {
        const tooSlow = () => `${what()} took more than ${HANDLER_TIMEOUT_MS / 1000} seconds.`;
        timer = setTimeout(() => reject(new EntryError("UNAVAILABLE", tooSlow())), HANDLER_TIMEOUT_MS);
        const invoke = async () => (handler[method] as (entry?: Entry) => unknown)(...(entry ? [entry] : []));
        this.#context.run(call, invoke).then(resolve, reject);
      });
      return undefined;
    } catch (cause) {
      if (cause instanceof EntryError) return cause;
      return new EntryError("INVALID", `${what()} failed: ${messageOf(cause)}`, { cause });
    } finally {
      call.running = false;
      clearTimeout(timer);
    }
  }
}
