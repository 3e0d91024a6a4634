import { forEachPaced } from "../core/pacer.ts";
import { parseId, sortKey } from "./id.ts";
import type { Address } from "./references.ts";
import { addressesOf, type Change, type Row } from "./row.ts";
import { dependsOnTerm, termsOf } from "./terms.ts";
import { newTree, type Tree, withPrefix } from "./tree.ts";

type Rows = Tree<string, Row>;
/** Most meta values belong to one entry, which then needs no tree of its own. */
type Posting = Row | Rows;

const NO_TERMS: ReadonlySet<string> = new Set();

/** An immutable, sorted, indexed set of entries. A changed set shares all that did not change. */
export class EntrySet {
  static readonly empty = new EntrySet(newTree(), newTree(), 0);

  /** The sum of the rows' sizes. */
  readonly bytes: number;
  readonly #rows: Rows;
  readonly #postings: Tree<string, Posting>;

  private constructor(rows: Rows, postings: Tree<string, Posting>, bytes: number) {
    this.#rows = rows;
    this.#postings = postings;
    this.bytes = bytes;
  }

  get size(): number {
    return this.#rows.size;
  }

  get(id: string): Row | undefined {
    return this.size === 0 ? undefined : this.#rows.get(sortKey(parseId(id)));
  }

  rows(): Iterable<Row> {
    return this.#rows.values();
  }

  *withKeyPrefix(prefix: string): Generator<Row> {
    for (const [, row] of withPrefix(this.#rows, prefix)) yield row;
  }

  inNamespace(ns: string): Iterable<Row> {
    return this.withKeyPrefix(sortKey({ ns, name: "" }));
  }

  withTerm(term: string): Iterable<Row> {
    const posting = this.#postings.get(term);
    return posting === undefined ? [] : "entry" in posting ? [posting] : posting.values();
  }

  countWithTerm(term: string): number {
    const posting = this.#postings.get(term);
    return posting === undefined ? 0 : "entry" in posting ? 1 : posting.size;
  }

  *termsWithPrefix(prefix: string): Generator<string> {
    for (const [term] of withPrefix(this.#postings, prefix)) yield term;
  }

  /** The rows that a reference to `address` depends on. */
  at(address: Address): Iterable<Row> {
    if (address.startsWith("group:")) return this.withTerm(address);
    if (address.startsWith("ns:")) return this.inNamespace(address.slice("ns:".length));
    const row = this.get(address.slice("id:".length));
    return row ? [row] : [];
  }

  /** The rows of this set that depend on `address`. */
  dependingOn(address: Address): Iterable<Row> {
    return this.withTerm(dependsOnTerm(address));
  }

  /** What turns this set into `other`, in no order, up to `limit` changes. Shared parts cost nothing. */
  changesTo(other: EntrySet, limit = Number.POSITIVE_INFINITY): Change[] {
    const changes: Change[] = [];
    if (other === this) return changes;
    const add = (before?: Row, after?: Row) => ({ break: changes.push({ before, after }) >= limit });
    this.#rows.diffAgainst(
      other.#rows,
      (_, before) => add(before),
      (_, after) => add(undefined, after),
      (_, before, after) => add(before, after),
    );
    return changes;
  }

  /** Each change's `before` must be this set's row, and no id may change twice. */
  async with(changes: Iterable<Change>): Promise<EntrySet> {
    const rows = this.#rows.clone();
    const index = new IndexDraft(this.#postings);
    let bytes = this.bytes;
    await forEachPaced(changes, ({ before, after }) => {
      const terms = after ? termsOf(after) : NO_TERMS;
      if (before) {
        for (const term of termsOf(before)) if (!terms.has(term)) index.remove(term, before);
        if (!after) rows.delete(before.key);
      }
      if (after) {
        for (const term of terms) index.put(term, after);
        rows.set(after.key, after);
      }
      bytes += (after?.bytes ?? 0) - (before?.bytes ?? 0);
    });
    return new EntrySet(rows, index.postings, bytes);
  }
}

/** Writes to a copy of an index, cloning each posting once. */
class IndexDraft {
  readonly postings: Tree<string, Posting>;
  readonly #writable = new Map<string, Rows>();

  constructor(original: Tree<string, Posting>) {
    this.postings = original.clone();
  }

  put(term: string, row: Row): void {
    const posting = this.#writable.get(term) ?? this.postings.get(term);
    if (posting === undefined || ("entry" in posting && posting.key === row.key))
      this.postings.set(term, row);
    else this.#edit(term, posting).set(row.key, row);
  }

  remove(term: string, row: Row): void {
    const posting = this.postings.get(term) as Posting;
    if ("entry" in posting || posting.size === 1) {
      this.postings.delete(term);
      this.#writable.delete(term);
    } else this.#edit(term, posting).delete(row.key);
  }

  #edit(term: string, posting: Posting): Rows {
    let rows = this.#writable.get(term);
    if (rows) return rows;
    rows = "entry" in posting ? newTree<string, Row>() : posting.clone();
    if ("entry" in posting) rows.set(posting.key, posting);
    this.#writable.set(term, rows);
    this.postings.set(term, rows);
    return rows;
  }
}

/**
 * Looks for a row of one set that is linked to a given row and passes `test`. A namespace or group
 * in which nothing passed is not searched again, so a changeset pays for each of them once.
 */
export class LinkFinder {
  readonly #set: EntrySet;
  readonly #test: (row: Row) => boolean;
  readonly #clearDependents = new Set<Address>();
  readonly #clearDependencies = new Set<Address>();

  constructor(set: EntrySet, test: (row: Row) => boolean = () => true) {
    this.#set = set;
    this.#test = test;
  }

  dependentOf(row: Row): Row | undefined {
    if (this.#set.size === 0) return undefined;
    return this.#search(addressesOf(row), this.#clearDependents, (address) => this.#set.dependingOn(address));
  }

  dependencyOf(row: Row): Row | undefined {
    if (this.#set.size === 0) return undefined;
    return this.#search(row.references, this.#clearDependencies, (address) => this.#set.at(address));
  }

  #search(addresses: readonly Address[], clear: Set<Address>, rowsOf: (address: Address) => Iterable<Row>) {
    for (const address of addresses) {
      if (clear.has(address)) continue;
      for (const row of rowsOf(address)) if (this.#test(row)) return row;
      clear.add(address);
    }
    return undefined;
  }
}
