import { Mutex } from "../core/mutex.ts";
import { Contest, type HeadAttempt } from "./contest.ts";
import { checkMove } from "./durable-rules.ts";
import type { OwnedFiles } from "./files/match.ts";
import type { HandlerCalls } from "./handlers/calls.ts";
import { Handlers } from "./handlers/handlers.ts";
import type { Subscription, Transition } from "./handlers/transition.ts";
import { type CommitDraft, draftMove, writeCheckpoint } from "./history/drafts.ts";
import type { EffectiveState } from "./history/effective-state.ts";
import type { LocalState } from "./history/local-state.ts";
import type { EntryStore, Turn } from "./history/store.ts";
import type { Version } from "./history/versions.ts";
import { stepsFor } from "./model/delta.ts";
import { invalid, overtaken } from "./model/errors.ts";
import type { Edit } from "./model/node.ts";
import type { AppCatalog, Attribution } from "./model/types.ts";
import { checkOverlay, type OverlayChangeset } from "./overlay-rules.ts";
import { type DurableWrite, Proposal } from "./proposal.ts";

interface WriterParts {
  store: EntryStore;
  local: LocalState;
  calls: HandlerCalls;
  apps: AppCatalog | undefined;
  report(error: unknown): void;
}

/** Runs a registry's writes, one at a time: checks, then handlers, then the store. */
export class EntryWriter {
  #lastSyncFailure: unknown;
  /** One for them all, since only its caller can try a rollback again. */
  readonly #rollbacks: Contest;
  readonly #parts: WriterParts;
  readonly #handlers: Handlers;
  readonly #writes = new Mutex();
  readonly #catchUpHandlers = this.#writes.coalesce(() =>
    this.#handlers.catchUp(this.#parts.local.effective),
  );

  constructor(parts: WriterParts) {
    this.#parts = parts;
    this.#rollbacks = new Contest(parts.store, parts.local);
    this.#handlers = new Handlers(parts.calls);
  }

  /** Makes one version, or none if files already match. */
  apply(write: DurableWrite, attribution: Attribution): Promise<Version> {
    return this.#keepOpenFor(() => this.#apply(write, attribution));
  }

  /** Makes a load's checks, and gives its steps. */
  async rehearse(files: OwnedFiles, effective: EffectiveState): Promise<readonly Edit[]> {
    return (await Proposal.of(files, effective, this.#parts.local, this.#parts.apps)).steps;
  }

  applyVersion(versionOrId: unknown, attribution: Attribution): Promise<Version> {
    return this.#keepOpenFor(() => this.#applyVersion(versionOrId, attribution));
  }

  #keepOpenFor(write: () => Promise<Version>): Promise<Version> {
    return this.#parts.store.keepOpenFor?.(write) ?? write();
  }

  async #apply(write: DurableWrite, attribution: Attribution): Promise<Version> {
    const { store, local, apps, report } = this.#parts;
    const { effective, unlock } = await this.#begin();
    let landed: CommitDraft;
    try {
      const proposal = await Proposal.of(write, effective, local, apps);
      if (proposal.steps.length === 0) return local.version(effective.durable.state);
      const contest = new Contest(store, local);
      const first = await contest.timing(() => proposal.draft(effective, attribution));
      const onNewHead: HeadAttempt = async (head, turn) => {
        await proposal.moveTo(head);
        return this.#commit(await proposal.draft(head, attribution), turn);
      };
      landed = await this.#throughHandlers(effective, proposal.steps, first, async (transition) => {
        if (transition) proposal.readSets.push(transition.reads);
        let draft = await contest.timing(() => this.#commit(first));
        while (!draft) draft = await contest.inTurn(onNewHead);
        return draft;
      });
    } finally {
      unlock();
    }
    // Awaited, so that a process that writes once and exits still leaves its checkpoint.
    if (landed.checkpointDue) await writeCheckpoint(store, landed.durable.state).catch(report);
    return local.version(landed.durable.state);
  }

  /** A rollback rests on the whole head, so it could never win a race against a busy writer. It takes a turn at once. */
  async #applyVersion(versionOrId: unknown, attribution: Attribution): Promise<Version> {
    const { local } = this.#parts;
    const { effective, unlock } = await this.#begin();
    try {
      const id = effective.durable.tree.idOf(versionOrId);
      const target = await this.#rollbacks.timing(() => local.stateAt(effective, id));
      if (target === effective.durable.state) return local.version(target);
      await this.#rollbacks.inTurn(async (head, turn) => {
        const { state } = head.durable;
        if (state.commitId === target.commitId) return undefined;
        const moved = () =>
          overtaken(`The head has moved since v${effective.durable.state.version} was read`);
        if (head.durable !== effective.durable && !(await local.isStored(target))) throw moved();
        await this.#handlers.catchUp(head);
        const isWatched = this.#handlers.any || head.overlaid.size > 0;
        const steps = isWatched ? stepsFor(state.entries.editsTo(target.entries)) : [];
        await checkMove(head, steps);
        const draft = draftMove(head.durable, target, attribution);
        return this.#throughHandlers(
          head,
          steps,
          draft,
          async () => (await this.#commit(draft, turn)) ?? Promise.reject(moved()),
        );
      });
      return local.version(target);
    } finally {
      unlock();
    }
  }

  async applyOverlay(changeset: OverlayChangeset): Promise<Version> {
    const { local } = this.#parts;
    const { effective, unlock } = await this.#begin();
    try {
      const next = await checkOverlay(effective, changeset);
      await this.#handlers.propose(effective, changeset.steps);
      await local.applyOverlay(changeset.owner, changeset.steps, effective, next);
      this.#handlers.accept(next);
      return local.version(local.effective.durable.state);
    } finally {
      unlock();
    }
  }

  async subscribe(subscription: Subscription): Promise<() => void> {
    const { effective, unlock } = await this.#begin();
    const unsubscribe = await this.#handlers.add(subscription, effective).finally(unlock);
    this.notifyHandlers();
    return unsubscribe;
  }

  /** Queues what the handlers have yet to see of the local state. */
  notifyHandlers(): void {
    if (this.#handlers.any) this.#catchUpHandlers().catch(this.#parts.report);
  }

  /** A write starts from the store's very latest head, which the handlers have seen. */
  async #begin(): Promise<{ effective: EffectiveState; unlock(): void }> {
    if (this.#parts.calls.stateOfCaller()) {
      throw invalid("A handler cannot write to the registry that is waiting for it");
    }
    const failureWhenQueued = this.#lastSyncFailure;
    const unlock = await this.#writes.lock();
    try {
      // Writes that waited through an outage share its failure, instead of each waiting out a timeout.
      if (this.#lastSyncFailure !== failureWhenQueued) throw this.#lastSyncFailure;
      const effective = await this.#parts.local.sync(true);
      await this.#handlers.catchUp(effective);
      return { effective, unlock };
    } catch (error) {
      this.#lastSyncFailure = error;
      unlock();
      throw error;
    }
  }

  /** If `write` lands on a later head than `draft` was made for, the handlers get what came between afterwards. */
  async #throughHandlers(
    effective: EffectiveState,
    steps: readonly Edit[],
    draft: CommitDraft,
    write: (transition: Transition | undefined) => Promise<CommitDraft>,
  ): Promise<CommitDraft> {
    const transition = await this.#handlers.propose(effective, steps);
    const landed = await write(transition).catch(async (failure) => {
      throw transition ? await transition.retract(failure) : failure;
    });
    this.#handlers.accept(await effective.withDurable(draft.durable));
    return landed;
  }

  async #commit(draft: CommitDraft, turn?: Turn): Promise<CommitDraft | undefined> {
    return (await this.#parts.local.commit(draft, turn)) ? draft : undefined;
  }
}
