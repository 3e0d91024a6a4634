import { LRUCache } from "lru-cache";
import { Mutex } from "../../core/mutex.ts";
import { EntryError, notFound } from "../model/errors.ts";
import { type Edit, subjectOf } from "../model/node.ts";
import type { PathTree } from "../model/references.ts";
import type { Entry, Label, Rollback } from "../model/types.ts";
import type { CommitDraft } from "./drafts.ts";
import { EffectiveState } from "./effective-state.ts";
import {
  BrokenHistory,
  type EntryVersionRecord,
  NAMES,
  type RollbackRecord,
  requireRange,
} from "./records.ts";
import { Replay } from "./replay.ts";
import type { Durable, VersionState } from "./state.ts";
import type { EntryStore, Head, Turn } from "./store.ts";
import { Version, type VersionTree } from "./versions.ts";

/** Earlier heads share most of their structure with the current one, and make a rollback cheap. */
const RECENT_STATES = 16;
/** Past this many changes it is quicker to forget the warm entries than to correct them. */
const MAX_WARM_CORRECTIONS = 1000;
const READ_ATTEMPTS = 3;
const FOLLOW_DELAY_MS = 500;

interface LocalStateEvents {
  /** The effective state has moved. */
  onChange(): void;
  onError(error: unknown): void;
}

/** Keeps the effective state in memory, following the store's head. It never waits for handlers. */
export class LocalState {
  /** Written only by `#show`, inside `#updates`. */
  #effective = EffectiveState.empty;
  /** The very object that the store gave for the effective state's head, so that a read compares no fields. */
  #storeHead: Head | undefined;
  /** Entries that have been read. Invariant: each is the effective state's entry for that id. */
  #warm = new Map<string, Entry>();
  /** This registry's write in flight, which need not be read back from the store. */
  #drafted: Durable | undefined;
  #followTimer: NodeJS.Timeout | undefined;
  readonly #store: EntryStore;
  readonly #paths: PathTree;
  readonly #events: LocalStateEvents;
  readonly #recent = new LRUCache<number, VersionState>({ max: RECENT_STATES });
  /** Heads that were built one on another share a token, so their descent needs no read. */
  readonly #runs = new WeakMap<VersionState, object>();
  readonly #updates = new Mutex();
  readonly #catchUp = this.#updates.coalesce(() => this.#reachHead());
  readonly #latestTree = () => this.#effective.durable.tree;

  constructor(store: EntryStore, paths: PathTree, events: LocalStateEvents) {
    this.#paths = paths;
    this.#store = store;
    this.#events = events;
    store.onChange(() => this.#followInBackground());
  }

  /** Not promised: freshness. */
  get effective(): EffectiveState {
    return this.#effective;
  }

  /** The entry, if it exists and can be had with no wait. This is the whole of a warm `get`. */
  leasedEntry(id: string): Entry | undefined {
    const head = this.#store.leasedHead();
    if (head === undefined || head !== this.#storeHead) return undefined;
    return this.#warm.get(id) ?? this.#warmUp(id);
  }

  /** An effective state within the staleness bound or, if `fresh`, one that holds every write before this call. */
  async sync(fresh: boolean): Promise<EffectiveState> {
    const head = await this.#store.head(fresh);
    if (head !== this.#storeHead) await this.#catchUp();
    return this.#effective;
  }

  version({ version, label }: VersionState): Version {
    return new Version(version, this.#latestTree, new Map([[version, label]]));
  }

  /** The versions numbered `from` to `to`, read from the store. */
  versions({ durable }: EffectiveState, from: number, to: number): Promise<Version[]> {
    return this.#readHistory(durable.head, async ({ newestVersion }) => {
      const labels = new Map<number, Label | undefined>(from === 0 ? [[0, undefined]] : []);
      const end = Math.min(to, newestVersion) + 1;
      const records = requireRange<EntryVersionRecord>(this.#store, NAMES.version, Math.max(from, 1), end);
      for await (const { label } of records) labels.set(from + labels.size, label);
      if (labels.size === 0) throw notFound(`There is no longer a version ${from}`);
      return Array.from(labels.keys(), (id) => new Version(id, this.#latestTree, labels));
    });
  }

  rollbacks({ durable }: EffectiveState): Promise<Rollback[]> {
    return this.#readHistory(durable.head, async ({ rollbackCount = 0 }) => {
      const all: Rollback[] = [];
      const records = requireRange<RollbackRecord>(this.#store, NAMES.rollback, 0, rollbackCount);
      for await (const { rollback } of records) all.push({ ...rollback });
      return all;
    });
  }

  /** Whether the head is `base` or one of its descendants, and not a version of another history. */
  async descends({ state, tree }: Durable, base: VersionState): Promise<boolean> {
    if (state.commitId === base.commitId) return true;
    if (!tree.descends(state.version, base.version)) return false;
    if (this.#runs.has(base) && this.#runs.get(base) === this.#runs.get(state)) return true;
    return this.isStored(base);
  }

  /** A restore or a failover can take a version away, and give its number to another. */
  async isStored({ version, commitId }: VersionState): Promise<boolean> {
    if (version === 0) return true;
    const [record] = (await this.#store.read([NAMES.version(version)])) as [EntryVersionRecord?];
    return record?.commitId === commitId;
  }

  /** The content of one of the effective state's versions. */
  async stateAt(effective: EffectiveState, version: number): Promise<VersionState> {
    const { head, tree, state } = effective.durable;
    if (version === state.version) return state;
    return this.#readHistory(head, async (latest) => {
      const latestTree = await tree.follow(this.#store, latest);
      return this.#replay(latestTree).run(latestTree.idOf(version));
    });
  }

  /** Gives `false` if another writer moved the head first, or has the turn. */
  async commit({ commit, durable }: CommitDraft, turn?: Turn): Promise<boolean> {
    this.#drafted = durable;
    try {
      if (!(await this.#store.commit(commit, turn))) return false;
      await this.#updates.run(async () => {
        if (this.#effective.durable.head.stamp !== commit.expectedStamp) return;
        this.#show(await this.#effective.withDurable(durable), undefined);
      });
      // A store that loses this write before it has followed it sees no change to announce.
      this.#followLater();
      return true;
    } finally {
      this.#drafted = undefined;
    }
  }

  /** `steps` lead from `before` to `after`. */
  async applyOverlay(owner: string, steps: readonly Edit[], before: EffectiveState, after: EffectiveState) {
    await this.#updates.run(async () => {
      const latest = this.#effective;
      if (latest === before) return this.#show(after, this.#storeHead);
      // Another replica's change came in while handlers ran. A durable entry wins, and what it displaced stays dropped.
      const applicable = steps.filter((step) => latest.get(subjectOf(step).entry.id) === step.before);
      this.#show(await latest.withOverlay(owner, applicable), this.#storeHead);
    });
  }

  #warmUp(id: string): Entry | undefined {
    const entry = typeof id === "string" ? this.#effective.get(id)?.entry : undefined;
    if (entry) this.#warm.set(id, entry);
    return entry;
  }

  async #followInBackground(): Promise<void> {
    // A registry that has never been used loads nothing.
    if (this.#effective === EffectiveState.empty) return;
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
      const effective = this.#effective;
      const held = [effective.durable, this.#drafted].find((durable) => durable?.head.stamp === head.stamp);
      if (held) return this.#show(await effective.withDurable(held), head);
      const tree = await effective.durable.tree.follow(this.#store, head);
      const replay = this.#replay(tree);
      const state = await replay.run(head.version, head.commitId);
      this.#show(await effective.withDurable({ head, tree, state }, replay.newlyTouchedIds), head);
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
    const { state, head } = this.#effective.durable;
    const known = (version: number) => (version === state.version ? state : this.#recent.peek(version));
    const newestSeen = head.newestVersion;
    return new Replay({
      store: this.#store,
      tree,
      known,
      current: state.entries,
      newestSeen,
      paths: this.#paths,
    });
  }

  /** There is no await in here, so no read sees half a change. */
  #show(effective: EffectiveState, storeHead: Head | undefined): void {
    const previous = this.#effective;
    const edits = this.#warm.size === 0 ? [] : previous.editsTo(effective, MAX_WARM_CORRECTIONS);
    if (edits.length >= MAX_WARM_CORRECTIONS) this.#warm = new Map();
    for (const edit of edits) {
      const { id } = subjectOf(edit).entry;
      if (!edit.after) this.#warm.delete(id);
      else if (this.#warm.has(id)) this.#warm.set(id, edit.after.entry);
    }
    const { state } = previous.durable;
    const next = effective.durable.state;
    if (state !== next) {
      this.#recent.set(state.version, state);
      this.#runs.set(next, (next.builtOn === state.commitId && this.#runs.get(state)) || {});
    }
    this.#effective = effective;
    this.#storeHead = storeHead;
    this.#events.onChange();
  }
}
