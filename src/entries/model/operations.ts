import { invalid } from "./errors.ts";
import type { EntryNode } from "./node.ts";
import type { Operation } from "./types.ts";

const MAX_OPERATIONS = 200_000;
const MAX_CHANGESET_BYTES = 64 * 2 ** 20;

export interface QueuedWrite {
  readonly verb: "create" | "update";
  readonly id: string;
  readonly node: EntryNode;
  /** The entry's `dependency_root`. */
  readonly root?: boolean;
  /** The entry came with a `registry` field that names an owner or a root. */
  readonly claimsProvenance?: boolean;
}

/** An operation as it was asked for: well formed, and not yet checked against any state. */
export type QueuedOperation = QueuedWrite | { readonly verb: "delete"; readonly id: string };

const NO_META = Object.freeze({});

/** A delete that says no more of its entry than the id. */
export function bareDelete(id: string): Operation {
  return { kind: "entry.delete", entry: { id, kind: "", meta: NO_META, data: undefined } };
}

/** The operations of one changeset, within its limits. */
export class OperationQueue {
  readonly list: QueuedOperation[] = [];
  #bytes = 0;

  /** Adds all of them or none. */
  add(operations: readonly QueuedOperation[]): void {
    let bytes = this.#bytes;
    for (const operation of operations) {
      bytes += operation.verb === "delete" ? Buffer.byteLength(operation.id) : operation.node.bytes;
    }
    const tooMany = this.list.length + operations.length > MAX_OPERATIONS;
    if (tooMany || bytes > MAX_CHANGESET_BYTES) {
      const limit = tooMany ? `${MAX_OPERATIONS} operations` : `${MAX_CHANGESET_BYTES / 2 ** 20} MiB`;
      throw invalid(`A changeset holds at most ${limit}. Split it into several`);
    }
    this.#bytes = bytes;
    for (const operation of operations) this.list.push(operation);
  }
}
