import { isRecord, MAX_JSON_DEPTH } from "../core/json.ts";
import { APPLY_OPTIONS } from "./arguments.ts";
import type { Version } from "./history/versions.ts";
import { EntryError, invalid, parseArgument } from "./model/errors.ts";
import { idToWrite } from "./model/id.ts";
import { parseNode } from "./model/node.ts";
import { bareDelete, OperationQueue, type QueuedOperation, type QueuedWrite } from "./model/operations.ts";
import type { PathTree } from "./model/references.ts";
import type { ApplyOptions, DeleteTarget, EntryInput, Operation } from "./model/types.ts";

export type ApplyOperations = (
  operations: readonly QueuedOperation[],
  options: ApplyOptions,
  isRepeat: boolean,
) => Promise<Version>;

/** Operations to apply together. Nothing changes until `apply()`. */
export class Changeset {
  /** The applies that have landed, or may have. */
  #applies = 0;
  readonly #operations = new OperationQueue();
  readonly #paths: PathTree;
  readonly #apply: ApplyOperations;

  constructor(paths: PathTree, apply: ApplyOperations) {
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
    return this.#operations.list.map((operation) =>
      operation.verb === "delete"
        ? bareDelete(operation.id)
        : { kind: `entry.${operation.verb}`, entry: operation.node.entry },
    );
  }

  /** Gives the new version or, for an overlay, the current one. */
  async apply(options: ApplyOptions = {}): Promise<Version> {
    const given = parseArgument(APPLY_OPTIONS, options, "The argument of apply");
    if (this.#operations.list.length === 0) throw invalid("The changeset has no operations");
    // The entries alone cannot show that it has landed: it may have altered nothing, or been undone since.
    const isRepeat = this.#applies++ > 0;
    try {
      return await this.#apply([...this.#operations.list], given, isRepeat);
    } catch (error) {
      if (error instanceof EntryError && error.code !== "UNAVAILABLE") this.#applies--;
      throw error;
    }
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
