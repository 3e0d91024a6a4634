import { deepFreeze } from "../../core/json.ts";
import { forEachPaced } from "../../core/pacer.ts";
import type { EntrySet } from "../model/entry-set.ts";
import { DamagedRecord } from "../model/errors.ts";
import type { Edit } from "../model/node.ts";
import type { PathTree } from "../model/references.ts";
import type { Resolution } from "../model/types.ts";
import type { CheckpointRecord, EntryVersionRecord, SliceRecord, StoredEdit } from "./records.ts";
import { BrokenHistory, idOf, NAMES, readRange, restoreNode } from "./records.ts";
import { EMPTY_DURABLE, type VersionState } from "./state.ts";
import type { EntryStore } from "./store.ts";
import type { VersionTree } from "./versions.ts";

const VERSIONS_PER_READ = 128;

/** What a replay can read from, and start from. */
interface ReplayContext {
  readonly store: Pick<EntryStore, "read">;
  readonly tree: VersionTree;
  /** A state in memory with this number. It may belong to a history that the store has lost. */
  known(version: number): VersionState | undefined;
  /** The result shares with this set every entry that they have in common. */
  readonly current: EntrySet;
  readonly newestSeen: number;
  readonly paths: PathTree;
}

/**
 * Builds a version's state. It walks towards version 0, keeping the first word on each id, until it
 * meets a state in memory or a checkpoint. Each record must be the one that its child names.
 */
export class Replay {
  /** The ids that were written or deleted, on the way, by versions above `newestSeen`. */
  readonly newlyTouchedIds: string[] = [];
  readonly #context: ReplayContext;
  readonly #latest = new Map<string, StoredEdit>();
  #resolution: Resolution | null | undefined;
  #target: EntryVersionRecord | undefined;

  constructor(context: ReplayContext) {
    this.#context = context;
  }

  async run(version: number, commitId?: string): Promise<VersionState> {
    const base = await this.#walk(version, commitId);
    if (!this.#target) return base as VersionState;
    return {
      version,
      commitId: this.#target.commitId,
      replayCost: this.#target.replayCost,
      label: this.#target.label,
      builtOn: base?.commitId,
      entries: await this.#buildEntries(base?.entries),
      resolution:
        this.#resolution === undefined ? base?.resolution : (deepFreeze(this.#resolution) ?? undefined),
    };
  }

  /** Gives the state that it met, or `undefined` once it has read the whole of the target. */
  async #walk(target: number, targetCommitId: string | undefined): Promise<VersionState | undefined> {
    const { store, tree, known } = this.#context;
    let commitId = targetCommitId;
    let fetched: (EntryVersionRecord | undefined)[] = [];
    let nearKnownState = false;
    for (let version = target; version > 0; version = tree.parentOf(version) as number) {
      const state = known(version);
      if (state && state.commitId === commitId) return state;
      if (fetched.length === 0) {
        const { names, reachesKnownState } = this.#nextNames(version);
        fetched = (await store.read(names)) as typeof fetched;
        nearKnownState = reachesKnownState && fetched.length === names.length;
      }
      const record = fetched.shift();
      if (!record) throw new BrokenHistory(NAMES.version(version), "is missing");
      if (commitId !== undefined && record.commitId !== commitId) {
        throw new BrokenHistory(record.name, "belongs to another history");
      }
      if (state?.commitId === record.commitId) return state;
      this.#target ??= record;
      if (record.checkpointed && !nearKnownState && (await this.#readCheckpoint(record).catch(passOver)))
        return undefined;
      await this.#readEdits(record, version > this.#context.newestSeen);
      commitId = record.parentCommitId;
    }
    if (commitId) throw new BrokenHistory(NAMES.version(target), "has an ancestor in another history");
    return this.#target ? undefined : EMPTY_DURABLE.state;
  }

  #nextNames(from: number): { names: string[]; reachesKnownState: boolean } {
    const { tree, known } = this.#context;
    const names = [NAMES.version(from)];
    if (known(from)) return { names, reachesKnownState: false };
    let version = tree.parentOf(from) as number;
    for (; version > 0 && names.length < VERSIONS_PER_READ; version = tree.parentOf(version) as number) {
      if (known(version)) return { names, reachesKnownState: true };
      names.push(NAMES.version(version));
    }
    return { names, reachesKnownState: false };
  }

  async #readEdits(record: EntryVersionRecord, isNew: boolean): Promise<void> {
    const take = ({ changes: edits }: SliceRecord) => {
      this.#note(edits, record.resolution);
      if (isNew) for (const edit of edits) this.newlyTouchedIds.push(idOf(edit));
    };
    take(record);
    if (record.moreSlices === 0) return;
    for await (const [name, slice] of this.#slices("changes", record.commitId, record.moreSlices)) {
      if (!slice) throw new BrokenHistory(name, "is missing");
      take(slice);
    }
  }

  /**
   * A checkpoint only saves time, so one that is unfinished or damaged is passed over. What was
   * read of it stays true: it is that version's word on those ids.
   */
  async #readCheckpoint({ commitId }: EntryVersionRecord): Promise<boolean> {
    const [checkpoint] = (await this.#context.store.read([NAMES.checkpoint(commitId)])) as [
      CheckpointRecord?,
    ];
    if (!checkpoint) return false;
    for await (const [, slice] of this.#slices("checkpoint", commitId, checkpoint.slices)) {
      if (!slice) return false;
      this.#note(slice.changes);
    }
    this.#note([], checkpoint.resolution);
    return true;
  }

  #slices(of: "changes" | "checkpoint", commitId: string, count: number) {
    return readRange<SliceRecord>(this.#context.store, (index) => NAMES.slice(of, commitId, index), 0, count);
  }

  #note(edits: readonly StoredEdit[], resolution?: Resolution | null): void {
    if (this.#resolution === undefined) this.#resolution = resolution;
    for (const edit of edits) if (!this.#latest.has(idOf(edit))) this.#latest.set(idOf(edit), edit);
  }

  /** Without a base, what was read is the whole state, and it is built as a change to the current one. */
  async #buildEntries(base: EntrySet | undefined): Promise<EntrySet> {
    const start = base ?? this.#context.current;
    const edits: Edit[] = [];
    await forEachPaced(this.#latest.values(), (edit) => {
      const before = start.get(idOf(edit));
      const after = typeof edit === "string" ? undefined : restoreNode(edit, before, this.#context.paths);
      if (before !== after) edits.push({ before, after });
    });
    await forEachPaced(base ? [] : start.nodes(), (before) => {
      if (!this.#latest.has(before.entry.id)) edits.push({ before, after: undefined });
    });
    return start.with(edits);
  }
}

function passOver(error: unknown): false {
  if (error instanceof DamagedRecord) return false;
  throw error;
}
