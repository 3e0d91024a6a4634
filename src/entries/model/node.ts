import { isDeepStrictEqual } from "node:util";
import { ascending } from "../../core/compare.ts";
import { quote } from "../../core/errors.ts";
import { copyJson, isRecord } from "../../core/json.ts";
import { invalid } from "./errors.ts";
import { idToWrite, parseId, sortKey } from "./id.ts";
import { type Address, groupsOf, type PathTree } from "./references.ts";
import type { Entry } from "./types.ts";

export const DEPENDENCY_KIND = "ns.dependency";
export const MAX_ENTRY_BYTES = 4 * 2 ** 20;
/** Each reference to an entry of the same namespace repeats it, in every replica's index. */
const MAX_NAMESPACE_LENGTH = 255;

interface Provenance {
  /** The source that supplied the entry, or `""`. */
  readonly owner: string;
  readonly root: boolean;
  /** The owner of the overlay that holds the entry; `undefined` for a durable one. */
  readonly overlay: string | undefined;
}

/** An entry as the registry holds it. Never changed, so states share nodes and compare them by identity. */
export interface EntryNode extends Provenance {
  readonly entry: Entry;
  readonly key: string;
  readonly ns: string;
  /** Size of the entry as JSON. */
  readonly bytes: number;
  readonly references: readonly Address[];
}

/** How one id differs between two states. At least one side is present. */
export interface Edit {
  readonly before: EntryNode | undefined;
  readonly after: EntryNode | undefined;
}

/** `entry` must be deep-frozen. */
export function newNode(entry: Entry, bytes: number, paths: PathTree, owner = "", root = false): EntryNode {
  const id = parseId(entry.id);
  const references = paths.referencesOf(entry, id.ns);
  return { entry, key: sortKey(id), ns: id.ns, bytes, references, owner, root, overlay: undefined };
}

/** Checks a caller's entry, and copies it out of the caller's reach. */
export function parseNode(input: unknown, paths: PathTree): EntryNode {
  if (!isRecord(input)) throw invalid(`An entry must be an object, not ${quote(input)}`);
  const id = idToWrite(input.id);
  const { kind, meta = {}, data, dependency_root: root } = input;
  const refuse = (problem: string) => invalid(`The entry ${quote(id)} ${problem}`);
  if (id.indexOf(":") > MAX_NAMESPACE_LENGTH) {
    throw refuse(`has a namespace of more than ${MAX_NAMESPACE_LENGTH} characters`);
  }
  if (typeof kind !== "string" || kind === "") throw refuse(`needs a kind, not ${quote(kind)}`);
  if (!isRecord(meta)) throw refuse(`needs an object as its meta, not ${quote(meta)}`);
  if (root !== undefined && typeof root !== "boolean") {
    throw refuse(`needs true or false as its dependency_root, not ${quote(root)}`);
  }
  const copy = <T>(field: string, value: T) =>
    copyJson(value, MAX_ENTRY_BYTES, (problem) => refuse(`has ${field} that cannot be stored: ${problem}`));
  const entry = Object.freeze({
    id,
    kind,
    meta: copy("meta", meta),
    data: data === undefined ? data : copy("data", data),
  });
  const bytes = Buffer.byteLength(JSON.stringify(entry));
  if (bytes > MAX_ENTRY_BYTES) throw refuse(`is larger than ${MAX_ENTRY_BYTES / 2 ** 20} MiB`);
  return newNode(entry, bytes, paths);
}

/** Equal in kind, meta and data, whatever the order of their keys. */
export function sameEntry(a: EntryNode, b: EntryNode): boolean {
  return a.bytes === b.bytes && isDeepStrictEqual(a.entry, b.entry);
}

/** The addresses by which other entries can depend on this one. */
export function addressesOf(node: EntryNode): Address[] {
  return [`id:${node.entry.id}`, `ns:${node.ns}`, ...groupsOf(node.entry)];
}

export function subjectOf(edit: Edit): EntryNode {
  return (edit.after ?? edit.before) as EntryNode;
}

export function byKey(a: EntryNode, b: EntryNode): number {
  return ascending(a.key, b.key);
}
