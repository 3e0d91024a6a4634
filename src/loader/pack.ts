import { quote, RegistryError } from "../core/errors.ts";
import { withoutNulls } from "../core/json.ts";
import {
  type FieldsOf,
  flag,
  listOf,
  nonEmptyText,
  nullish,
  oneOf,
  parse,
  someFields,
  text,
} from "../core/schema.ts";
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

const PACK = someFields({
  kind: oneOf(["pack"]),
  manifestVersion: oneOf(["1"]),
  name: nonEmptyText,
  displayName: nullish(text),
  description: nullish(text),
  version: nullish(text),
  apps: listOf(
    someFields({ path: nonEmptyText, id: nullish(text), version: nullish(text), optional: nullish(flag) }),
  ),
} satisfies FieldsOf<Pack>);

export async function readPack(source: Omit<Source, "close">): Promise<Pack> {
  try {
    const pack = readJsonObject(source.root, source.dir, PACK_FILE);
    parse(PACK, pack, "it", (problem) => new SourceProblem(`in "${PACK_FILE}", ${problem}`));
    return { ...withoutNulls(pack), apps: (pack.apps as object[]).map(withoutNulls) } as unknown as Pack;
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
