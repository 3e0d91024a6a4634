import { quote } from "../../core/errors.ts";
import { forEachPaced } from "../../core/pacer.ts";
import type { VersionState } from "../history/state.ts";
import { editsBetween, stepsFor } from "../model/delta.ts";
import { EntryError } from "../model/errors.ts";
import { ownedByKey } from "../model/index-keys.ts";
import { DEPENDENCY_KIND, type EntryNode, subjectOf } from "../model/node.ts";
import { OperationQueue, type QueuedOperation } from "../model/operations.ts";

/** What makes the entries of `owner` equal `nodes`, and pins those that were stored unresolved. */
export async function operationsToMatch(
  { entries, resolution }: VersionState,
  nodes: ReadonlyMap<string, EntryNode>,
  owner: string,
  canResolve: boolean,
): Promise<QueuedOperation[]> {
  await forEachPaced(nodes.keys(), (id) => {
    const holder = entries.get(id)?.owner ?? owner;
    if (holder === owner) return;
    const source = holder === "" ? "was created by a changeset" : `belongs to ${quote(holder)}`;
    throw new EntryError("CONFLICT", `${quote(id)} ${source}, so ${quote(owner)} cannot load it.`);
  });
  const owned = new Map(Array.from(entries.withIndexKey(ownedByKey(owner)), (node) => [node.entry.id, node]));
  const operations = new OperationQueue();
  await forEachPaced(editsBetween(owned, nodes), (edit) => {
    const { id, kind } = subjectOf(edit).entry;
    const steps = stepsFor([edit]);
    if (steps.length === 0 && kind === DEPENDENCY_KIND && canResolve && !resolution) steps.push(edit);
    operations.add(
      steps.map(({ before, after }) =>
        after
          ? { verb: before ? "update" : "create", id, node: { ...after, owner } }
          : { verb: "delete", id },
      ),
    );
  });
  return operations.list;
}
