import { isUtf8 } from "node:buffer";
import { basename } from "node:path";
import { type Document, isMap, isNode, isSeq, visit } from "yaml";
import { quote } from "../../core/errors.ts";
import { isRecord } from "../../core/json.ts";
import { invalidAt, YamlFile } from "./yaml.ts";

const ENTRY_FILE_WORDS = /\bnamespace\b|\bentries["']?\s*:/;

/** An entry as a file gives it, before its `file://` strings are read. */
export interface FileEntry {
  readonly id: { ns: string; name: string };
  readonly kind: string;
  readonly meta: Record<string, unknown>;
  readonly data: unknown;
  /** `path:line`, for messages. */
  readonly place: string;
}

/** The place of a mapping, or of one of its keys. */
type PlaceOf = (key?: string) => string;

/**
 * The entries of one YAML or JSON file, or `undefined` if it is not an entry file. Skipping a file
 * deletes its entries, so one that was probably meant as an entry file is an error instead.
 */
export function parseEntryFile(path: string, bytes: Buffer): FileEntry[] | undefined {
  const isIndex = basename(path).startsWith("_index.");
  // YAML counts a lone CR as a line break, and the parser does not.
  const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
  // Without its zero bytes and its mark, a file saved as UTF-16 still shows what it was meant to be.
  const visible = text.replace(/[\0\ufffd]/g, "");
  if (!isIndex && !ENTRY_FILE_WORDS.test(visible)) return undefined;

  const file = new YamlFile(path, text);
  let contents: unknown[];
  try {
    if (!isUtf8(bytes) || text.includes("\0"))
      throw invalidAt(path, "The file is not UTF-8. Save it as UTF-8.");
    contents = file.documents.map((document) => file.contentOf(document));
  } catch (error) {
    if (isIndex || looksLikeEntryFile(path, visible)) throw error;
    return undefined;
  }
  let entries: FileEntry[] | undefined;
  for (const [index, document] of file.documents.entries()) {
    const content = contents[index];
    if (content === null) continue;
    const has = (key: string) => isRecord(content) && key in content;
    if (!isIndex && !has("entries") && (!has("namespace") || has("apiVersion"))) continue;
    file.refuseMisreadings(document);
    entries = (entries ?? []).concat(entriesOf(content, document, file));
  }
  if (isIndex && !entries)
    throw invalidAt(file.placeAt(), "The file is empty. An entry file needs a namespace.");
  return entries;
}

/** For a file that does not parse, as another tool's template need not. */
function looksLikeEntryFile(path: string, text: string): boolean {
  const start = /\.json$/i.test(path) ? "" : "^";
  const has = (key: string) => new RegExp(`${start}["']?\\b${key}["']?\\s*:`, "m").test(text);
  return has("entries") || (has("namespace") && !has("apiVersion"));
}

function entriesOf(content: unknown, { contents: top }: Document, file: YamlFile): FileEntry[] {
  const pairsOf = (node: unknown) =>
    new Map(isMap(node) ? node.items.map((pair) => [String(pair.key), pair]) : []);
  const placesIn = (node: unknown) => (key?: string) => {
    const found = [key === undefined ? node : pairsOf(node).get(key)?.key, node, top].find(isNode);
    return file.placeAt(found?.range?.[0]);
  };
  const placeOf = placesIn(top);
  if (!isRecord(content) || content.namespace === undefined) {
    throw invalidAt(placeOf(), "An entry file needs a namespace.");
  }
  const { namespace, version: _, entries, meta, ...others } = content;
  const ns = requireText(namespace, "namespace", placeOf());
  const shared = requireMeta(meta, placeOf());
  if (entries === undefined && ("name" in others || "kind" in others))
    return [toEntry(others, ns, shared, placeOf)];
  if (!Array.isArray(entries)) {
    throw invalidAt(
      placeOf(),
      'A namespace needs a list of "entries" ([] for none), or a "name" and a "kind".',
    );
  }
  const pairs = pairsOf(top);
  const stray = Object.keys(others).find((key) => !holdsAnchor(pairs.get(key)?.value));
  if (stray !== undefined) {
    const rule = "Beside its list, a file takes only version, namespace, meta and YAML anchors";
    throw invalidAt(
      placeOf(stray),
      `${quote(stray)} is outside every entry. ${rule}. Indent it, or remove it.`,
    );
  }
  const list = pairs.get("entries")?.value;
  return entries.map((item, index) => toEntry(item, ns, shared, placesIn(isSeq(list) && list.items[index])));
}

function holdsAnchor(node: unknown): boolean {
  const anchors: (string | undefined)[] = [];
  if (isNode(node)) visit(node, { Value: (_, { anchor }) => void anchors.push(anchor) });
  return anchors.some(Boolean);
}

function toEntry(
  item: unknown,
  ns: string,
  sharedMeta: Record<string, unknown>,
  placeOf: PlaceOf,
): FileEntry {
  const place = placeOf();
  if (!isRecord(item)) throw invalidAt(place, `An entry must be a mapping, not ${quote(item)}.`);
  const { name, kind, meta, ...rest } = item;
  const stray = "data" in rest ? Object.keys(rest).find((key) => key !== "data") : undefined;
  if (stray !== undefined) {
    throw invalidAt(
      placeOf(stray),
      `${quote(stray)} is beside "data", and would be dropped. Move it under "data".`,
    );
  }
  return {
    id: { ns, name: requireText(name, "name", place) },
    kind: requireText(kind, "kind", place),
    meta: { ...sharedMeta, ...requireMeta(meta, place) },
    data: "data" in rest ? rest.data : rest,
    place,
  };
}

function requireText(value: unknown, field: string, place: string): string {
  if (typeof value === "string" && value.trim() !== "") return value;
  const hint = typeof value === "number" || typeof value === "boolean" ? " Put it in quotes." : "";
  const found = value === undefined ? "is missing" : `must be text that is not blank, not ${quote(value)}`;
  throw invalidAt(place, `"${field}" ${found}.${hint}`);
}

/** A bare `meta:` is null in YAML, and means none. */
function requireMeta(meta: unknown, place: string): Record<string, unknown> {
  if (meta === undefined || meta === null) return {};
  if (isRecord(meta)) return meta;
  throw invalidAt(place, `"meta" must be a mapping, not ${quote(meta)}.`);
}
