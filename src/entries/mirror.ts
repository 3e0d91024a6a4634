import { LRUCache } from "lru-cache";
import type { Proposal } from "./commits.ts";
import { EntryError } from "./errors.ts";
import { BrokenHistory } from "./records.ts";
import { Replay } from "./replay.ts";
import { subjectOf } from "./row.ts";
import { Serial } from "./serial.ts";
import type { Durable, State } from "./state.ts";
import type { EntryStore, Head } from "./store.ts";
import type { Entry } from "./types.ts";
import { Version, type VersionTree } from "./versions.ts";
import { View } from "./view.ts";

/** Earlier heads share most of their structure with the current one, and make a rollback cheap. */
const RECENT_STATES = 16;
/** Past this many changes it is quicker to forget the warm entries than to correct them. */
const MAX_WARM_CORRECTIONS = 1000;
const READ_ATTEMPTS = 3;
const FOLLOW_DELAY_MS = 500;

interface MirrorEvents {
  /** The view has moved. */
  onChange(): void;
  onError(error: unknown): void;
}

/** Keeps the effective state in memory, following the store's head. It never waits for handlers. */
export class Mirror {
  /** Written only by `#show`, inside `#updates`. */
  #view = View.empty;
  /** The very object that the store gave for the view's head, so that a read compares no fields. */
  #storeHead: Head | undefined;
  /** Entries that have been read. Invariant: each is the view's entry for that id. */
  #warm = new Map<string, Entry>();
  /** This registry's write in flight, which need not be read back from the store. */
  #proposed: Durable | undefined;
  #followTimer: NodeJS.Timeout | undefined;
  readonly #store: EntryStore;
  readonly #events: MirrorEvents;
  readonly #recent = new LRUCache<number, State>({ max: RECENT_STATES });
  readonly #updates = new Serial();
  readonly #catchUp = this.#updates.coalesce(() => this.#reachHead());
  readonly #latestTree = () => this.#view.durable.tree;

  constructor(store: EntryStore, events: MirrorEvents) {
    this.#store = store;
    this.#events = events;
    store.onChange(() => this.#followInBackground());
  }

  /** Not promised: freshness. */
  get view(): View {
    return this.#view;
  }

  /** The entry, if it exists and can be had with no wait. This is the whole of a warm `get`. */
  leasedEntry(id: string): Entry | undefined {
    const head = this.#store.leasedHead();
    if (head === undefined || head !== this.#storeHead) return undefined;
    return this.#warm.get(id) ?? this.#warmUp(id);
  }

  /** A view within the staleness bound or, if `fresh`, one that holds every write before this call. */
  async sync(fresh: boolean): Promise<View> {
    const head = await this.#store.head(fresh);
    if (head !== this.#storeHead) await this.#catchUp();
    return this.#view;
  }

  version(id: number): Version {
    return new Version(id, this.#latestTree);
  }

  /** The content of one of the view's versions. */
  async stateAt(view: View, version: number): Promise<State> {
    const { head, tree, state } = view.durable;
    if (version === state.version) return state;
    return this.#readHistory(head, async (latest) => {
      const latestTree = await tree.follow(this.#store, latest);
      return this.#replay(latestTree).run(latestTree.idOf(version));
    });
  }

  /** Gives `false` if another writer moved the head first. */
  async commit({ commit, durable }: Proposal): Promise<boolean> {
    this.#proposed = durable;
    try {
      if (!(await this.#store.commit(commit))) return false;
      await this.#updates.run(async () => {
        if (this.#view.durable.head.stamp !== commit.expectedStamp) return;
        this.#show(await this.#view.withDurable(durable), undefined);
      });
      // A store that loses this write before it has followed it sees no change to announce.
      this.#followLater();
      return true;
    } finally {
      this.#proposed = undefined;
    }
  }

  /** Changes the overlays of the latest view. */
  updateOverlays(update: (view: View) => Promise<View>): Promise<void> {
    return this.#updates.run(async () => this.#show(await update(this.#view), this.#storeHead));
  }

  #warmUp(id: string): Entry | undefined {
    const entry = typeof id === "string" ? this.#view.get(id)?.entry : undefined;
    if (entry) this.#warm.set(id, entry);
    return entry;
  }

  async #followInBackground(): Promise<void> {
    // A registry that has never been used loads nothing.
    if (this.#view === View.empty) return;
    try {
      await this.#catchUp();
    } catch (error) {
      if (!(error instanceof EntryError && error.code === "UNAVAILABLE")) this.#events.onError(error);
      else if (error.retryable) this.#followLater();
    }
  }

  #followLater(): void {
    clearTimeout(this.#followTimer);
    this.#followTimer = setTimeout(() => this.#followInBackground(), FOLLOW_DELAY_MS).unref();
  }

  async #reachHead(): Promise<void> {
    await this.#readHistory(await this.#store.head(false), async (head) => {
      const view = this.#view;
      const held = [view.durable, this.#proposed].find((durable) => durable?.head.stamp === head.stamp);
      if (held) return this.#show(await view.withDurable(held), head);
      const tree = await view.durable.tree.follow(this.#store, head);
      const replay = this.#replay(tree);
      const state = await replay.run(head.version, head.commitId);
      this.#show(await view.withDurable({ head, tree, state }, replay.newlyTouchedIds), head);
    });
  }

  /** Records that do not fit are damage only if the store has not gone back since `head` was read. */
  async #readHistory<T>(first: Head, read: (head: Head) => Promise<T>): Promise<T> {
    for (let head = first, attempt = 1; ; attempt++) {
      try {
        return await read(head);
      } catch (error) {
        if (!(error instanceof BrokenHistory) || attempt === READ_ATTEMPTS) throw error;
        const latest = await this.#store.head(true);
        if (latest.stamp === head.stamp) throw error;
        head = latest;
      }
    }
  }

  #replay(tree: VersionTree): Replay {
    const { state, head } = this.#view.durable;
    const known = (version: number) => (version === state.version ? state : this.#recent.peek(version));
    return new Replay({
      store: this.#store,
      tree,
      known,
      current: state.entries,
      newestSeen: head.newestVersion,
    });
  }

  /** There is no await in here, so no read sees half a change. */
  #show(view: View, storeHead: Head | undefined): void {
    const previous = this.#view;
    const changes = this.#warm.size === 0 ? [] : previous.changesTo(view, MAX_WARM_CORRECTIONS);
    if (changes.length >= MAX_WARM_CORRECTIONS) this.#warm = new Map();
    for (const change of changes) {
      const { id } = subjectOf(change).entry;
      if (!change.after) this.#warm.delete(id);
      else if (this.#warm.has(id)) this.#warm.set(id, change.after.entry);
    }
    const { state } = previous.durable;
    if (state !== view.durable.state) this.#recent.set(state.version, state);
    this.#view = view;
    this.#storeHead = storeHead;
    this.#events.onChange();
  }
}
