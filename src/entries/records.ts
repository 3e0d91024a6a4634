import { quote } from "../core/errors.ts";
import { deepFreeze } from "../core/json.ts";
import { EntryError } from "./errors.ts";
import { type Change, newRow, type Row, subjectOf } from "./row.ts";
import type { EntryStore, StoredRecord } from "./store.ts";
import type { Entry, Resolution } from "./types.ts";

// The records of a history. Their names and shapes are the storage format.

export const versionName = (id: number) => `version:${id}`;
export const forkName = (index: number) => `fork:${index}`;
export const checkpointName = (commitId: string) => `checkpoint:${commitId}`;
/** The slices of a version or a checkpoint are named by commit id, so no other history's can pass for them. */
export const sliceName = (of: "changes" | "checkpoint", commitId: string, index: number) =>
  `${of}:${commitId}:${index}`;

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
export type StoredChange = StoredEntry | string;

export interface SliceRecord extends StoredRecord {
  readonly changes: readonly StoredChange[];
}

/** It holds the first slice of its changes itself. */
export interface VersionRecord extends SliceRecord {
  readonly commitId: string;
  readonly parentCommitId: string;
  readonly moreSlices: number;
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

const SLICE_BYTES = 128 * 1024;
const MAX_NAMES_PER_READ = 256;

/** The records do not fit together: they are damaged, or the store went back while they were read. */
export class BrokenHistory extends EntryError {
  constructor(name: string, problem: string) {
    super("INTERNAL", `The stored record ${quote(name)} ${problem}. Restore the store from a backup.`);
  }
}

export function storeChange(change: Change): StoredChange {
  return change.after ? storeRow(change.after) : subjectOf(change).entry.id;
}

export function storeRow({ entry: { id, kind, meta, data }, owner, root, bytes }: Row): StoredEntry {
  return data === undefined
    ? [id, kind, owner, root, bytes, meta]
    : [id, kind, owner, root, bytes, meta, data];
}

export function idOf(change: StoredChange): string {
  return typeof change === "string" ? change : change[0];
}

export function bytesOf(change: StoredChange): number {
  return typeof change === "string" ? change.length : change[4];
}

/** Gives `existing` itself if it is that very entry, so that states go on sharing it. */
export function restoreRow([id, kind, owner, root, bytes, meta, data]: StoredEntry, existing?: Row): Row {
  const entry = { id, kind, meta, data };
  const unchanged =
    existing?.bytes === bytes &&
    existing.owner === owner &&
    existing.root === root &&
    JSON.stringify(existing.entry) === JSON.stringify(entry);
  return unchanged ? existing : newRow(deepFreeze(entry), bytes, owner, root);
}

/** Runs of stored changes, each small enough to encode or decode in a millisecond or two. */
export function* inSlices<T>(
  items: Iterable<T>,
  store: (item: T) => StoredChange,
): Generator<StoredChange[]> {
  let slice: StoredChange[] = [];
  let bytes = 0;
  for (const item of items) {
    const change = store(item);
    if (bytes > 0 && bytes + bytesOf(change) > SLICE_BYTES) {
      yield slice;
      slice = [];
      bytes = 0;
    }
    slice.push(change);
    bytes += bytesOf(change);
  }
  if (slice.length > 0) yield slice;
}

/** Reads the records numbered `from` up to but not including `to`, a short reply at a time. */
export async function* readRange<T extends StoredRecord>(
  store: EntryStore,
  nameOf: (index: number) => string,
  from: number,
  to: number,
): AsyncGenerator<[name: string, record: T | undefined]> {
  for (let index = from; index < to; ) {
    const names = Array.from({ length: Math.min(to - index, MAX_NAMES_PER_READ) }, (_, n) =>
      nameOf(index + n),
    );
    const records = await store.read(names);
    for (const [n, record] of records.entries()) yield [names[n] as string, record as T | undefined];
    index += records.length;
  }
}
