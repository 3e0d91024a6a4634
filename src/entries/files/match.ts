import { quote } from "../../core/errors.ts";
import { forEachPaced } from "../../core/pacer.ts";
import type { VersionState } from "../history/state.ts";
import { editsBetween, stepsFor } from "../model/delta.ts";
import { conflict } from "../model/errors.ts";
import { ownedByKey } from "../model/index-keys.ts";
import { DEPENDENCY_KIND, subjectOf } from "../model/node.ts";
import { OperationQueue } from "../model/operations.ts";
import type { EntryFiles } from "./folder.ts";

export type OwnedFiles = EntryFiles & { readonly owner: string };

/** What makes the owner's entries equal its files, with each declaration a root, and pinned if it can be. */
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
  const gone = new Set([...owned.keys()].filter((id) => !nodes.has(id)));
  if (gone.size > 0) await files.refuseHidden(gone);
  const operations = new OperationQueue();
  await forEachPaced(editsBetween(owned, nodes), (edit) => {
    const { id, kind } = subjectOf(edit).entry;
    const steps = stepsFor([edit]);
    const root = kind === DEPENDENCY_KIND;
    if (steps.length === 0 && root && (!edit.before?.root || (canResolve && !resolution))) steps.push(edit);
    for (const { before, after } of steps) {
      if (!after) operations.add([{ verb: "delete", id }]);
      else operations.add([{ verb: before ? "update" : "create", id, node: { ...after, owner }, root }]);
    }
  });
  return operations.list;
}
