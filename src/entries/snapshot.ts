import { quote } from "../core/errors.ts";
import { Changeset, type Request } from "./changeset.ts";
import type { EntrySet } from "./entry-set.ts";
import { EntryError } from "./errors.ts";
import { Search } from "./filter.ts";
import { idToRead } from "./id.ts";
import type { Permissions } from "./permissions.ts";
import { byKey, type Row } from "./row.ts";
import type { Entry, EntryId, Filter, Resolution, SnapshotState } from "./types.ts";
import type { Version } from "./versions.ts";

/** Reads entries from sets that share no id, leaving out those that the caller may not get. */
export class Reader {
  readonly #layers: readonly EntrySet[];
  readonly #permissions: Permissions | undefined;

  constructor(layers: readonly EntrySet[], permissions?: Permissions) {
    this.#layers = layers;
    this.#permissions = permissions;
  }

  get(given: unknown): Entry {
    const id = idToRead(given);
    this.#permissions?.require("registry.get", id);
    for (const layer of this.#layers) {
      const row = layer.get(id);
      if (row) return row.entry;
    }
    throw new EntryError("NOT_FOUND", `There is no entry ${quote(id)}.`);
  }

  find(search: Search): Entry[] {
    return this.select((layer) => search.in(layer)).map((row) => row.entry);
  }

  /** `pick` gives rows of one layer, in order. */
  select(pick: (layer: EntrySet) => Iterable<Row>): Row[] {
    const rows: Row[] = [];
    let layersWithRows = 0;
    for (const layer of this.#layers) {
      const count = rows.length;
      for (const row of pick(layer)) {
        if (this.#permissions?.allows("registry.get", row.entry.id) ?? true) rows.push(row);
      }
      if (rows.length > count) layersWithRows++;
    }
    return layersWithRows > 1 ? rows.sort(byKey) : rows;
  }
}

interface SnapshotSource {
  readonly reader: Reader;
  readonly version: Version;
  readonly resolution?: Resolution | undefined;
  apply(requests: readonly Request[]): Promise<Version>;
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

  find(filter: Filter): Entry[] {
    return this.#open().reader.find(new Search(filter));
  }

  /** Exactly that namespace: no glob, and no child namespaces. */
  namespace(ns: string): Entry[] {
    const { reader } = this.#open();
    if (typeof ns !== "string") {
      throw new EntryError("INVALID", `A namespace must be a string, not ${quote(ns)}.`);
    }
    return reader.select((layer) => layer.inNamespace(ns)).map((row) => row.entry);
  }

  /** The entries with their provenance and, on `snapshot()` alone, the pinned apps. */
  state(): SnapshotState {
    const { reader, resolution } = this.#open();
    const entries = reader
      .select((layer) => layer.rows())
      .map(({ entry, owner, root }) => ({ ...entry, registry: { owner, root } }));
    return resolution ? { entries, resolution } : { entries };
  }

  version(): Version {
    return this.#open().version;
  }

  changes(): Changeset {
    return new Changeset(this.#open().apply);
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
