import { quote } from "../core/errors.ts";
import { forEachPaced } from "../core/pacer.ts";
import { brokenDependency, idTaken, kindChange } from "./durable-rules.ts";
import type { EffectiveState } from "./history/effective-state.ts";
import { verbOf } from "./model/delta.ts";
import { DependencyFinder } from "./model/dependency-finder.ts";
import type { EntrySet } from "./model/entry-set.ts";
import { EntryError, invalid, notFound } from "./model/errors.ts";
import { DEPENDENCY_KIND, type Edit, subjectOf } from "./model/node.ts";
import type { QueuedOperation } from "./model/operations.ts";
import type { Permissions } from "./permissions.ts";

/** An overlay changeset that has passed the checks which need only its snapshot. */
export interface OverlayChangeset {
  readonly owner: string;
  readonly generation: number;
  readonly operations: readonly QueuedOperation[];
  /** One for each operation. */
  readonly steps: readonly Edit[];
}

export function prepareOverlay(
  owner: string,
  opened: { generation: number; entries: EntrySet },
  operations: readonly QueuedOperation[],
  permissions: Permissions,
): OverlayChangeset {
  permissions.require("registry.overlay.get", owner);
  permissions.require("registry.overlay.apply", owner);
  const steps = operations.map((operation): Edit => {
    const { verb, id } = operation;
    const before = verb === "create" ? undefined : opened.entries.get(id);
    if (verb !== "create" && !before) {
      throw notFound(`Cannot ${verb} ${quote(id)}: it is not in the overlay ${quote(owner)}`);
    }
    return { before, after: operation.verb === "delete" ? undefined : { ...operation.node, overlay: owner } };
  });
  for (const step of steps) {
    const { id, kind } = (step.before ?? subjectOf(step)).entry;
    permissions.require(`registry.overlay.${verbOf(step)}.${kind}`, id);
  }
  return { owner, generation: opened.generation, operations, steps };
}

/** Makes the remaining checks, and gives the effective state that the changeset leads to. */
export async function checkOverlay(effective: EffectiveState, changeset: OverlayChangeset) {
  const { owner, generation, operations, steps } = changeset;
  if (effective.overlay(owner).generation !== generation) {
    const message = `The overlay ${quote(owner)} has changed since it was opened. Open it again and retry.`;
    throw new EntryError("CONFLICT", message, { retryable: true });
  }
  const ids = new Set<string>();
  for (const { id } of operations) {
    if (ids.has(id)) throw invalid(`An overlay changeset cannot name ${quote(id)} twice`);
    ids.add(id);
  }
  await forEachPaced(operations, ({ verb, id }) => {
    if (verb === "create" && effective.get(id)) throw idTaken(id);
  });
  for (const operation of operations) {
    if (operation.verb === "delete" || !(operation.root || operation.claimsProvenance)) continue;
    throw invalid(`The overlay entry ${quote(operation.id)} cannot have an owner or be a root`);
  }
  for (const { before, after } of steps) {
    if (after?.entry.kind === DEPENDENCY_KIND) {
      throw invalid(`The overlay entry ${quote(after.entry.id)} cannot be an ${DEPENDENCY_KIND}`);
    }
    const error = after && kindChange(before, after);
    if (error) throw error;
  }
  const next = await effective.withOverlay(owner, steps);
  await checkDependencies(next, owner, steps);
  return next;
}

async function checkDependencies(next: EffectiveState, owner: string, steps: readonly Edit[]): Promise<void> {
  const durable = new DependencyFinder(next.durable.state.entries);
  const survivors = new DependencyFinder(next.overlaid);
  const otherOwners = new DependencyFinder(next.overlaid, (node) => node.overlay !== owner);
  await forEachPaced(steps, ({ before, after }) => {
    if (after || !before) return;
    const dependent = survivors.dependentOf(before) ?? durable.dependentOf(before);
    if (dependent) throw brokenDependency(dependent, before, "which therefore cannot be deleted");
  });
  // With one owner there is no boundary to cross, and no need to search its groups and namespaces.
  const isOnlyOwner = next.overlaid.size === next.overlay(owner).entries.size;
  await forEachPaced(steps, ({ after }) => {
    if (!after) return;
    const problem = "but only an entry of the same overlay can depend on an overlay entry";
    const dependent = durable.dependentOf(after) ?? (!isOnlyOwner && otherOwners.dependentOf(after));
    if (dependent) throw brokenDependency(dependent, after, problem);
    const dependency = !isOnlyOwner && otherOwners.dependencyOf(after);
    if (dependency) throw brokenDependency(after, dependency, problem);
  });
}
