/** Milliseconds on the machine's monotonic clock, which all its processes share. */
export const now = () => Number(process.hrtime.bigint() / 1000n) / 1000;

/** Key → value, `null` where there is none. No two writes share a value, except by going back to it. */
export type Values = Record<string, string | null>;

/** One call to a registry. The model is a set of keys: an app's latest version, its successor, a group of entries. */
export interface Operation {
  name: string;
  /** The store that was called. A restarted process has new ones. */
  store: string;
  start: number;
  end: number;
  /**
   * `unwritten`: the store was unavailable, and said that nothing was written. `unknown`: it did not, so a write
   * may have landed before `end`. `failed`: an error that no fault excuses.
   */
  outcome: "ok" | "refused" | "full" | "unwritten" | "unknown" | "failed";
  error?: string;
  writes?: Values;
  /** A write of a new version said that it was already there. */
  foundItself?: boolean;
  /** `writes` came from a version number, which names other content once Redis has gone back. */
  byNumber?: boolean;
  saw?: Values;
  /** How stale `saw` may be. */
  boundMs?: number;
  /** Each list was read at one moment from things that change together, so its items must be equal. */
  parts?: unknown[][];
  /** For a walk over pages: how often each app that keeps its position came. */
  visits?: Record<string, number>;
  /** By anomaly, entries that were read together, of which each was created only where none of them existed. */
  rivals?: Record<string, string[]>;
  caller?: string;
  /** The owners of all that was returned, global things aside. */
  revealed?: string[];
  /** Value → hash of all that was written, or read, with it. */
  contents?: Record<string, string>;
}

/** A fault by which Redis goes back. A failover may drop only what no writer was told had landed. */
export type Rewind = { start: number; end: number } & (
  | { kind: "flush" | "failover" }
  | { kind: "restore"; dump: { start: number; end: number } }
);

export interface History {
  operations: Operation[];
  rewinds: Rewind[];
}
