import { checkOptions } from "../../core/options.ts";
import type { ReadPolicy } from "../types.ts";
import { invalidArgument } from "./errors.ts";

/** A host's entitlement filter, ready for lookups. */
export interface Policy {
  blocked: ReadonlySet<string> | undefined;
  allowOnly: ReadonlySet<string> | undefined;
}

const FIELDS = ["blocked", "allowOnly"];

export function parsePolicy(policy: ReadPolicy): Policy {
  checkOptions("policy", policy, FIELDS);
  return {
    blocked: idSet("policy.blocked", policy.blocked),
    allowOnly: idSet("policy.allowOnly", policy.allowOnly),
  };
}

export function permits({ blocked, allowOnly }: Policy, id: string): boolean {
  return !blocked?.has(id) && (allowOnly?.has(id) ?? true);
}

/** Hosts pass the same long lists again and again. Comparing one with its copy is far cheaper than hashing it. */
const knownLists = new WeakMap<object, { copy: unknown[] | undefined; set: ReadonlySet<string> }>();

function idSet(name: string, ids: unknown): ReadonlySet<string> | undefined {
  if (ids === undefined) return undefined;
  if (!Array.isArray(ids)) throw invalidArgument(name, "an array of ids", ids);
  const known = knownLists.get(ids);
  if (known && (!known.copy || isSameList(known.copy, ids))) return known.set;
  for (const id of ids)
    if (typeof id !== "string") throw invalidArgument(`Each id of ${name}`, "a string", id);
  const set = new Set<string>(ids);
  knownLists.set(ids, { copy: Object.isFrozen(ids) ? undefined : [...ids], set });
  return set;
}

function isSameList(a: unknown[], b: unknown[]): boolean {
  return a.length === b.length && a.every((item, index) => item === b[index]);
}
