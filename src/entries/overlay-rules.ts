import { quote } from "../core/errors.ts";
import { forEachPaced } from "../core/pacer.ts";
import type { Request } from "./changeset.ts";
import { verbOf } from "./delta.ts";
import { brokenLink, idTaken, kindChange } from "./durable-rules.ts";
import { type EntrySet, LinkFinder } from "./entry-set.ts";
import { EntryError } from "./errors.ts";
import type { Permissions } from "./permissions.ts";
import { type Change, DEPENDENCY_KIND, subjectOf } from "./row.ts";
import type { View } from "./view.ts";

/** An overlay changeset that has passed the checks which need only its snapshot. */
export interface OverlayChangeset {
  readonly owner: string;
  readonly generation: number;
  readonly requests: readonly Request[];
  /** One for each request. */
  readonly steps: readonly Change[];
}

export function planOverlay(
  owner: string,
  opened: { generation: number; entries: EntrySet },
  requests: readonly Request[],
  permissions: Permissions,
): OverlayChangeset {
  permissions.require("registry.overlay.get", owner);
  permissions.require("registry.overlay.apply", owner);
  const steps = requests.map((request): Change => {
    const { verb, id } = request;
    const before = verb === "create" ? undefined : opened.entries.get(id);
    if (verb !== "create" && !before) {
      throw new EntryError(
        "NOT_FOUND",
        `Cannot ${verb} ${quote(id)}: it is not in the overlay ${quote(owner)}.`,
      );
    }
    return { before, after: request.verb === "delete" ? undefined : { ...request.row, overlay: owner } };
  });
  for (const step of steps) {
    const { id, kind } = (step.before ?? subjectOf(step)).entry;
    permissions.require(`registry.overlay.${verbOf(step)}.${kind}`, id);
  }
  return { owner, generation: opened.generation, requests, steps };
}

/** Makes the remaining checks against the view, and gives the view that the changeset leads to. */
export async function checkOverlay(view: View, changeset: OverlayChangeset): Promise<View> {
  const { owner, generation, requests, steps } = changeset;
  if (view.overlay(owner).generation !== generation) {
    const message = `The overlay ${quote(owner)} has changed since it was opened. Open it again and retry.`;
    throw new EntryError("CONFLICT", message, { retryable: true });
  }
  const ids = new Set<string>();
  for (const { id } of requests) {
    if (ids.has(id)) throw new EntryError("INVALID", `An overlay changeset cannot name ${quote(id)} twice.`);
    ids.add(id);
  }
  await forEachPaced(requests, ({ verb, id }) => {
    if (verb === "create" && view.get(id)) throw idTaken(id);
  });
  for (const request of requests) {
    if (request.verb === "delete" || !(request.root || request.claimsProvenance)) continue;
    throw new EntryError(
      "INVALID",
      `The overlay entry ${quote(request.id)} cannot have an owner or be a root.`,
    );
  }
  for (const { before, after } of steps) {
    if (after?.entry.kind === DEPENDENCY_KIND) {
      throw new EntryError(
        "INVALID",
        `The overlay entry ${quote(after.entry.id)} cannot be an ${DEPENDENCY_KIND}.`,
      );
    }
    const error = after && kindChange(before, after);
    if (error) throw error;
  }
  const next = await view.withOverlay(owner, steps);
  await checkLinks(next, owner, steps);
  return next;
}

async function checkLinks(next: View, owner: string, steps: readonly Change[]): Promise<void> {
  const durable = new LinkFinder(next.durable.state.entries);
  const survivors = new LinkFinder(next.local);
  const otherOwners = new LinkFinder(next.local, (row) => row.overlay !== owner);
  await forEachPaced(steps, ({ before, after }) => {
    if (after || !before) return;
    const dependent = survivors.dependentOf(before) ?? durable.dependentOf(before);
    if (dependent) throw brokenLink(dependent, before, "which therefore cannot be deleted");
  });
  // With one owner there is no boundary to cross, and no need to search its groups and namespaces.
  const isOnlyOwner = next.local.size === next.overlay(owner).entries.size;
  await forEachPaced(steps, ({ after }) => {
    if (!after) return;
    const problem = "but only an entry of the same overlay can depend on an overlay entry";
    const dependent = durable.dependentOf(after) ?? (!isOnlyOwner && otherOwners.dependentOf(after));
    if (dependent) throw brokenLink(dependent, after, problem);
    const dependency = !isOnlyOwner && otherOwners.dependencyOf(after);
    if (dependency) throw brokenLink(after, dependency, problem);
  });
}

/**
 * The steps that are still to be made after another replica's change came in while handlers ran:
 * a durable entry wins, and an overlay entry that it displaced stays dropped.
 */
export function stillApplicable(view: View, steps: readonly Change[]): Change[] {
  return steps.filter((step) => view.get(subjectOf(step).entry.id) === step.before);
}
