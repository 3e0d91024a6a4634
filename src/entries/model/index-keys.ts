import type { EntryNode } from "./node.ts";
import { type Address, groupsOf } from "./references.ts";

// An entry set has one index, from an index key to the nodes that have it. These are all its index keys.

const MAX_INDEXED_LENGTH = 128;

export const kindKey = (kind: string) => `kind:${kind}`;
export const ownedByKey = (owner: string) => `owner:${owner}`;
export const dependsOnKey = (address: Address) => `needs:${address}`;

/**
 * For a scalar that a meta field equals or, as an array, holds; `undefined` for any other value.
 * Different fields and values may share an index key, so a search checks each node that it finds by one.
 */
export function metaKey(field: string, value: unknown): string | undefined {
  if (typeof value === "object" && value !== null) return undefined;
  return ["meta", field.slice(0, MAX_INDEXED_LENGTH), String(value).slice(0, MAX_INDEXED_LENGTH)].join(":");
}

/** A group's index key is its address. */
export function indexKeysOf(node: EntryNode): Set<string> {
  const indexKeys = new Set<string>(groupsOf(node.entry)).add(kindKey(node.entry.kind));
  if (node.owner !== "") indexKeys.add(ownedByKey(node.owner));
  for (const address of node.references) indexKeys.add(dependsOnKey(address));
  for (const [field, value] of Object.entries(node.entry.meta)) {
    for (const item of Array.isArray(value) ? value : [value]) {
      const indexKey = metaKey(field, item);
      if (indexKey !== undefined) indexKeys.add(indexKey);
    }
  }
  return indexKeys;
}
