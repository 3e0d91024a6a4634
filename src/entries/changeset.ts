import { isRecord, MAX_JSON_DEPTH } from "../core/json.ts";
import { NO_OPTIONS } from "../core/schema.ts";
import type { Version } from "./history/versions.ts";
import { invalid, parseArgument } from "./model/errors.ts";
import { idToWrite } from "./model/id.ts";
import { parseNode } from "./model/node.ts";
import { OperationQueue, type QueuedOperation, type QueuedWrite } from "./model/operations.ts";
import type { PathTree } from "./model/references.ts";
import type { DeleteTarget, EntryInput, Operation } from "./model/types.ts";

const NO_META = Object.freeze({});

/** Operations to apply together. Nothing changes until `apply()`. */
export class Changeset {
  readonly #operations = new OperationQueue();
  readonly #paths: PathTree;
  readonly #apply: (operations: readonly QueuedOperation[]) => Promise<Version>;

  constructor(paths: PathTree, apply: (operations: readonly QueuedOperation[]) => Promise<Version>) {
    this.#paths = paths;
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
    this.#operations.add([...idsIn(target)].map((id) => ({ verb: "delete", id })));
    return this;
  }

  /** In call order. Of a delete's entry, only `id` is meaningful. */
  ops(): Operation[] {
    return this.#operations.list.map((operation) => ({
      kind: `entry.${operation.verb}`,
      entry:
        operation.verb === "delete"
          ? { id: operation.id, kind: "", meta: NO_META, data: undefined }
          : operation.node.entry,
    }));
  }

  /** Gives the new version or, for an overlay, the current one. */
  async apply(options: Record<string, never> = {}): Promise<Version> {
    parseArgument(NO_OPTIONS, options, "The argument of apply");
    if (this.#operations.list.length === 0) throw invalid("The changeset has no operations");
    return this.#apply([...this.#operations.list]);
  }

  #write(verb: QueuedWrite["verb"], entry: EntryInput): this {
    const node = parseNode(entry, this.#paths);
    const { registry } = entry as { registry?: unknown };
    const claimsProvenance = isRecord(registry) && Boolean(registry.owner || registry.root);
    this.#operations.add([{ verb, id: node.entry.id, node, root: entry.dependency_root, claimsProvenance }]);
    return this;
  }
}

function idsIn(target: unknown): Set<string> {
  const ids = new Set<string>();
  const open = new Set<unknown>();
  // An array met again adds nothing, and walking it again could take exponential time.
  const finished = new Set<unknown>();
  const refuse = (what: string) => invalid(`Cannot delete ${what}`);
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
