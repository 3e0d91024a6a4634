import { quote } from "../core/errors.ts";
import { EntryError } from "./errors.ts";
import { orderSteps } from "./order.ts";
import { type Change, parseRow, type Row, sameEntry, subjectOf } from "./row.ts";
import type { EntryInput, Operation } from "./types.ts";

/** The operations that turn one list of entries into another, in dependency order. */
export function buildDelta(from: readonly EntryInput[], to: readonly EntryInput[]): Operation[] {
  const changes = changesBetween(rowsById(from, "from"), rowsById(to, "to"));
  return orderSteps(stepsFor(changes)).map((step) => ({
    kind: `entry.${verbOf(step)}`,
    entry: subjectOf(step).entry,
  }));
}

export function changesBetween(from: ReadonlyMap<string, Row>, to: ReadonlyMap<string, Row>): Change[] {
  const changes: Change[] = [];
  for (const [id, before] of from) changes.push({ before, after: to.get(id) });
  for (const [id, after] of to) if (!from.has(id)) changes.push({ before: undefined, after });
  return changes;
}

/** Leaves out what no handler could notice, and splits a change of kind into a delete and a create. */
export function stepsFor(changes: Iterable<Change>): Change[] {
  const steps: Change[] = [];
  for (const change of changes) {
    const { before, after } = change;
    if (!before || !after) steps.push(change);
    else if (before.entry.kind !== after.entry.kind) {
      steps.push({ before, after: undefined }, { before: undefined, after });
    } else if (before.overlay !== after.overlay || !sameEntry(before, after)) steps.push(change);
  }
  return steps;
}

/** The net effect of steps that ran in this order: one change for each id, or none. */
export function netChanges(steps: Iterable<Change>): Change[] {
  const changes = new Map<string, Change>();
  for (const step of steps) {
    const { id } = subjectOf(step).entry;
    const earlier = changes.get(id);
    changes.set(id, earlier ? { before: earlier.before, after: step.after } : step);
  }
  return [...changes.values()].filter(({ before, after }) => before !== after);
}

export function verbOf({ before, after }: Change): "create" | "update" | "delete" {
  return !before ? "create" : after ? "update" : "delete";
}

function rowsById(entries: unknown, side: string): Map<string, Row> {
  if (!Array.isArray(entries)) {
    throw new EntryError("INVALID", `buildDelta needs an array as "${side}", not ${quote(entries)}.`);
  }
  const rows = new Map<string, Row>();
  for (const entry of entries) {
    const row = parseRow(entry);
    const { id } = row.entry;
    if (rows.has(id)) throw new EntryError("INVALID", `The entry ${quote(id)} is in "${side}" twice.`);
    rows.set(id, row);
  }
  return rows;
}
