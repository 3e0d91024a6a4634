import { isRecord, MAX_JSON_DEPTH } from "../core/json.ts";
import { NO_OPTIONS } from "../core/schema.ts";
import { EntryError, parseArgument } from "./errors.ts";
import { idToWrite } from "./id.ts";
import { parseRow, type Row } from "./row.ts";
import type { DeleteTarget, EntryInput, Operation } from "./types.ts";
import type { Version } from "./versions.ts";

const MAX_OPERATIONS = 200_000;
const MAX_CHANGESET_BYTES = 64 * 2 ** 20;
const NO_META = Object.freeze({});

export interface Write {
  readonly verb: "create" | "update";
  readonly id: string;
  readonly row: Row;
  /** The entry's `dependency_root`. */
  readonly root?: boolean;
  /** The entry came with a `registry` field that names an owner or a root. */
  readonly claimsProvenance?: boolean;
}

/** An operation as it was asked for: well formed, and not yet checked against any state. */
export type Request = Write | { readonly verb: "delete"; readonly id: string };

/** The requests of one changeset, within its limits. */
export class Requests {
  readonly list: Request[] = [];
  #bytes = 0;

  /** Adds all of them or none. */
  add(requests: readonly Request[]): void {
    let bytes = this.#bytes;
    for (const request of requests) {
      bytes += request.verb === "delete" ? Buffer.byteLength(request.id) : request.row.bytes;
    }
    const tooMany = this.list.length + requests.length > MAX_OPERATIONS;
    if (tooMany || bytes > MAX_CHANGESET_BYTES) {
      const limit = tooMany ? `${MAX_OPERATIONS} operations` : `${MAX_CHANGESET_BYTES / 2 ** 20} MiB`;
      throw new EntryError("INVALID", `A changeset holds at most ${limit}. Split it into several.`);
    }
    this.#bytes = bytes;
    for (const request of requests) this.list.push(request);
  }
}

/** Operations to apply together. Nothing changes until `apply()`. */
export class Changeset {
  readonly #requests = new Requests();
  readonly #apply: (requests: readonly Request[]) => Promise<Version>;

  constructor(apply: (requests: readonly Request[]) => Promise<Version>) {
    this.#apply = apply;
  }

  create(entry: EntryInput): this {
    return this.#write("create", entry);
  }

  /** Replaces `meta` and `data` whole. */
  update(entry: EntryInput): this {
    return this.#write("update", entry);
  }

  delete(target: DeleteTarget): this {
    this.#requests.add([...idsIn(target)].map((id) => ({ verb: "delete", id })));
    return this;
  }

  /** In call order. Of a delete's entry, only `id` is meaningful. */
  ops(): Operation[] {
    return this.#requests.list.map((request) => ({
      kind: `entry.${request.verb}`,
      entry:
        request.verb === "delete"
          ? { id: request.id, kind: "", meta: NO_META, data: undefined }
          : request.row.entry,
    }));
  }

  /** Gives the new version or, for an overlay, the current one. */
  async apply(options: Record<string, never> = {}): Promise<Version> {
    parseArgument(NO_OPTIONS, options, "The argument of apply");
    if (this.#requests.list.length === 0) throw new EntryError("INVALID", "The changeset has no operations.");
    return this.#apply([...this.#requests.list]);
  }

  #write(verb: Write["verb"], entry: EntryInput): this {
    const row = parseRow(entry);
    const { registry } = entry as { registry?: unknown };
    const claimsProvenance = isRecord(registry) && Boolean(registry.owner || registry.root);
    this.#requests.add([{ verb, id: row.entry.id, row, root: entry.dependency_root, claimsProvenance }]);
    return this;
  }
}

function idsIn(target: unknown): Set<string> {
  const ids = new Set<string>();
  const open = new Set<unknown>();
  // An array met again adds nothing, and walking it again could take exponential time.
  const finished = new Set<unknown>();
  const refuse = (what: string) => new EntryError("INVALID", `Cannot delete ${what}.`);
  const collect = (item: unknown): void => {
    if (!Array.isArray(item)) {
      ids.add(idToWrite(isRecord(item) && typeof item.id === "string" ? item.id : item));
      return;
    }
    if (finished.has(item)) return;
    if (item.length === 0) throw refuse("an empty array");
    if (open.has(item)) throw refuse("an array that contains itself");
    if (open.size === MAX_JSON_DEPTH) throw refuse(`arrays nested more than ${MAX_JSON_DEPTH} deep`);
    open.add(item);
    for (const member of item) collect(member);
    open.delete(item);
    finished.add(item);
  };
  collect(target);
  return ids;
}
