import { type Address, groupsOf } from "./references.ts";
import type { Row } from "./row.ts";

// An entry set has one index, from a term to the rows that have it. These are all its terms.

const MAX_INDEXED_VALUE_LENGTH = 128;

export const kindTerm = (kind: string) => `kind:${kind}`;
export const ownerTerm = (owner: string) => `owner:${owner}`;
export const dependsOnTerm = (address: Address) => `needs:${address}`;

/**
 * For a scalar that a meta field equals or, as an array, holds; `undefined` for any other value.
 * Different values may share a term, so a search checks each row that it finds by one.
 */
export function metaTerm(field: string, value: unknown): string | undefined {
  if (typeof value === "object" && value !== null) return undefined;
  return ["meta", field, String(value).slice(0, MAX_INDEXED_VALUE_LENGTH)].join(":");
}

/** A group's term is its address. */
export function termsOf(row: Row): Set<string> {
  const terms = new Set<string>(groupsOf(row.entry)).add(kindTerm(row.entry.kind));
  if (row.owner !== "") terms.add(ownerTerm(row.owner));
  for (const address of row.references) terms.add(dependsOnTerm(address));
  for (const [field, value] of Object.entries(row.entry.meta)) {
    for (const item of Array.isArray(value) ? value : [value]) {
      const term = metaTerm(field, item);
      if (term !== undefined) terms.add(term);
    }
  }
  return terms;
}
