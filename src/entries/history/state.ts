import { EntrySet } from "../model/entry-set.ts";
import type { Label, Resolution } from "../model/types.ts";
import { EMPTY_HEAD, type Head } from "./store.ts";
import { EMPTY_TREE, type VersionTree } from "./versions.ts";

/** One version's content. */
export interface VersionState {
  readonly version: number;
  readonly commitId: string;
  readonly entries: EntrySet;
  readonly resolution: Resolution | undefined;
  /** As in the version's record. */
  readonly replayCost: number;
  readonly label?: Label | undefined;
  /** The commit id of the ancestor that this state was built from, if it was. */
  readonly builtOn?: string | undefined;
}

/** All that a head stands for, and that replicas share. */
export interface Durable {
  readonly head: Head;
  readonly tree: VersionTree;
  readonly state: VersionState;
}

export const EMPTY_DURABLE: Durable = {
  head: EMPTY_HEAD,
  tree: EMPTY_TREE,
  state: { version: 0, commitId: "", entries: EntrySet.empty, resolution: undefined, replayCost: 0 },
};
