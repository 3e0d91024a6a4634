import { join } from "node:path";
import { quote } from "../core/errors.ts";
import { isRecord, withoutNulls } from "../core/json.ts";
import { problemsIn } from "../core/parse.ts";
import * as is from "../core/schema.ts";
import { find, readJsonObject, SourceProblem } from "./files.ts";
import { addFindings } from "./findings.ts";
import { checkSpelling, formatRef } from "./sources/ref.ts";
import { descend, openFolder } from "./sources/sub-path.ts";
import type { SourceFolder } from "./types.ts";

const PACK_FILE = "w6w-pack.json";

export interface PackEntry {
  /** The app's folder, from the pack's. */
  path: string;
  /** If given, the app must have exactly this id. */
  id?: string;
  /** If given, the app must have exactly this version. */
  version?: string;
  optional?: boolean;
}

export interface Pack {
  kind: "pack";
  manifestVersion: "1";
  name: string;
  displayName?: string;
  description?: string;
  version?: string;
  apps: PackEntry[];
}

const PACK = is.someFields({
  kind: is.oneOf(["pack"]),
  manifestVersion: is.oneOf(["1"]),
  name: is.nonEmptyText,
  displayName: is.nullish(is.text),
  description: is.nullish(is.text),
  version: is.nullish(is.text),
  apps: is.anyList,
} satisfies is.FieldsOf<Pack>);

const ENTRY = is.someFields({
  path: is.nonEmptyText,
  id: is.nullish(is.text),
  version: is.nullish(is.text),
  optional: is.nullish(is.flag),
} satisfies is.FieldsOf<PackEntry>);

function* packProblems(pack: Record<string, unknown>): Iterable<string> {
  yield* problemsIn(PACK, pack, "it");
  for (const [index, entry] of Array.isArray(pack.apps) ? pack.apps.entries() : []) {
    const name = `apps[${index}]`;
    yield* problemsIn(ENTRY, entry, name).map((problem) =>
      isRecord(entry) ? `${name}.${problem}` : problem,
    );
  }
}

export function holdsPack({ dir }: SourceFolder): boolean {
  try {
    return find(join(dir, PACK_FILE), PACK_FILE) !== undefined;
  } catch (error) {
    if (error instanceof SourceProblem) return false;
    throw error;
  }
}

export async function readPack(source: SourceFolder): Promise<Pack> {
  try {
    const pack = readJsonObject(source.root, source.dir, PACK_FILE);
    const problems: string[] = [];
    addFindings(problems, packProblems(pack));
    if (problems.length > 0) throw new SourceProblem(`in "${PACK_FILE}", ${problems.join("; ")}`);
    return { ...withoutNulls(pack), apps: (pack.apps as object[]).map(withoutNulls) } as unknown as Pack;
  } catch (error) {
    throw error instanceof SourceProblem
      ? error.as("invalid_query", `${quote(source.ref)} is not a pack`)
      : error;
  }
}

/** The folder of a pack's entry. It lasts as long as the pack's source, and its ref opens on its own. */
export async function openPackEntry(source: SourceFolder, path: string): Promise<SourceFolder> {
  // A host's own resolver may know other schemes, so all before the sub-path is kept as opaque text.
  const [location = "", ...subPath] = source.ref.split("#");
  const pack = { scheme: "file", bare: true, path: location, subPath: subPath.join("#") } as const;
  const entry = descend(pack, path);
  checkSpelling(formatRef(entry));
  return openFolder(entry, source.root, source.dir, descend({ ...pack, subPath: "" }, path).subPath);
}
