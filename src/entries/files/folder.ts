import type { Stats } from "node:fs";
import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import picomatch from "picomatch";
import { ascending } from "../../core/compare.ts";
import { messageOf, quote } from "../../core/errors.ts";
import { isRecord } from "../../core/json.ts";
import { isInside } from "../../core/paths.ts";
import { nonEmptyText } from "../../core/schema.ts";
import { parseArgument } from "../model/errors.ts";
import { type EntryNode, MAX_ENTRY_BYTES, parseNode } from "../model/node.ts";
import type { PathTree } from "../model/references.ts";
import { type FileEntry, parseEntryFile } from "./entry-file.ts";
import { invalidAt } from "./yaml.ts";

const ENTRY_FILE = /\.(ya?ml|json)$/i;
const FILE_SCHEME = "file://";
const MAX_FILE_BYTES = 64 * 2 ** 20;

/** What a folder holds. */
export interface EntryFiles {
  readonly nodes: ReadonlyMap<string, EntryNode>;
  /** Throws if one of these ids is defined in a file that was skipped only for a dot in its path. */
  refuseHidden(ids: ReadonlySet<string>): Promise<void>;
}

export async function readEntryFiles(dir: string, exclude: string[], paths: PathTree): Promise<EntryFiles> {
  parseArgument(nonEmptyText, dir, "The folder to load");
  const tree = new EntryFolder(dir, await at(dir, () => realpath(dir)), exclude);
  const nodes = new Map<string, EntryNode>();
  const places = new Map<string, string>();
  let sawEntryFile = false;
  for await (const [path, entries] of tree.files({ hidden: false })) {
    sawEntryFile = true;
    for (const entry of entries) {
      const node = await at(entry.place, () => tree.toNode(entry, dirname(path), paths));
      const { id } = node.entry;
      if (places.has(id))
        throw invalidAt(entry.place, `${quote(id)} is already defined at ${places.get(id)}.`);
      places.set(id, entry.place);
      nodes.set(id, node);
    }
  }
  if (sawEntryFile) return { nodes, refuseHidden: (ids) => tree.refuseHidden(ids) };
  throw invalidAt(dir, 'There is no entry file here. To remove all entries, load a file with "entries: []".');
}

class EntryFolder {
  readonly #root: string;
  readonly #realRoot: string;
  readonly #isExcluded: (relativePath: string) => boolean;

  constructor(root: string, realRoot: string, exclude: string[]) {
    this.#root = root;
    this.#realRoot = realRoot;
    const globs = exclude.map((glob) => glob.replace(/\/+$/, ""));
    this.#isExcluded = picomatch(globs, { dot: true, nonegate: true });
  }

  /**
   * Links are followed, since a skipped file would delete entries, and each file is given once. With `hidden`,
   * names that start with a dot count too, and whatever cannot be read is passed over.
   */
  async *files(
    { hidden }: { hidden: boolean },
    within = "",
    seen = new Set([this.#realRoot]),
  ): AsyncGenerator<[path: string, entries: FileEntry[]]> {
    const folder = join(this.#root, within);
    const items = await at(folder, () => readdir(folder, { withFileTypes: true }));
    for (const item of items.sort((a, b) => ascending(a.name, b.name))) {
      const isCandidate = ENTRY_FILE.test(item.name);
      if (item.name === "node_modules" || (item.isFile() && !isCandidate)) continue;
      if ((item.name.startsWith(".") && !hidden) || this.#isExcluded(within + item.name)) continue;
      const path = join(folder, item.name);
      try {
        const found = await at(path, () =>
          item.isSymbolicLink() && !isCandidate ? targetOf(path) : stat(path),
        );
        if (!found?.isDirectory() && !(isCandidate && found?.isFile())) continue;
        const real = await at(path, () => realpath(path));
        if (seen.has(real)) continue;
        seen.add(real);
        if (found.isDirectory()) yield* this.files({ hidden }, `${within}${item.name}/`, seen);
        const entries =
          found.isFile() && parseEntryFile(path, await at(path, () => readBytes(path, MAX_FILE_BYTES)));
        if (entries) yield [path, entries];
      } catch (error) {
        if (!hidden) throw error;
      }
    }
  }

  async refuseHidden(ids: ReadonlySet<string>): Promise<void> {
    for await (const [, entries] of this.files({ hidden: true })) {
      for (const entry of entries) {
        const id = `${entry.id.ns}:${entry.id.name}`;
        if (!ids.has(id)) continue;
        const problem = `${quote(id)} would be deleted, because names that start with a dot are skipped`;
        throw invalidAt(
          entry.place,
          `${problem}. Move the file to keep the entry, or exclude the file to delete it.`,
        );
      }
    }
  }

  async toNode(entry: FileEntry, folder: string, paths: PathTree): Promise<EntryNode> {
    // Checking first bounds the depth and size of what is walked for `file://` strings.
    const node = parseNode(entry, paths);
    const texts = new Map<string, string>();
    mapStrings([node.entry.meta, node.entry.data], (text) => {
      if (text.startsWith(FILE_SCHEME)) texts.set(text, "");
    });
    if (texts.size === 0) return node;
    for (const reference of texts.keys()) {
      const path = reference.slice(FILE_SCHEME.length);
      const file = join(path.startsWith("/") ? this.#root : folder, path);
      texts.set(reference, await this.#readIncluded(reference, file));
    }
    const expand = (value: unknown) => mapStrings(value, (text) => texts.get(text) ?? text);
    return parseNode({ ...node.entry, meta: expand(node.entry.meta), data: expand(node.entry.data) }, paths);
  }

  async #readIncluded(reference: string, path: string): Promise<string> {
    try {
      const real = await realpath(path);
      if (!isInside(this.#realRoot, real)) throw new Error("it is outside the loaded folder");
      return new TextDecoder("utf-8", { fatal: true }).decode(await readBytes(real, MAX_ENTRY_BYTES));
    } catch (cause) {
      throw new Error(`Cannot read ${quote(reference)}: ${messageOf(cause)}.`, { cause });
    }
  }
}

/** A link that leads nowhere hides no entry file. One that cannot be followed may. */
function targetOf(link: string): Promise<Stats | undefined> {
  return stat(link).catch((error) => {
    if (!["ENOENT", "ENOTDIR", "ELOOP"].includes(error.code)) throw error;
    return undefined;
  });
}

function mapStrings(value: unknown, replace: (text: string) => unknown): unknown {
  if (typeof value === "string") return replace(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, replace));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, replace)]));
}

async function readBytes(path: string, maxBytes: number): Promise<Buffer> {
  const found = await stat(path);
  if (!found.isFile()) throw new Error("it is not a file");
  if (found.size > maxBytes) throw new Error(`it is larger than ${maxBytes / 2 ** 20} MiB`);
  return readFile(path);
}

/** Says where a failure happened. */
async function at<T>(place: string, action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (cause) {
    throw invalidAt(place, messageOf(cause), cause);
  }
}
