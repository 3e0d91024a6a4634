import type { ReadPolicy } from "../types.ts";
import { GLOBAL_KEY } from "./scope.ts";

/** A host's entitlement filter, ready for lookups. */
export interface Policy {
  blocked: ReadonlySet<string> | undefined;
  allowOnly: ReadonlySet<string> | undefined;
}

export function policyOf({ blocked, allowOnly }: ReadPolicy): Policy {
  return { blocked: idSetOf(blocked), allowOnly: idSetOf(allowOnly) };
}

export function permits({ blocked, allowOnly }: Policy, id: string): boolean {
  return !blocked?.has(id) && (allowOnly?.has(id) ?? true);
}

/** For an app in the scope with that key. */
export function hides(policy: ReadPolicy | undefined, scope: string, id: string): boolean {
  return policy !== undefined && scope === GLOBAL_KEY && !permits(policyOf(policy), id);
}

/** Hosts pass the same long lists again and again. Comparing one with its copy is far cheaper than hashing it. */
const knownLists = new WeakMap<object, { copy: unknown[] | undefined; set: ReadonlySet<string> }>();

/** `undefined` for anything but an array of strings. */
export function idSetOf(ids: unknown): ReadonlySet<string> | undefined {
  if (!Array.isArray(ids)) return undefined;
  const known = knownLists.get(ids);
  if (known && (!known.copy || isSameList(known.copy, ids))) return known.set;
  for (const id of ids) if (typeof id !== "string") return undefined;
  const set = new Set<string>(ids);
  knownLists.set(ids, { copy: Object.isFrozen(ids) ? undefined : [...ids], set });
  return set;
}

function isSameList(a: unknown[], b: unknown[]): boolean {
  return a.length === b.length && a.every((item, index) => item === b[index]);
}
