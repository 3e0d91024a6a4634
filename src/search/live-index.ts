import { setImmediate } from "node:timers/promises";
import { MAX_PAGE_SIZE } from "../apps/model/limits.ts";
import { ownerKey } from "../apps/model/scope.ts";
import { withoutDamaged } from "../apps/model/without-damaged.ts";
import type { Gate } from "../core/gate.ts";
import { BODIES_UNDER_WAY } from "../core/memory.ts";
import { Mutex } from "../core/mutex.ts";
import { paced } from "../core/pacer.ts";
import { slices } from "../core/slices.ts";
import type { AppSummary, Page, Registry, ScopeOpts } from "../index.ts";
import { BoundedIndex, type IndexBounds } from "./bounded-index.ts";

export interface IndexSources {
  registry: Registry;
  indexFrom: Registry;
  /** However many indexes are being built, few bodies are in memory for it. */
  batches: Gate;
  /** Stops all work. */
  closed: AbortSignal;
}

/** A steady stream of writes must not keep a search waiting for ever. */
const MAX_ROUNDS = 3;
export const BATCHES_AT_ONCE = 4;
const BATCH_SIZE = Math.min(Math.ceil(BODIES_UNDER_WAY / BATCHES_AT_ONCE), 32);

/** The index of one owner's listed apps, kept up to date. It asks the registry as that owner. */
export class LiveIndex {
  readonly index: BoundedIndex;
  readonly #sources: IndexSources;
  readonly #scope: ScopeOpts;
  readonly #onGrowth: () => void;
  readonly #stopped = new AbortController();
  readonly #update = new Mutex().coalesce(() => this.#updateNow());
  // Invariant: every change that the index lacks is in `#changedIds`, or one of the flags says so.
  #changedIds = new Set<string>();
  #needsScan = true;
  #isUpdating = false;
  #isWatching = false;
  /** An update may have read part of a release that the watcher has yet to hear of. Only a later scan can tell. */
  #isUnconfirmed = false;

  constructor(sources: IndexSources, scope: ScopeOpts, bounds: IndexBounds, onGrowth: () => void) {
    this.index = new BoundedIndex(bounds);
    this.#sources = sources;
    this.#scope = scope;
    this.#onGrowth = onGrowth;
  }

  /**
   * Takes in the changes heard so far, and with `scan` any others. Then the index stays as it is until
   * the event loop turns.
   */
  async catchUp(scan: boolean): Promise<void> {
    if (!this.#isWatching) this.#watch();
    this.#needsScan ||= scan;
    // A release that lands during an update leaves part of itself in the index, until the next.
    for (let round = 0; round < MAX_ROUNDS && this.#isBehind(); round++) {
      this.#needsScan ||= this.#isUnconfirmed;
      await this.#update();
    }
  }

  /** A search that is waiting still gets its answer. */
  stopWatching(): void {
    this.#stopped.abort();
  }

  #isBehind(): boolean {
    return this.#needsScan || this.#isUpdating || this.#isUnconfirmed || this.#changedIds.size > 0;
  }

  #watch(): void {
    const changes = this.#sources.registry.watch({ ...this.#scope, signal: this.#stopped.signal });
    this.#isWatching = this.#needsScan = true;
    const follow = async () => {
      for await (const { id } of changes) {
        if (id === undefined) this.#needsScan = true;
        else this.#changedIds.add(id);
        // The next search tries again, and it is the one to report a failure.
        this.#update().catch(() => {});
      }
    };
    const onEnd = () => {
      this.#isWatching = false;
    };
    follow().then(onEnd, onEnd);
  }

  async #updateNow(): Promise<void> {
    // The searches that waited for the last update go first, and a burst of changes comes in whole.
    await setImmediate();
    const ids = this.#changedIds;
    const needsScan = this.#needsScan;
    this.#changedIds = new Set();
    this.#needsScan = false;
    this.#isUpdating = true;
    const { ranking, cutShort } = this.index;
    const bytesBefore = ranking.bytes;
    const hasHeard = ids.size > 0;
    try {
      if (needsScan) for (const id of await this.#idsThatDiffer()) ids.add(id);
      await this.#readAgain(ids);
      if (ranking.bytes < bytesBefore) await this.#readAgain([...cutShort]);
    } catch (error) {
      for (const id of ids) this.#changedIds.add(id);
      this.#needsScan = true;
      throw error;
    } finally {
      this.#isUpdating = false;
      this.#isUnconfirmed = hasHeard || ranking.bytes !== bytesBefore || (this.#isUnconfirmed && !needsScan);
      if (needsScan || ranking.bytes > bytesBefore) this.#onGrowth();
    }
  }

  /** Reads no bodies, so a `reset` costs little more than the changes that it stands for. */
  async #idsThatDiffer(): Promise<Set<string>> {
    const ids = new Set(this.index.ids());
    let cursor: string | undefined;
    do {
      const page = await this.#sources.registry.listSummaries({ limit: MAX_PAGE_SIZE, cursor }, this.#scope);
      await paced(() => {
        for (const app of page.items) {
          if (this.index.isCurrent(app)) ids.delete(app.id);
          else if (this.#owns(app)) ids.add(app.id);
        }
      });
      cursor = page.nextCursor;
    } while (cursor !== undefined);
    return ids;
  }

  async #readAgain(allIds: Iterable<string>): Promise<void> {
    const { registry, indexFrom, batches, closed } = this.#sources;
    for (const batch of slices(allIds, BATCH_SIZE)) {
      await batches.pass(async () => {
        closed.throwIfAborted();
        const listed = await listedAmong(batch, (ids) => registry.listSummaries({ ids }, this.#scope));
        const own = listed.filter((app) => this.#owns(app)).map(({ id }) => id);
        const apps = await listedAmong(own, (ids) => indexFrom.list({ ids }, this.#scope));
        for (const id of batch) await this.index.remove(id);
        // An id may have passed to another owner between the two reads.
        for (const app of apps) if (this.#owns(app)) await this.index.add(app);
      });
    }
  }

  /** A user also sees the tenant's apps, which have an index of their own. */
  #owns({ owner }: Pick<AppSummary, "owner">): boolean {
    return this.#scope.unscoped === true || ownerKey(owner) === ownerKey(this.#scope.caller);
  }
}

/** Those of `ids` that a page would show. A retired app answers to its id, but is on no page. */
async function listedAmong<App extends { retired?: true }>(
  ids: readonly string[],
  list: (ids: readonly string[]) => Promise<Page<App>>,
): Promise<App[]> {
  const { items } = await withoutDamaged(ids, list);
  return items.filter((app) => !app.retired);
}
