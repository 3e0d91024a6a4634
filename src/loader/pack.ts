import { quote, RegistryError } from "../core/errors.ts";
import { isRecord } from "../core/json.ts";
import { readJsonObject, SourceProblem } from "./files.ts";
import { checkSpelling, formatRef } from "./sources/ref.ts";
import { descend, openFolder } from "./sources/sub-path.ts";
import type { Source } from "./sources.ts";

export const PACK_FILE = "w6w-pack.json";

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

const PACK_TYPES = { displayName: "string", description: "string", version: "string" };
const ENTRY_TYPES = { id: "string", version: "string", optional: "boolean" };

export async function readPack(source: Omit<Source, "close">): Promise<Pack> {
  try {
    const pack = readJsonObject(source.root, source.dir, PACK_FILE);
    checkPack(pack);
    return pack as unknown as Pack;
  } catch (error) {
    if (!(error instanceof SourceProblem)) throw error;
    throw new RegistryError(
      error.codeOr("invalid_query"),
      `${quote(source.ref)} is not a pack: ${error.message}.`,
    );
  }
}

/** The folder of a pack's entry. It lasts as long as the pack's source, and its ref opens on its own. */
export async function openPackEntry(
  source: Omit<Source, "close">,
  path: string,
): Promise<Omit<Source, "close">> {
  // A host's own resolver may know other schemes, so all before the sub-path is kept as opaque text.
  const [location = "", ...subPath] = source.ref.split("#");
  const pack = { scheme: "file", bare: true, path: location, subPath: subPath.join("#") } as const;
  const entry = descend(pack, path);
  checkSpelling(formatRef(entry));
  return openFolder(entry, source.root, source.dir, descend({ ...pack, subPath: "" }, path).subPath);
}

function checkPack(pack: Record<string, unknown>): void {
  if (pack.kind !== "pack") throw wrongField("kind", '"pack"', pack.kind);
  if (pack.manifestVersion !== "1") throw wrongField("manifestVersion", '"1"', pack.manifestVersion);
  if (typeof pack.name !== "string" || pack.name === "") throw wrongField("name", "a name", pack.name);
  checkOptionalFields(pack, PACK_TYPES, "");
  if (!Array.isArray(pack.apps)) throw wrongField("apps", "an array", pack.apps);
  for (const [index, entry] of pack.apps.entries()) {
    const place = `apps[${index}]`;
    if (!isRecord(entry)) throw wrongField(place, 'an object with a "path"', entry);
    if (typeof entry.path !== "string" || entry.path === "")
      throw wrongField(`${place}.path`, "a path", entry.path);
    checkOptionalFields(entry, ENTRY_TYPES, `${place}.`);
  }
}

function checkOptionalFields(
  record: Record<string, unknown>,
  types: Record<string, string>,
  prefix: string,
): void {
  for (const [field, type] of Object.entries(types)) {
    const value = record[field];
    if (value === null) delete record[field];
    else if (value !== undefined && typeof value !== type)
      throw wrongField(prefix + field, `a ${type}`, value);
  }
}

function wrongField(field: string, expected: string, found: unknown): SourceProblem {
  const actual = found === undefined ? "missing" : quote(found);
  return new SourceProblem(`in "${PACK_FILE}", ${field} must be ${expected}, but is ${actual}`);
}
