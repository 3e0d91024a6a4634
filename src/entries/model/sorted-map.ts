import { BTreeEx } from "sorted-btree/extended/index.js";
import { ascending } from "../../core/compare.ts";

/** A sorted map whose `clone()` copies nothing: the two share nodes until one of them is written. */
export type SortedMap<Key, Value> = BTreeEx<Key, Value>;

export function newSortedMap<Key extends string | number, Value>(): SortedMap<Key, Value> {
  return new BTreeEx<Key, Value>(undefined, ascending);
}

/** The pairs whose key starts with `prefix`, in order. */
export function* withPrefix<Value>(
  tree: SortedMap<string, Value>,
  prefix: string,
): Generator<[string, Value]> {
  for (const pair of tree.entries(prefix)) {
    if (!pair[0].startsWith(prefix)) return;
    yield pair;
  }
}
