import { quote } from "../../core/errors.ts";
import { forEachPaced } from "../../core/pacer.ts";
import type { VersionState } from "../history/state.ts";
import { editsBetween, stepsFor } from "../model/delta.ts";
import { conflict } from "../model/errors.ts";
import { ownedByKey } from "../model/index-keys.ts";
import { DEPENDENCY_KIND, type EntryNode, subjectOf } from "../model/node.ts";
import { OperationQueue } from "../model/operations.ts";

export type OwnedFiles = { owner: string; nodes: ReadonlyMap<string, EntryNode> };

/** What makes the owner's entries equal its files, and pins those that were stored unresolved. */
export async function operationsToMatch(state: VersionState, files: OwnedFiles, canResolve: boolean) {
  const { entries, resolution } = state;
  const { owner, nodes } = files;
  await forEachPaced(nodes.keys(), (id) => {
    const holder = entries.get(id)?.owner ?? owner;
    if (holder === owner) return;
    const source = holder === "" ? "was created by a changeset" : `belongs to ${quote(holder)}`;
    throw conflict(`${quote(id)} ${source}, so ${quote(owner)} cannot load it`);
  });
  const owned = new Map(Array.from(entries.withIndexKey(ownedByKey(owner)), (node) => [node.entry.id, node]));
  const operations = new OperationQueue();
  await forEachPaced(editsBetween(owned, nodes), (edit) => {
    const { id, kind } = subjectOf(edit).entry;
    const steps = stepsFor([edit]);
    if (steps.length === 0 && kind === DEPENDENCY_KIND && canResolve && !resolution) steps.push(edit);
    for (const { before, after } of steps) {
      if (!after) operations.add([{ verb: "delete", id }]);
      else operations.add([{ verb: before ? "update" : "create", id, node: { ...after, owner } }]);
    }
  });
  return operations.list;
}
