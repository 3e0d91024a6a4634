import { quote } from "../../core/errors.ts";
import { isRecord } from "../../core/json.ts";
import { invalid } from "./errors.ts";
import type { EntryId } from "./types.ts";

/** Splits at the first colon. Without one, the namespace is empty. */
export function parseId(id: string): EntryId {
  if (typeof id !== "string") throw invalid(`An id must be a string, not ${quote(id)}`);
  const colon = id.indexOf(":");
  return { ns: id.slice(0, Math.max(colon, 0)), name: id.slice(colon + 1) };
}

/** The id that a read names. It need not be one that an entry can have. */
export function idToRead(id: unknown): string {
  return typeof id === "string" ? id : idToWrite(id);
}

export function idToWrite(id: unknown): string {
  const { ns, name } = typeof id === "string" ? parseId(id) : isRecord(id) ? id : { ns: null, name: null };
  if (typeof ns !== "string" || typeof name !== "string") {
    throw invalid(`An id must be "namespace:name" or { ns, name }, not ${quote(id)}`);
  }
  const text = typeof id === "string" ? id : `${ns}:${name}`;
  if (ns === "" || name === "") {
    throw invalid(`The id ${quote(text)} needs a namespace and a name, as in "app:db"`);
  }
  if (ns.includes(":")) throw invalid(`The namespace ${quote(ns)} cannot hold a colon`);
  return text;
}

/** What the sort key of every entry starts with whose namespace starts with `text`. */
export function namespacePrefixKey(text: string): string {
  return text.replaceAll("\0", "\0\x01");
}

/** Orders by namespace, then name: the separator sorts below any character of an escaped namespace. */
export function sortKey({ ns, name }: EntryId): string {
  // A join gives a flat string, which compares faster than a concatenation does.
  return [namespacePrefixKey(ns), name].join("\0\0");
}
