import { quote } from "../core/errors.ts";
import { text } from "../core/schema.ts";
import { type ApplyOperations, Changeset } from "./changeset.ts";
import type { Version } from "./history/versions.ts";
import type { EntrySet } from "./model/entry-set.ts";
import { notFound, parseArgument } from "./model/errors.ts";
import { ParsedFilter } from "./model/filter.ts";
import { idToRead } from "./model/id.ts";
import { byKey, type EntryNode } from "./model/node.ts";
import type { ReadSet, Selector } from "./model/read-set.ts";
import type { PathTree } from "./model/references.ts";
import type { AnyFilter, CheckedFilter, Entry, EntryId, Resolution, SnapshotState } from "./model/types.ts";
import type { Permissions } from "./permissions.ts";

/** Reads entries from sets that share no id, leaving out those that the caller may not get. */
export class EntryReader {
  readonly #layers: readonly EntrySet[];
  readonly #permissions: Permissions | undefined;
  readonly reads: ReadSet | undefined;

  constructor(layers: readonly EntrySet[], reads: ReadSet | undefined, permissions?: Permissions) {
    this.reads = reads;
    this.#layers = layers;
    this.#permissions = permissions;
  }

  get(given: unknown): Entry {
    const id = idToRead(given);
    this.#permissions?.require("registry.get", id);
    this.reads?.addId(id);
    for (const layer of this.#layers) {
      const node = layer.get(id);
      if (node) return node.entry;
    }
    throw notFound(`There is no entry ${quote(id)}`);
  }

  find(search: ParsedFilter): Entry[] {
    return this.select((layer) => search.in(layer)).map((node) => node.entry);
  }

  select(pick: Selector): EntryNode[] {
    this.reads?.addList(pick);
    const nodes: EntryNode[] = [];
    let layersWithNodes = 0;
    for (const layer of this.#layers) {
      const count = nodes.length;
      for (const node of pick(layer)) {
        if (this.#permissions?.allows("registry.get", node.entry.id) ?? true) nodes.push(node);
      }
      if (nodes.length > count) layersWithNodes++;
    }
    return layersWithNodes > 1 ? nodes.sort(byKey) : nodes;
  }
}

interface SnapshotSource {
  readonly reader: EntryReader;
  readonly version: Version;
  readonly paths: PathTree;
  readonly resolution?: Resolution | undefined;
  readonly apply: ApplyOperations;
}

/** The entries at one moment. It never changes, and holding it copies nothing. */
export class Snapshot {
  /** Throws if the caller may no longer use this snapshot. */
  readonly #open: () => SnapshotSource;

  constructor(source: SnapshotSource, guard?: () => void) {
    this.#open = () => {
      guard?.();
      return source;
    };
  }

  get(id: string | EntryId): Entry {
    return this.#open().reader.get(id);
  }

  entries(): Entry[] {
    return this.find({});
  }

  find<Given extends AnyFilter>(filter: CheckedFilter<Given>): Entry[] {
    return this.#open().reader.find(new ParsedFilter(filter));
  }

  /** Exactly that namespace: no glob, and no child namespaces. */
  namespace(ns: string): Entry[] {
    const { reader } = this.#open();
    parseArgument(text, ns, "A namespace");
    return reader.select((layer) => layer.inNamespace(ns)).map((node) => node.entry);
  }

  /** The entries with their provenance and, on `snapshot()` alone, the pinned apps. */
  state(): SnapshotState {
    const { reader, resolution } = this.#open();
    reader.reads?.addPins();
    const entries = reader
      .select((layer) => layer.nodes())
      .map(({ entry, owner, root }) => ({ ...entry, registry: { owner, root } }));
    return resolution ? { entries, resolution } : { entries };
  }

  version(): Version {
    return this.#open().version;
  }

  changes(): Changeset {
    const { paths, apply } = this.#open();
    return new Changeset(paths, apply);
  }
}

export class OverlaySnapshot extends Snapshot {
  /** The owner's generation when this was opened. An apply succeeds only while it has not moved. */
  readonly generation: number;

  constructor(source: SnapshotSource, guard: () => void, generation: number) {
    super(source, guard);
    this.generation = generation;
  }
}
