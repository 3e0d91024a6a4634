import type { Request } from "./changeset.ts";
import { type Proposal, proposeMove, proposeVersion, writeCheckpoint } from "./commits.ts";
import { netChanges, stepsFor } from "./delta.ts";
import { checkMove, planDurable } from "./durable-rules.ts";
import { EntryError } from "./errors.ts";
import type { HandlerCalls } from "./handler-calls.ts";
import { Handlers } from "./handlers.ts";
import type { Mirror } from "./mirror.ts";
import { checkOverlay, type OverlayChangeset, stillApplicable } from "./overlay-rules.ts";
import { resolveDependencies } from "./resolution.ts";
import type { Change } from "./row.ts";
import { Serial } from "./serial.ts";
import type { State } from "./state.ts";
import type { EntryStore } from "./store.ts";
import type { Subscription } from "./transition.ts";
import type { AppCatalog } from "./types.ts";
import type { Version } from "./versions.ts";
import type { View } from "./view.ts";

interface WriterParts {
  store: EntryStore;
  mirror: Mirror;
  calls: HandlerCalls;
  apps: AppCatalog | undefined;
  report(error: unknown): void;
}

/** Runs a registry's transitions, one at a time: checks, then handlers, then the write. */
export class Writer {
  #lastSyncFailure: unknown;
  readonly #parts: WriterParts;
  readonly #handlers: Handlers;
  readonly #turns = new Serial();
  readonly #catchUpHandlers = this.#turns.coalesce(() => this.#handlers.catchUp(this.#parts.mirror.view));

  constructor(parts: WriterParts) {
    this.#parts = parts;
    this.#handlers = new Handlers(parts.calls, parts.report);
  }

  /** Queues what the handlers have yet to see of the mirror. */
  notifyHandlers(): void {
    if (this.#handlers.any) this.#catchUpHandlers().catch(this.#parts.report);
  }

  subscribe(subscription: Subscription): Promise<() => void> {
    return this.#takeTurn(async (view) => {
      const unsubscribe = await this.#handlers.add(subscription, view);
      this.notifyHandlers();
      return unsubscribe;
    });
  }

  apply(base: Pick<State, "version" | "commitId">, requests: readonly Request[]): Promise<Version> {
    return this.applyToHead(async (head) => {
      if (head.commitId !== base.commitId) throw headMoved(base.version);
      return requests;
    });
  }

  /** Makes a version of what `requestsFor` asks of the head; none if it asks nothing. */
  async applyToHead(requestsFor: (head: State) => Promise<readonly Request[]>): Promise<Version> {
    const { store, mirror, apps, report } = this.#parts;
    const { durable, checkpointDue } = await this.#takeTurn(
      async (view): Promise<Omit<Proposal, "commit">> => {
        const { state } = view.durable;
        const requests = await requestsFor(state);
        if (requests.length === 0) return view;
        const steps = await planDurable(view, requests);
        const changes = netChanges(steps);
        const resolution = await resolveDependencies(state, changes, apps);
        const proposal = await proposeVersion(view.durable, changes, resolution);
        await this.#commit(view, steps, proposal);
        return proposal;
      },
    );
    // Awaited, so that a process that writes once and exits still leaves its checkpoint.
    if (checkpointDue) await writeCheckpoint(store, durable.state).catch(report);
    return mirror.version(durable.state.version);
  }

  applyVersion(versionOrId: unknown): Promise<Version> {
    const { mirror } = this.#parts;
    return this.#takeTurn(async (view) => {
      const { tree, state } = view.durable;
      const target = await mirror.stateAt(view, tree.idOf(versionOrId));
      if (target !== state) {
        const isWatched = this.#handlers.any || view.local.size > 0;
        const steps = isWatched ? stepsFor(state.entries.changesTo(target.entries)) : [];
        await checkMove(view, steps);
        await this.#commit(view, steps, proposeMove(view.durable, target));
      }
      return mirror.version(target.version);
    });
  }

  applyOverlay(changeset: OverlayChangeset): Promise<Version> {
    const { mirror } = this.#parts;
    const { owner, steps } = changeset;
    return this.#takeTurn(async (view) => {
      const next = await checkOverlay(view, changeset);
      await this.#handlers.guard(view, steps, async () => {
        await mirror.updateOverlays(async (latest) =>
          latest === view ? next : latest.withOverlay(owner, stillApplicable(latest, steps)),
        );
        return next;
      });
      return mirror.version(mirror.view.durable.state.version);
    });
  }

  /** `task` starts from the store's very latest head, which the handlers have seen. */
  async #takeTurn<T>(task: (view: View) => Promise<T>): Promise<T> {
    if (this.#parts.calls.viewOfCaller()) {
      throw new EntryError("INVALID", "A handler cannot write to the registry that is waiting for it.");
    }
    const failureWhenQueued = this.#lastSyncFailure;
    return this.#turns.run(async () => {
      // Writes that waited through an outage share its failure, instead of each waiting out a timeout.
      if (this.#lastSyncFailure !== failureWhenQueued) throw this.#lastSyncFailure;
      const view = await this.#parts.mirror.sync(true).catch((error) => {
        this.#lastSyncFailure = error;
        throw error;
      });
      await this.#handlers.catchUp(view);
      return task(view);
    });
  }

  #commit(view: View, steps: readonly Change[], proposal: Proposal): Promise<void> {
    return this.#handlers.guard(view, steps, async () => {
      if (!(await this.#parts.mirror.commit(proposal))) throw headMoved(view.durable.state.version);
      return view.withDurable(proposal.durable);
    });
  }
}

function headMoved(version: number): EntryError {
  const message = `The head has moved since v${version} was read. Nothing was written. Take a new snapshot and retry.`;
  return new EntryError("CONFLICT", message, { retryable: true });
}
