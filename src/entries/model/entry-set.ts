import { forEachPaced } from "../../core/pacer.ts";
import { parseId, sortKey } from "./id.ts";
import { dependsOnKey, indexKeysOf } from "./index-keys.ts";
import type { Edit, EntryNode } from "./node.ts";
import type { Address } from "./references.ts";
import { newSortedMap, type SortedMap, withPrefix } from "./sorted-map.ts";

type Nodes = SortedMap<string, EntryNode>;
/** Most meta values belong to one entry, which then needs no tree of its own. */
type NodeBucket = EntryNode | Nodes;

const NO_INDEX_KEYS: ReadonlySet<string> = new Set();

/** An immutable, sorted, indexed set of entries. A changed set shares all that did not change. */
export class EntrySet {
  static readonly empty = new EntrySet(newSortedMap(), newSortedMap(), 0);

  /** The sum of the nodes' sizes. */
  readonly bytes: number;
  readonly #nodes: Nodes;
  readonly #buckets: SortedMap<string, NodeBucket>;

  private constructor(nodes: Nodes, buckets: SortedMap<string, NodeBucket>, bytes: number) {
    this.#nodes = nodes;
    this.#buckets = buckets;
    this.bytes = bytes;
  }

  get size(): number {
    return this.#nodes.size;
  }

  get(id: string): EntryNode | undefined {
    return this.size === 0 ? undefined : this.#nodes.get(sortKey(parseId(id)));
  }

  nodes(): Iterable<EntryNode> {
    return this.#nodes.values();
  }

  *withSortKeyPrefix(prefix: string): Generator<EntryNode> {
    for (const [, node] of withPrefix(this.#nodes, prefix)) yield node;
  }

  inNamespace(ns: string): Iterable<EntryNode> {
    return this.withSortKeyPrefix(sortKey({ ns, name: "" }));
  }

  withIndexKey(indexKey: string): Iterable<EntryNode> {
    const bucket = this.#buckets.get(indexKey);
    return bucket === undefined ? [] : "entry" in bucket ? [bucket] : bucket.values();
  }

  countWithIndexKey(indexKey: string): number {
    const bucket = this.#buckets.get(indexKey);
    return bucket === undefined ? 0 : "entry" in bucket ? 1 : bucket.size;
  }

  *indexKeysWithPrefix(prefix: string): Generator<string> {
    for (const [indexKey] of withPrefix(this.#buckets, prefix)) yield indexKey;
  }

  /** The nodes that a reference to `address` depends on. */
  at(address: Address): Iterable<EntryNode> {
    if (address.startsWith("group:")) return this.withIndexKey(address);
    if (address.startsWith("ns:")) return this.inNamespace(address.slice("ns:".length));
    const node = this.get(address.slice("id:".length));
    return node ? [node] : [];
  }

  /** The nodes of this set that depend on `address`. */
  dependingOn(address: Address): Iterable<EntryNode> {
    return this.withIndexKey(dependsOnKey(address));
  }

  /** What turns this set into `other`, in no order, up to `limit` edits. Shared parts cost nothing. */
  editsTo(other: EntrySet, limit = Number.POSITIVE_INFINITY): Edit[] {
    const edits: Edit[] = [];
    if (other === this) return edits;
    const add = (before?: EntryNode, after?: EntryNode) => ({
      break: edits.push({ before, after }) >= limit,
    });
    this.#nodes.diffAgainst(
      other.#nodes,
      (_, before) => add(before),
      (_, after) => add(undefined, after),
      (_, before, after) => add(before, after),
    );
    return edits;
  }

  /** Each edit's `before` must be this set's node, and no id may change twice. */
  async with(edits: Iterable<Edit>): Promise<EntrySet> {
    const nodes = this.#nodes.clone();
    const index = new IndexCopy(this.#buckets);
    let bytes = this.bytes;
    await forEachPaced(edits, ({ before, after }) => {
      const indexKeys = after ? indexKeysOf(after) : NO_INDEX_KEYS;
      if (before) {
        for (const indexKey of indexKeysOf(before))
          if (!indexKeys.has(indexKey)) index.remove(indexKey, before);
        if (!after) nodes.delete(before.key);
      }
      if (after) {
        for (const indexKey of indexKeys) index.put(indexKey, after);
        nodes.set(after.key, after);
      }
      bytes += (after?.bytes ?? 0) - (before?.bytes ?? 0);
    });
    return new EntrySet(nodes, index.buckets, bytes);
  }
}

/** Writes to a copy of an index, cloning each bucket once. */
class IndexCopy {
  readonly buckets: SortedMap<string, NodeBucket>;
  readonly #writable = new Map<string, Nodes>();

  constructor(original: SortedMap<string, NodeBucket>) {
    this.buckets = original.clone();
  }

  put(indexKey: string, node: EntryNode): void {
    const bucket = this.#writable.get(indexKey) ?? this.buckets.get(indexKey);
    if (bucket === undefined || ("entry" in bucket && bucket.key === node.key))
      this.buckets.set(indexKey, node);
    else this.#edit(indexKey, bucket).set(node.key, node);
  }

  remove(indexKey: string, node: EntryNode): void {
    const bucket = this.buckets.get(indexKey) as NodeBucket;
    if ("entry" in bucket || bucket.size === 1) {
      this.buckets.delete(indexKey);
      this.#writable.delete(indexKey);
    } else this.#edit(indexKey, bucket).delete(node.key);
  }

  #edit(indexKey: string, bucket: NodeBucket): Nodes {
    let nodes = this.#writable.get(indexKey);
    if (nodes) return nodes;
    nodes = "entry" in bucket ? newSortedMap<string, EntryNode>() : bucket.clone();
    if ("entry" in bucket) nodes.set(bucket.key, bucket);
    this.#writable.set(indexKey, nodes);
    this.buckets.set(indexKey, nodes);
    return nodes;
  }
}
