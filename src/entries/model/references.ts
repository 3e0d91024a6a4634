import { isRecord } from "../../core/json.ts";
import type { Entry } from "./types.ts";

/** What a reference points at. The tags keep `group:g` apart from an entry of the namespace `group`. */
export type Address = `id:${string}` | `ns:${string}` | `group:${string}`;

const NONE: readonly never[] = [];

/** The addresses that an entry depends on, once each. */
export function referencesOf({ meta, data }: Entry, ns: string): readonly Address[] {
  const holders = [meta.depends_on, meta.parent];
  if (isRecord(data)) {
    holders.push(data.config);
    for (const imported of membersOf(data.imports)) holders.push(imported);
  }
  for (const member of membersOf(data)) if (isRecord(member)) holders.push(member.depends_on);
  const references = holders.flatMap(stringsIn);
  return references.length === 0 ? NONE : [...new Set(references.map((text) => toAddress(text, ns)))];
}

export function groupsOf({ meta }: Entry): Address[] {
  if (isRecord(meta.groups)) return [];
  return [...new Set(stringsIn(meta.groups))].map((group): Address => `group:${group}`);
}

function toAddress(reference: string, ownNamespace: string): Address {
  if (reference.startsWith("group:") || reference.startsWith("ns:")) return reference as Address;
  return reference.includes(":") ? `id:${reference}` : `id:${ownNamespace}:${reference}`;
}

function membersOf(value: unknown): readonly unknown[] {
  return typeof value === "object" && value !== null ? Object.values(value) : NONE;
}

function stringsIn(holder: unknown): readonly string[] {
  if (holder === undefined) return NONE;
  return typeof holder === "string" ? [holder] : membersOf(holder).filter((item) => typeof item === "string");
}
