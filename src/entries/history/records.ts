import { quote } from "../../core/errors.ts";
import { deepFreeze } from "../../core/json.ts";
import { slices } from "../../core/slices.ts";
import { DamagedRecord } from "../model/errors.ts";
import { type Edit, type EntryNode, newNode, subjectOf } from "../model/node.ts";
import type { PathTree } from "../model/references.ts";
import type { Entry, Label, Resolution, Rollback } from "../model/types.ts";
import type { EntryStore, StoredRecord } from "./store.ts";

// The records of a history. Their names and shapes are the storage format.

export const NAMES = {
  version: (id: number) => `version:${id}`,
  fork: (index: number) => `fork:${index}`,
  rollback: (index: number) => `rollback:${index}`,
  checkpoint: (commitId: string) => `checkpoint:${commitId}`,
  /** The slices of a version or a checkpoint are named by commit id, so no other history's can pass for them. */
  slice: (of: "changes" | "checkpoint", commitId: string, index: number) => `${of}:${commitId}:${index}`,
};

type StoredEntry = readonly [
  id: string,
  kind: string,
  owner: string,
  root: boolean,
  bytes: number,
  meta: Entry["meta"],
  data?: unknown,
];

/** An entry as it now is, or the id of a deleted one. */
export type StoredEdit = StoredEntry | string;

export interface SliceRecord extends StoredRecord {
  readonly changes: readonly StoredEdit[];
}

/** It holds the first slice of its changes itself. */
export interface EntryVersionRecord extends SliceRecord {
  readonly commitId: string;
  readonly parentCommitId: string;
  readonly moreSlices: number;
  /** Release 0.1.0 stored none. */
  readonly label?: Label;
  /** Absent when it is the parent's; `null` when there no longer is one. */
  readonly resolution?: Resolution | null;
  /** What reading this version costs from the nearest checkpoint, in bytes. */
  readonly replayCost: number;
  /** Its writer set out to store a checkpoint of it, and may not have finished. */
  readonly checkpointed: boolean;
}

/** Written after its slices, so it vouches for them. */
export interface CheckpointRecord extends StoredRecord {
  readonly slices: number;
  readonly resolution: Resolution | null;
}

/** A version whose parent is not the version just before it. */
export interface ForkRecord extends StoredRecord {
  readonly version: number;
  readonly parent: number;
}

export interface RollbackRecord extends StoredRecord {
  readonly rollback: Rollback;
}

const SLICE_BYTES = 128 * 1024;
const MAX_NAMES_PER_READ = 256;

/** The records do not fit together: they are damaged, or the store went back while they were read. */
export class BrokenHistory extends DamagedRecord {
  constructor(name: string, problem: string) {
    super(
      `The stored record ${quote(name)} ${problem}. Run "hotshelf verify --repair", or restore a backup.`,
    );
  }
}

export function storeEdit(edit: Edit): StoredEdit {
  return edit.after ? storeNode(edit.after) : subjectOf(edit).entry.id;
}

export function storeNode({ entry: { id, kind, meta, data }, owner, root, bytes }: EntryNode): StoredEntry {
  return data === undefined
    ? [id, kind, owner, root, bytes, meta]
    : [id, kind, owner, root, bytes, meta, data];
}

export function idOf(edit: StoredEdit): string {
  return typeof edit === "string" ? edit : edit[0];
}

export function sizeOfEdit(edit: StoredEdit): number {
  return typeof edit === "string" ? edit.length : edit[4];
}

/** Gives `existing` itself if it is that very entry, so that states go on sharing it. */
export function restoreNode(
  [id, kind, owner, root, bytes, meta, data]: StoredEntry,
  existing: EntryNode | undefined,
  paths: PathTree,
): EntryNode {
  const entry = { id, kind, meta, data };
  const unchanged =
    existing?.bytes === bytes &&
    existing.owner === owner &&
    existing.root === root &&
    JSON.stringify(existing.entry) === JSON.stringify(entry);
  return unchanged ? existing : newNode(deepFreeze(entry), bytes, paths, owner, root);
}

/** Runs of stored changes, each small enough to encode or decode in a millisecond or two. */
export function* inSlices<T>(items: Iterable<T>, store: (item: T) => StoredEdit): Generator<StoredEdit[]> {
  function* stored() {
    for (const item of items) yield store(item);
  }
  yield* slices(stored(), SLICE_BYTES, sizeOfEdit);
}

/** Reads the records numbered `from` up to but not including `to`, a short reply at a time. */
export async function* readRange<T extends StoredRecord>(
  store: Pick<EntryStore, "read">,
  nameOf: (index: number) => string,
  from: number,
  to: number,
): AsyncGenerator<[name: string, record: T | undefined]> {
  for (let index = from; index < to; ) {
    const length = Math.min(to - index, MAX_NAMES_PER_READ);
    const names = Array.from({ length }, (_, n) => nameOf(index + n));
    const records = await store.read(names);
    for (const [n, record] of records.entries()) yield [names[n] as string, record as T | undefined];
    index += records.length;
  }
}

/** As `readRange`, of records that must be there. */
export async function* requireRange<T extends StoredRecord>(
  ...range: Parameters<typeof readRange>
): AsyncGenerator<T> {
  for await (const [name, record] of readRange<T>(...range)) {
    if (!record) throw new BrokenHistory(name, "is missing");
    yield record;
  }
}
