import { quote } from "../../core/errors.ts";
import { DamagedRecord } from "../model/errors.ts";
import type { Rollback } from "../model/types.ts";
import {
  type CheckpointRecord,
  type EntryVersionRecord,
  type ForkRecord,
  NAMES,
  type RollbackRecord,
  readRange,
} from "./records.ts";
import type { EntryStore, Head, StoredRecord } from "./store.ts";
import { EMPTY_TREE } from "./versions.ts";

/** Reads every record that `head` leads to, and gives one line for each that is damaged, missing or misplaced. */
export async function verifyHistory(store: EntryStore, head: Head): Promise<string[]> {
  const audit = new HistoryAudit(store);
  let tree = EMPTY_TREE;
  for await (const fork of audit.records<ForkRecord>(NAMES.fork, 0, head.forkCount)) {
    if (fork) tree = tree.withChild(fork.version, fork.parent);
  }
  const knowsParents = tree.forkDigest === head.forkDigest;
  if (!knowsParents && tree.forkCount === head.forkCount)
    audit.note("head", "does not match the fork records");

  const commitIds: (string | undefined)[] = [""];
  for await (const record of audit.records<EntryVersionRecord>(NAMES.version, 1, head.newestVersion + 1)) {
    const version = commitIds.push(record?.commitId) - 1;
    if (!record) continue;
    const parent = knowsParents ? commitIds[tree.parentOf(version) as number] : undefined;
    if (parent !== undefined && parent !== record.parentCommitId)
      audit.note(record.name, "is not its parent's child");
    if (version === head.version && record.commitId !== head.commitId)
      audit.note(record.name, "is not the head's");
    await audit.slices("changes", record.commitId, record.moreSlices);
    if (record.checkpointed) await audit.checkpoint(record.commitId);
  }
  await audit.rollbacks(head);
  return audit.problems;
}

export class HistoryAudit {
  readonly problems: string[] = [];
  readonly #store: EntryStore;

  constructor(store: EntryStore) {
    this.#store = store;
  }

  note(name: string, problem: string): void {
    this.problems.push(`The entry record ${quote(name)} ${problem}.`);
  }

  /** Gives `undefined` for a record that is damaged or missing, and notes it. */
  async *records<T extends StoredRecord>(
    nameOf: (index: number) => string,
    from: number,
    to: number,
    isRequired = true,
  ): AsyncGenerator<T | undefined> {
    for (let index = from; index < to; ) {
      try {
        for await (const [name, record] of readRange<T>(this.#store, nameOf, index, to)) {
          if (!record && isRequired) this.note(name, "is missing");
          index++;
          yield record;
        }
      } catch (error) {
        if (!(error instanceof DamagedRecord)) throw error;
        this.note(nameOf(index++), "is damaged");
        yield undefined;
      }
    }
  }

  /** Gives those that are sound. Without a head to count them, they end at the first that is not. */
  async rollbacks(head: Head | undefined): Promise<Rollback[]> {
    const count = head ? (head.rollbackCount ?? 0) : Number.MAX_SAFE_INTEGER;
    const sound: Rollback[] = [];
    for await (const record of this.records<RollbackRecord>(NAMES.rollback, 0, count)) {
      if (record) sound.push(record.rollback);
      else if (!head) break;
    }
    return sound;
  }

  /** Gives whether they are all sound, as does `checkpoint`. */
  async slices(of: "changes" | "checkpoint", commitId: string, count: number): Promise<boolean> {
    const before = this.problems.length;
    for await (const _ of this.records((index) => NAMES.slice(of, commitId, index), 0, count));
    return this.problems.length === before;
  }

  /** One that was never finished is no damage: readers pass over it. */
  async checkpoint(commitId: string): Promise<boolean> {
    const before = this.problems.length;
    for await (const record of this.records<CheckpointRecord>(
      () => NAMES.checkpoint(commitId),
      0,
      1,
      false,
    )) {
      if (record) await this.slices("checkpoint", commitId, record.slices);
    }
    return this.problems.length === before;
  }
}
