import { Mutex } from "../core/mutex.ts";
import { checkDurable, checkMove } from "./durable-rules.ts";
import { type OwnedFiles, operationsToMatch } from "./files/match.ts";
import type { HandlerCalls } from "./handlers/calls.ts";
import { Handlers } from "./handlers/handlers.ts";
import type { Subscription } from "./handlers/transition.ts";
import { type Draft, draftMove, draftVersion, writeCheckpoint } from "./history/drafts.ts";
import type { EffectiveState } from "./history/effective-state.ts";
import type { LocalState } from "./history/local-state.ts";
import type { VersionState } from "./history/state.ts";
import type { EntryStore } from "./history/store.ts";
import type { Version } from "./history/versions.ts";
import { netEdits, stepsFor } from "./model/delta.ts";
import { EntryError, invalid } from "./model/errors.ts";
import type { Edit } from "./model/node.ts";
import type { QueuedOperation } from "./model/operations.ts";
import type { AppCatalog } from "./model/types.ts";
import { checkOverlay, type OverlayChangeset } from "./overlay-rules.ts";
import { resolveDependencies } from "./resolution.ts";

interface WriterParts {
  store: EntryStore;
  local: LocalState;
  calls: HandlerCalls;
  apps: AppCatalog | undefined;
  report(error: unknown): void;
}

/** A changeset with the state of its snapshot, or all that one owner's files hold. */
type DurableWrite = { base: VersionState; operations: readonly QueuedOperation[] } | OwnedFiles;

/** Runs a registry's writes, one at a time: checks, then handlers, then the store. */
export class EntryWriter {
  #lastSyncFailure: unknown;
  readonly #parts: WriterParts;
  readonly #handlers: Handlers;
  readonly #turns = new Mutex();
  readonly #catchUpHandlers = this.#turns.coalesce(() => this.#handlers.catchUp(this.#parts.local.effective));

  constructor(parts: WriterParts) {
    this.#parts = parts;
    this.#handlers = new Handlers(parts.calls);
  }

  /** Makes one version, or none if files already match. */
  apply(write: DurableWrite): Promise<Version> {
    return this.#keepOpenFor(() => this.#apply(write));
  }

  applyVersion(versionOrId: unknown): Promise<Version> {
    return this.#keepOpenFor(() => this.#applyVersion(versionOrId));
  }

  #keepOpenFor(write: () => Promise<Version>): Promise<Version> {
    return this.#parts.store.keepOpenFor?.(write) ?? write();
  }

  async #apply(write: DurableWrite): Promise<Version> {
    const { store, local, apps, report } = this.#parts;
    const { effective, endTurn } = await this.#takeTurn();
    const { state } = effective.durable;
    let draft: Draft;
    try {
      if ("base" in write && write.base.commitId !== state.commitId) throw headMoved(write.base.version);
      const operations = "base" in write ? write.operations : await operationsToMatch(state, write, !!apps);
      if (operations.length === 0) return local.version(state.version);
      const steps = await checkDurable(effective, operations);
      const edits = netEdits(steps);
      const resolution = await resolveDependencies(state, edits, apps);
      draft = await draftVersion(effective.durable, edits, resolution);
      await this.#commit(effective, steps, draft);
    } finally {
      endTurn();
    }
    // Awaited, so that a process that writes once and exits still leaves its checkpoint.
    if (draft.checkpointDue) await writeCheckpoint(store, draft.durable.state).catch(report);
    return local.version(draft.durable.state.version);
  }

  async #applyVersion(versionOrId: unknown): Promise<Version> {
    const { local } = this.#parts;
    const { effective, endTurn } = await this.#takeTurn();
    const { tree, state } = effective.durable;
    try {
      const target = await local.stateAt(effective, tree.idOf(versionOrId));
      if (target !== state) {
        const isWatched = this.#handlers.any || effective.overlaid.size > 0;
        const steps = isWatched ? stepsFor(state.entries.editsTo(target.entries)) : [];
        await checkMove(effective, steps);
        await this.#commit(effective, steps, draftMove(effective.durable, target));
      }
      return local.version(target.version);
    } finally {
      endTurn();
    }
  }

  async applyOverlay(changeset: OverlayChangeset): Promise<Version> {
    const { local } = this.#parts;
    const { effective, endTurn } = await this.#takeTurn();
    try {
      const next = await checkOverlay(effective, changeset);
      await this.#handlers.propose(effective, changeset.steps);
      await local.applyOverlay(changeset.owner, changeset.steps, effective, next);
      this.#handlers.accept(next);
      return local.version(local.effective.durable.state.version);
    } finally {
      endTurn();
    }
  }

  async subscribe(subscription: Subscription): Promise<() => void> {
    const { effective, endTurn } = await this.#takeTurn();
    const unsubscribe = await this.#handlers.add(subscription, effective).finally(endTurn);
    this.notifyHandlers();
    return unsubscribe;
  }

  /** Queues what the handlers have yet to see of the local state. */
  notifyHandlers(): void {
    if (this.#handlers.any) this.#catchUpHandlers().catch(this.#parts.report);
  }

  /** A turn starts from the store's very latest head, which the handlers have seen. */
  async #takeTurn(): Promise<{ effective: EffectiveState; endTurn(): void }> {
    if (this.#parts.calls.stateOfCaller()) {
      throw invalid("A handler cannot write to the registry that is waiting for it");
    }
    const failureWhenQueued = this.#lastSyncFailure;
    const endTurn = await this.#turns.lock();
    try {
      // Writes that waited through an outage share its failure, instead of each waiting out a timeout.
      if (this.#lastSyncFailure !== failureWhenQueued) throw this.#lastSyncFailure;
      const effective = await this.#parts.local.sync(true);
      await this.#handlers.catchUp(effective);
      return { effective, endTurn };
    } catch (error) {
      this.#lastSyncFailure = error;
      endTurn();
      throw error;
    }
  }

  async #commit(effective: EffectiveState, steps: readonly Edit[], draft: Draft): Promise<void> {
    const transition = await this.#handlers.propose(effective, steps);
    try {
      if (!(await this.#parts.local.commit(draft))) throw headMoved(effective.durable.state.version);
    } catch (failure) {
      throw transition ? await transition.retract(failure) : failure;
    }
    this.#handlers.accept(await effective.withDurable(draft.durable));
  }
}

function headMoved(version: number): EntryError {
  const message = `The head has moved since v${version} was read. Nothing was written. Take a new snapshot and retry.`;
  return new EntryError("CONFLICT", message, { retryable: true });
}
