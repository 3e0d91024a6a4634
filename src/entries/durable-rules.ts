import { quote } from "../core/errors.ts";
import { forEachPaced } from "../core/pacer.ts";
import type { Request, Write } from "./changeset.ts";
import { type EntrySet, LinkFinder } from "./entry-set.ts";
import { EntryError } from "./errors.ts";
import { replacementOnCycle } from "./order.ts";
import { type Change, DEPENDENCY_KIND, type Row, subjectOf } from "./row.ts";
import type { View } from "./view.ts";

const RUN_ORDER = ["delete", "create", "update"] as const;

/** Checks a durable changeset against the view, and gives its steps: deletes, creates, then updates. */
export async function planDurable(view: View, requests: readonly Request[]): Promise<Change[]> {
  const { entries } = view.durable.state;
  await forEachPaced(requests, ({ id }) => refuseOverlayId(view, id));

  const steps: Change[] = [];
  const written = new Map<string, Row | undefined>();
  const replaced: Row[] = [];
  let invalid: EntryError | undefined;
  const inRunOrder = RUN_ORDER.flatMap((verb) => requests.filter((request) => request.verb === verb));
  await forEachPaced(inRunOrder, (request) => {
    const { verb, id } = request;
    const before = written.has(id) ? written.get(id) : entries.get(id);
    if (verb === "create" && before) throw idTaken(id);
    if (verb !== "create" && !before) {
      throw new EntryError("NOT_FOUND", `Cannot ${verb} ${quote(id)}: there is no such entry.`);
    }
    if (verb === "create" && written.has(id)) replaced.push(entries.get(id) as Row);
    const after = request.verb === "delete" ? undefined : withProvenance(request, before);
    if (after) invalid ??= kindChange(before, after) ?? misplacedRoot(after);
    written.set(id, after);
    steps.push({ before, after });
  });
  if (invalid) throw invalid;

  if (replaced.length > 0) checkReplacements(entries, replaced, steps, written);
  await checkOverlayLinks(view, steps);
  return steps;
}

/** The checks on moving the head to another version. */
export async function checkMove(view: View, steps: readonly Change[]): Promise<void> {
  await forEachPaced(steps, (step) => refuseOverlayId(view, subjectOf(step).entry.id));
  await checkOverlayLinks(view, steps);
}

export function idTaken(id: string): EntryError {
  return new EntryError("CONFLICT", `Cannot create ${quote(id)}: that id is taken.`);
}

export function kindChange(before: Row | undefined, { entry }: Row): EntryError | undefined {
  if (!before || before.entry.kind === entry.kind) return undefined;
  const change = `${quote(entry.id)} from ${quote(before.entry.kind)} to ${quote(entry.kind)}`;
  return new EntryError("INVALID", `An update cannot change the kind of ${change}. Delete it and create it.`);
}

export function brokenLink(dependent: Row, dependency: Row, problem: string): EntryError {
  const link = `${quote(dependent.entry.id)} depends on ${quote(dependency.entry.id)}`;
  return new EntryError("CONFLICT", `${link}, ${problem}.`);
}

function withProvenance({ row, root }: Write, before: Row | undefined): Row {
  const provenance = { owner: before?.owner ?? row.owner, root: root ?? before?.root ?? false };
  return provenance.owner === row.owner && provenance.root === row.root ? row : { ...row, ...provenance };
}

function misplacedRoot({ entry, root }: Row): EntryError | undefined {
  if (!root || entry.kind === DEPENDENCY_KIND) return undefined;
  return new EntryError(
    "INVALID",
    `${quote(entry.id)} is no ${DEPENDENCY_KIND}, so it cannot be a dependency_root.`,
  );
}

function refuseOverlayId(view: View, id: string): void {
  const row = view.local.get(id);
  if (!row) return;
  throw new EntryError("CONFLICT", `${quote(id)} belongs to an overlay, so no durable change can name it.`);
}

function checkReplacements(
  entries: EntrySet,
  replaced: readonly Row[],
  steps: readonly Change[],
  written: ReadonlyMap<string, unknown>,
): void {
  const untouched = new LinkFinder(entries, (row) => !written.has(row.entry.id));
  for (const row of replaced) {
    const dependent = untouched.dependentOf(row);
    if (dependent) throw brokenLink(dependent, row, "which is being replaced. Replace or delete it too");
  }
  const row = replacementOnCycle(steps);
  if (!row) return;
  const remedy = "Replace the entries that depend on it too, or drop their references first.";
  throw new EntryError("CONFLICT", `Replacing ${quote(row.entry.id)} makes a cycle of operations. ${remedy}`);
}

async function checkOverlayLinks({ local }: View, steps: readonly Change[]): Promise<void> {
  if (local.size === 0) return;
  const overlays = new LinkFinder(local);
  await forEachPaced(steps, (step) => {
    const row = subjectOf(step);
    const dependent = !step.after && overlays.dependentOf(row);
    if (dependent) throw brokenLink(dependent, row, "which cannot be deleted from under an overlay entry");
    const dependency = step.after && overlays.dependencyOf(row);
    if (dependency)
      throw brokenLink(row, dependency, "but a durable entry cannot depend on an overlay entry");
  });
}
