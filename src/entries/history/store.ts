/** The one value in a store that changes. A store compares `stamp` and gives the rest no meaning. */
export interface Head {
  /** Random, and new with every write of the head. */
  readonly stamp: string;
  readonly version: number;
  /** Tells this version from another with the same number, which a restore can bring about. */
  readonly commitId: string;
  /** The highest version id issued. */
  readonly newestVersion: number;
  /** How many versions start a branch, and a hash chained over them. */
  readonly forkCount: number;
  readonly forkDigest: string;
  /** Bytes of history not yet spent on checkpoints, which therefore never outgrow it. */
  readonly checkpointBudget: number;
  /** How many rollbacks are recorded. Absent until the first. */
  readonly rollbackCount?: number;
}

export const EMPTY_HEAD: Head = Object.freeze({
  stamp: "",
  version: 0,
  commitId: "",
  newestVersion: 0,
  forkCount: 0,
  forkDigest: "",
  checkpointBudget: 0,
});

/** Plain JSON, written once and never changed. */
export interface StoredRecord {
  readonly name: string;
}

export interface Commit {
  /** The stamp that the head must still have. */
  readonly expectedStamp: string;
  readonly head: Head;
  readonly records: readonly StoredRecord[];
  /** It only deletes entries or moves the head, so a store that is full should still take it. */
  readonly addsNoEntries: boolean;
}

/** While it lasts, the store refuses other writers' commits. It only spares retries: safety rests on the stamp. */
export interface Turn {
  readonly id: string;
  /** For a turn that no commit has ended. It never rejects. */
  end(): Promise<void>;
}

/** A head with compare-and-set, and named records. Every rule of the registry lives above it. */
export interface EntryStore {
  /**
   * The head, if it is known to be fresh enough with no wait. It is on the path of every `get`, and
   * gives the same object until the head changes.
   */
  leasedHead(): Head | undefined;
  /** A head within the staleness bound, or the very latest if `fresh`; never older than this store's writes. */
  head(fresh: boolean): Promise<Head>;
  /** `listener` is called when the head may have changed. It never rejects. */
  onChange(listener: () => Promise<void>): void;
  /** Stores the head and the records together, or gives `false` and stores nothing. Success ends `turn`. */
  commit(commit: Commit, turn?: Turn): Promise<boolean>;
  /** Waits behind the writers that asked earlier. The turn ends by itself after `holdMs`. */
  takeTurn?(holdMs: number): Promise<Turn>;
  /** Adds a record outside any commit, unless the record named `anchor` is gone. */
  attach(record: StoredRecord, anchor: string): Promise<void>;
  /** Runs a whole write, from its first read on, so that closing the store can let it finish. */
  keepOpenFor?<T>(write: () => Promise<T>): Promise<T>;
  /** The first of the named records and as many more as make a short reply; `undefined` for a missing one. */
  read(names: readonly string[]): Promise<(StoredRecord | undefined)[]>;
}
