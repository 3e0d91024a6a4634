import { quote } from "../../core/errors.ts";
import { sha256Bytes } from "../../core/hash.ts";
import { isRecord } from "../../core/json.ts";
import { invalid, notFound } from "../model/errors.ts";
import { newSortedMap, type SortedMap } from "../model/sorted-map.ts";
import type { Label } from "../model/types.ts";
import { BrokenHistory, type ForkRecord, NAMES, requireRange } from "./records.ts";
import type { EntryStore, Head } from "./store.ts";

type Links = SortedMap<number, number>;

/**
 * The shape of the history; immutable. A version's parent is the one just before it unless it is a
 * fork, so only forks are held, and a long history costs nothing to load or to keep.
 */
export class VersionTree {
  readonly newest: number;
  readonly forkDigest: string;
  readonly #parentOfFork: Links;
  readonly #newestForkFrom: Links;

  constructor(newest: number, parentOfFork: Links, newestForkFrom: Links, forkDigest: string) {
    this.newest = newest;
    this.#parentOfFork = parentOfFork;
    this.#newestForkFrom = newestForkFrom;
    this.forkDigest = forkDigest;
  }

  get forkCount(): number {
    return this.#parentOfFork.size;
  }

  parentOf(id: number): number | undefined {
    return id === 0 ? undefined : (this.#parentOfFork.get(id) ?? id - 1);
  }

  /** Also true of the version itself. */
  descends(id: number, ancestor: number): boolean {
    let version = id;
    while (version > ancestor) version = this.parentOf(version) as number;
    return version === ancestor;
  }

  newestChildOf(id: number): number | undefined {
    const continued = id < this.newest && !this.#parentOfFork.has(id + 1);
    return this.#newestForkFrom.get(id) ?? (continued ? id + 1 : undefined);
  }

  /** With `version` as the newest, a child of `parent`. */
  withChild(version: number, parent: number): VersionTree {
    if (parent === version - 1) return this.#upTo(version);
    const parentOfFork = this.#parentOfFork.clone();
    const newestForkFrom = this.#newestForkFrom.clone();
    parentOfFork.set(version, parent);
    newestForkFrom.set(parent, version);
    const digest = sha256Bytes(`${this.forkDigest} ${version} ${parent}`).toString("base64url");
    return new VersionTree(version, parentOfFork, newestForkFrom, digest);
  }

  /** The tree that `head` describes. Only new forks are read, unless the history is no longer this one. */
  async follow(store: EntryStore, head: Head): Promise<VersionTree> {
    let tree: VersionTree = this;
    for await (const fork of requireRange<ForkRecord>(store, NAMES.fork, this.forkCount, head.forkCount)) {
      tree = tree.withChild(fork.version, fork.parent);
    }
    if (tree.forkDigest === head.forkDigest) return tree.#upTo(head.newestVersion);
    if (this.forkCount > 0) return EMPTY_TREE.follow(store, head);
    throw new BrokenHistory(NAMES.fork(head.forkCount - 1), "or an earlier fork belongs to another history");
  }

  /** The id of one of this tree's versions, from a version or a number. */
  idOf(versionOrId: unknown): number {
    const id = isRecord(versionOrId) ? versionOrId.id : versionOrId;
    if (typeof id !== "number" || !Number.isInteger(id) || id < 0) {
      throw invalid(`A version id must be a whole number from 0, not ${quote(id)}`);
    }
    if (id > this.newest) {
      throw notFound(`There is no version ${id}. The newest is ${this.newest}`);
    }
    // Turns -0 into 0.
    return id + 0;
  }

  #upTo(newest: number): VersionTree {
    return new VersionTree(newest, this.#parentOfFork, this.#newestForkFrom, this.forkDigest);
  }
}

export const EMPTY_TREE = new VersionTree(0, newSortedMap(), newSortedMap(), "");

/** The labels that were read together with a version, by version id. Not every version has one. */
type Labels = ReadonlyMap<number, Label | undefined>;

export class Version {
  readonly id: number;
  /** When it was made, as an ISO time by its writer's clock. */
  declare readonly at?: string;
  declare readonly by?: string;
  declare readonly note?: string;
  readonly #tree: () => VersionTree;
  readonly #labels: Labels;

  constructor(id: number, latestTree: () => VersionTree, labels: Labels) {
    this.id = id;
    this.#tree = latestTree;
    this.#labels = labels;
    if (id === 0 || labels.has(id)) Object.assign(this, labels.get(id));
    else Object.defineProperties(this, UNREAD_LABEL);
  }

  /** The parent, which need not be `id - 1`. */
  previous(): Version | undefined {
    return this.#neighbour(this.#tree().parentOf(this.id));
  }

  /** The newest child that this registry has seen by now. */
  next(): Version | undefined {
    return this.#neighbour(this.#tree().newestChildOf(this.id));
  }

  toString(): string {
    return `v${this.id}`;
  }

  #neighbour(id: number | undefined): Version | undefined {
    return id === undefined ? undefined : new Version(id, this.#tree, this.#labels);
  }
}

/** A replica does not hold the whole history's labels, and `undefined` would say that there is none. */
const UNREAD_FIELD = {
  get(this: Version): never {
    throw invalid(
      `The at, by and note of ${this} have not been read. Take it from versions() or getVersion()`,
    );
  },
};
const UNREAD_LABEL = { at: UNREAD_FIELD, by: UNREAD_FIELD, note: UNREAD_FIELD };
