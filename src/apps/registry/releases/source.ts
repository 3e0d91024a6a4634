// A pack or one app, read whole for a release.

import { quote, RegistryError, refuseAs } from "../../../core/errors.ts";
import { fieldOf } from "../../../core/json.ts";
import { memoryOf, RELEASE_BYTES } from "../../../core/memory.ts";
import { parse } from "../../../core/parse.ts";
import { optional, textUpTo } from "../../../core/schema.ts";
import { readJsonObject } from "../../../loader/files.ts";
import { holdsPack, openPackEntry, type PackEntry, readPack } from "../../../loader/pack.ts";
import type { Source } from "../../../loader/sources.ts";
import { checkName } from "../../model/arguments.ts";
import { MAX_ENTRY_PATH_LENGTH } from "../../model/limits.ts";
import type { FailedEntry, PlanOpts, VersionContent } from "../../types.ts";
import type { Imported } from "../importer.ts";
import { forEachEntry } from "../pack.ts";
import { contentOf, type Parts } from "../register.ts";

export interface SourceApp {
  content: VersionContent;
  entry?: PackEntry;
  warnings?: string[];
}

export interface SourceApps {
  ref: string;
  /** Its name, if the source is a pack. */
  pack?: string;
  apps: Map<string, SourceApp>;
  failed: FailedEntry[];
  /** The ids that failed entries name, as far as that can be told. */
  failedIds: Set<unknown>;
}

const ENTRY_PATH = optional(textUpTo(MAX_ENTRY_PATH_LENGTH));

/** By all the releases under way in this process. */
let heldBytes = 0;

/** The apps stay in memory until `use` has ended. The source itself is closed before it begins. */
export async function withSourceApps<Result>(
  parts: Parts,
  ref: string,
  opts: PlanOpts,
  use: (source: SourceApps) => Promise<Result>,
): Promise<Result> {
  const tooLarge = new AbortController();
  const signal = AbortSignal.any(opts.signal ? [opts.signal, tooLarge.signal] : [tooLarge.signal]);
  const apps = new Map<string, SourceApp>();
  let ownBytes = 0;

  function take(imported: Imported, entry?: PackEntry) {
    parse(ENTRY_PATH, entry?.path, "The entry's path");
    const content = contentOf(parts, imported, opts);
    const { id, version } = content.version;
    const earlier = apps.get(id)?.entry?.path;
    if (earlier)
      throw refuseAs("invalid_app")(
        `The pack already lists ${quote(id)} as ${quote(earlier)}, and a deploy takes one version of an app`,
      );
    const { icons, ...rest } = content;
    const bytes = memoryOf(rest) + (icons?.light?.bytes.length ?? 0) + (icons?.dark?.bytes.length ?? 0);
    ownBytes += bytes;
    heldBytes += bytes;
    if (heldBytes > RELEASE_BYTES) tooLarge.abort(outOfRoom(ownBytes));
    apps.set(id, { content, entry, warnings: imported.warnings });
    return { id, version };
  }

  async function read(source: Source): Promise<SourceApps> {
    if (!opts.paths && !holdsPack(source)) {
      take(await parts.importer.importFolder(source, opts));
      signal.throwIfAborted();
      return { ref: source.ref, apps, failed: [], failedIds: new Set() };
    }
    const pack = await readPack(source);
    checkName("The pack's name", pack.name);
    const failed = (await forEachEntry(parts, source, pack, { ...opts, signal }, take)).filter(
      (outcome) => !outcome.ok,
    );
    const failedPaths = new Set(failed.map(({ path }) => path));
    const failedIds = new Set<unknown>();
    for (const entry of pack.apps)
      if (failedPaths.has(entry.path)) failedIds.add(entry.id).add(await declaredId(source, entry));
    return { ref: source.ref, pack: pack.name, apps, failed, failedIds };
  }

  try {
    return await use(await parts.importer.withSource(ref, opts, read));
  } finally {
    heldBytes -= ownBytes;
  }
}

async function declaredId(source: Source, { path }: PackEntry): Promise<unknown> {
  try {
    const { root, dir } = await openPackEntry(source, path);
    return fieldOf(readJsonObject(root, dir, "package.json").w6w, "id");
  } catch {
    // The entry has failed already, with a message of its own.
    return undefined;
  }
}

function outOfRoom(ownBytes: number): RegistryError {
  if (ownBytes <= RELEASE_BYTES)
    return new RegistryError(
      "unavailable",
      "Other releases under way take the memory that this one needs. Nothing was written. Try again.",
    );
  return new RegistryError(
    "too_large",
    `The apps take more than the ${Math.round(RELEASE_BYTES / 2 ** 20)} MiB that releases may hold in memory. Nothing was written. Deploy them in parts with paths, or raise the heap limit.`,
  );
}
