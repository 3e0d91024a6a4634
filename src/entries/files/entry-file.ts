import { isUtf8 } from "node:buffer";
import { basename } from "node:path";
import { type Document, isMap, isNode, isSeq, LineCounter, parseAllDocuments, visit } from "yaml";
import { messageOf, printable, quote } from "../../core/errors.ts";
import { isRecord } from "../../core/json.ts";
import { EntryError } from "../model/errors.ts";

const ENTRY_FILE_WORDS = /\bnamespace\b|\bentries["']?\s*:/;
const WHOLE_NUMBER = /^[-+]?(\d+$|0[xo])/;

/** An entry as a file gives it, before its `file://` strings are read. */
export interface FileEntry {
  readonly id: { ns: string; name: string };
  readonly kind: string;
  readonly meta: Record<string, unknown>;
  readonly data: unknown;
  /** `path:line`, for messages. */
  readonly place: string;
}

export function invalidAt(place: string, problem: string, cause?: unknown): EntryError {
  return new EntryError("INVALID", printable(`${place}: ${problem}`), cause === undefined ? {} : { cause });
}

/**
 * The entries of one YAML or JSON file, or `undefined` if it is not an entry file. Skipping a file
 * deletes its entries, so one that was probably meant as an entry file is an error instead.
 */
export function parseEntryFile(path: string, bytes: Buffer): FileEntry[] | undefined {
  const isIndex = basename(path).startsWith("_index.");
  // YAML counts a lone CR as a line break, and the parser does not.
  const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
  // Without its zero bytes, a file saved as UTF-16 still shows what it was meant to be.
  if (!isIndex && !ENTRY_FILE_WORDS.test(text.replaceAll("\0", ""))) return undefined;
  if (!isUtf8(bytes) || text.includes("\0"))
    throw invalidAt(path, "The file is not UTF-8. Save it as UTF-8.");

  const lineCounter = new LineCounter();
  const placeAt = (offset = 0) => `${path}:${Math.max(lineCounter.linePos(offset).line, 1)}`;
  const options = { lineCounter, merge: true, prettyErrors: false, logLevel: "error" } as const;
  let entries: FileEntry[] | undefined;
  for (const document of parseAllDocuments(text, options)) {
    const [error] = document.errors;
    let content: unknown;
    try {
      if (error) throw error;
      content = document.toJS({ maxAliasCount: text.length });
    } catch (cause) {
      const offset = error ? error.pos[0] : offsetOfUnknownAlias(document);
      throw invalidAt(placeAt(offset), `${messageOf(cause)}.`, cause);
    }
    if (content === null) continue;
    const place = placeAt(document.contents?.range[0]);
    if (!isRecord(content) || content.namespace === undefined) {
      if (!isIndex && !(isRecord(content) && "entries" in content)) continue;
      throw invalidAt(place, "An entry file needs a namespace.");
    }
    refuseLossyValues(document, placeAt);
    const list = isMap(document.contents) ? document.contents.get("entries", true) : undefined;
    const items = isSeq(list) ? list.items : [];
    const placeOf = (index: number) => (isNode(items[index]) ? placeAt(items[index].range?.[0]) : place);
    entries = (entries ?? []).concat(entriesOf(content, place, placeOf));
  }
  if (isIndex && !entries) throw invalidAt(placeAt(), "The file is empty. An entry file needs a namespace.");
  return entries;
}

/** The parser's own error for such an alias has no position. */
function offsetOfUnknownAlias(document: Document): number | undefined {
  const anchors = new Set<string | undefined>();
  let offset: number | undefined;
  visit(document, {
    Value(_, { anchor }) {
      anchors.add(anchor);
    },
    Alias(_, { source, range }) {
      if (!anchors.has(source)) offset ??= range?.[0];
    },
  });
  return offset;
}

/** The parser would round a long whole number, and read `!include a.yaml` as the text "a.yaml". */
function refuseLossyValues(document: Document, placeAt: (offset?: number) => string): void {
  const badTag = document.warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED");
  if (badTag)
    throw invalidAt(placeAt(badTag.pos[0]), `${badTag.message}. Put text that starts with ! in quotes.`);
  visit(document, {
    Scalar(_, { value, source = "", range }) {
      if (typeof value !== "number" || Number.isSafeInteger(value) || !WHOLE_NUMBER.test(source)) return;
      throw invalidAt(placeAt(range?.[0]), `The number ${source} would lose digits. Put it in quotes.`);
    },
  });
}

function entriesOf(file: Record<string, unknown>, place: string, placeOf: (index: number) => string) {
  const { namespace, version: _, entries, meta, ...single } = file;
  const ns = requireText(namespace, "namespace", place);
  const shared = requireMeta(meta, place);
  const isSingle = "name" in single || "kind" in single;
  if (entries === undefined && isSingle) return [toEntry(single, ns, shared, place)];
  if (!Array.isArray(entries)) {
    throw invalidAt(place, 'A namespace needs a list of "entries" ([] for none), or a "name" and a "kind".');
  }
  if ("name" in single && "kind" in single) {
    throw invalidAt(place, 'The file has both "entries" and an entry at the top. Move it into the list.');
  }
  return entries.map((item, index) => toEntry(item, ns, shared, placeOf(index)));
}

function toEntry(item: unknown, ns: string, sharedMeta: Record<string, unknown>, place: string): FileEntry {
  if (!isRecord(item)) throw invalidAt(place, `An entry must be a mapping, not ${quote(item)}.`);
  const { name, kind, meta, ...rest } = item;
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
