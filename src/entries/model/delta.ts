import { quote } from "../../core/errors.ts";
import { anyList, fields } from "../../core/schema.ts";
import { invalid, parseArgument } from "./errors.ts";
import { type Edit, type EntryNode, parseNode, sameEntry, subjectOf } from "./node.ts";
import { orderSteps } from "./order.ts";
import { PATHS_OPTION, PathTree } from "./references.ts";
import type { EntryInput, Operation } from "./types.ts";

const DELTA_OPTIONS = fields({ dependencyPaths: PATHS_OPTION });

/** The operations that turn one list of entries into another, in dependency order. */
export function buildDelta(
  from: readonly EntryInput[],
  to: readonly EntryInput[],
  options: { dependencyPaths?: readonly string[] | undefined } = {},
): Operation[] {
  const paths = PathTree.of(
    parseArgument(DELTA_OPTIONS, options, "The options of buildDelta").dependencyPaths,
  );
  return toOperations(stepsFor(editsBetween(nodesById(from, "from", paths), nodesById(to, "to", paths))));
}

export function toOperations(steps: readonly Edit[]): Operation[] {
  return orderSteps(steps).map((step) => ({ kind: `entry.${verbOf(step)}`, entry: subjectOf(step).entry }));
}

export function editsBetween(
  from: ReadonlyMap<string, EntryNode>,
  to: ReadonlyMap<string, EntryNode>,
): Edit[] {
  const edits: Edit[] = [];
  for (const [id, before] of from) edits.push({ before, after: to.get(id) });
  for (const [id, after] of to) if (!from.has(id)) edits.push({ before: undefined, after });
  return edits;
}

/** Leaves out what no handler could notice, and splits a change of kind into a delete and a create. */
export function stepsFor(edits: Iterable<Edit>): Edit[] {
  const steps: Edit[] = [];
  for (const edit of edits) {
    const { before, after } = edit;
    if (!before || !after) steps.push(edit);
    else if (before.entry.kind !== after.entry.kind) {
      steps.push({ before, after: undefined }, { before: undefined, after });
    } else if (before.overlay !== after.overlay || !sameEntry(before, after)) steps.push(edit);
  }
  return steps;
}

/** The net effect of steps that ran in this order: one change for each id, or none. */
export function netEdits(steps: Iterable<Edit>): Edit[] {
  const edits = new Map<string, Edit>();
  for (const step of steps) {
    const { id } = subjectOf(step).entry;
    const earlier = edits.get(id);
    edits.set(id, earlier ? { before: earlier.before, after: step.after } : step);
  }
  return [...edits.values()].filter(({ before, after }) => before !== after);
}

export function verbOf({ before, after }: Edit): "create" | "update" | "delete" {
  return !before ? "create" : after ? "update" : "delete";
}

function nodesById(entries: unknown, side: string, paths: PathTree): Map<string, EntryNode> {
  const nodes = new Map<string, EntryNode>();
  for (const entry of parseArgument(anyList, entries, `"${side}" of buildDelta`)) {
    const node = parseNode(entry, paths);
    const { id } = node.entry;
    if (nodes.has(id)) throw invalid(`The entry ${quote(id)} is in "${side}" twice`);
    nodes.set(id, node);
  }
  return nodes;
}
