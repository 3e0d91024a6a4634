import { quote } from "../core/errors.ts";
import { forEachPaced } from "../core/pacer.ts";
import type { EffectiveState } from "./history/effective-state.ts";
import { DependencyFinder } from "./model/dependency-finder.ts";
import type { EntrySet } from "./model/entry-set.ts";
import { conflict, type EntryError, invalid, notFound } from "./model/errors.ts";
import { DEPENDENCY_KIND, type Edit, type EntryNode, subjectOf } from "./model/node.ts";
import type { QueuedOperation, QueuedWrite } from "./model/operations.ts";
import { replacementOnCycle } from "./model/order.ts";

const RUN_ORDER = ["delete", "create", "update"] as const;

/** Checks a durable changeset against the effective state, and gives its steps: deletes, creates, then updates. */
export async function checkDurable(effective: EffectiveState, operations: readonly QueuedOperation[]) {
  const { entries } = effective.durable.state;
  await forEachPaced(operations, ({ id }) => refuseOverlayId(effective, id));

  const steps: Edit[] = [];
  const written = new Map<string, EntryNode | undefined>();
  const replaced: EntryNode[] = [];
  let refusal: EntryError | undefined;
  const inRunOrder = RUN_ORDER.flatMap((verb) => operations.filter((operation) => operation.verb === verb));
  await forEachPaced(inRunOrder, (operation) => {
    const { verb, id } = operation;
    const before = written.has(id) ? written.get(id) : entries.get(id);
    if (verb === "create" && before) throw idTaken(id);
    if (verb !== "create" && !before) {
      throw notFound(`Cannot ${verb} ${quote(id)}: there is no such entry`);
    }
    if (verb === "create" && written.has(id)) replaced.push(entries.get(id) as EntryNode);
    const after = operation.verb === "delete" ? undefined : withProvenance(operation, before);
    if (after) refusal ??= kindChange(before, after) ?? misplacedRoot(after);
    written.set(id, after);
    steps.push({ before, after });
  });
  if (refusal) throw refusal;

  if (replaced.length > 0) checkReplacements(entries, replaced, steps, written);
  await checkOverlayDependencies(effective, steps);
  return steps;
}

/** The checks on moving the head to another version. */
export async function checkMove(effective: EffectiveState, steps: readonly Edit[]): Promise<void> {
  await forEachPaced(steps, (step) => refuseOverlayId(effective, subjectOf(step).entry.id));
  await checkOverlayDependencies(effective, steps);
}

export function idTaken(id: string): EntryError {
  return conflict(`Cannot create ${quote(id)}: that id is taken`);
}

export function kindChange(before: EntryNode | undefined, { entry }: EntryNode): EntryError | undefined {
  if (!before || before.entry.kind === entry.kind) return undefined;
  const change = `${quote(entry.id)} from ${quote(before.entry.kind)} to ${quote(entry.kind)}`;
  return invalid(`An update cannot change the kind of ${change}. Delete it and create it`);
}

export function brokenDependency(dependent: EntryNode, dependency: EntryNode, problem: string): EntryError {
  const pair = `${quote(dependent.entry.id)} depends on ${quote(dependency.entry.id)}`;
  return conflict(`${pair}, ${problem}`);
}

function withProvenance({ node, root }: QueuedWrite, before: EntryNode | undefined): EntryNode {
  const provenance = { owner: before?.owner ?? node.owner, root: root ?? before?.root ?? false };
  return provenance.owner === node.owner && provenance.root === node.root ? node : { ...node, ...provenance };
}

function misplacedRoot({ entry, root }: EntryNode): EntryError | undefined {
  if (!root || entry.kind === DEPENDENCY_KIND) return undefined;
  return invalid(`${quote(entry.id)} is no ${DEPENDENCY_KIND}, so it cannot be a dependency_root`);
}

function refuseOverlayId(effective: EffectiveState, id: string): void {
  const node = effective.overlaid.get(id);
  if (!node) return;
  throw conflict(`${quote(id)} belongs to an overlay, so no durable change can name it`);
}

function checkReplacements(
  entries: EntrySet,
  replaced: readonly EntryNode[],
  steps: readonly Edit[],
  written: ReadonlyMap<string, unknown>,
): void {
  const untouched = new DependencyFinder(entries, (node) => !written.has(node.entry.id));
  for (const node of replaced) {
    const dependent = untouched.dependentOf(node);
    if (dependent)
      throw brokenDependency(dependent, node, "which is being replaced. Replace or delete it too");
  }
  const node = replacementOnCycle(steps);
  if (!node) return;
  const remedy = "Replace the entries that depend on it too, or drop their references first";
  throw conflict(`Replacing ${quote(node.entry.id)} makes a cycle of operations. ${remedy}`);
}

async function checkOverlayDependencies({ overlaid }: EffectiveState, steps: readonly Edit[]): Promise<void> {
  if (overlaid.size === 0) return;
  const overlays = new DependencyFinder(overlaid);
  await forEachPaced(steps, (step) => {
    const node = subjectOf(step);
    const dependent = !step.after && overlays.dependentOf(node);
    if (dependent)
      throw brokenDependency(dependent, node, "which cannot be deleted from under an overlay entry");
    const dependency = step.after && overlays.dependencyOf(node);
    if (dependency)
      throw brokenDependency(node, dependency, "but a durable entry cannot depend on an overlay entry");
  });
}
