import { setImmediate } from "node:timers/promises";
import { invalidQuery, messageOf, quote, RegistryError } from "../../core/errors.ts";
import { holdsPack, openPackEntry, type Pack, type PackEntry, readPack } from "../../loader/pack.ts";
import type { Source } from "../../loader/sources.ts";
import type { EntryOutcome, FailedEntry, PackOpts, PackResult } from "../types.ts";
import { checkSameApp } from "./content.ts";
import type { Imported } from "./importer.ts";
import { type Parts, storeVersion } from "./register.ts";

/** Entries being described while an earlier one is stored: enough to keep every worker busy. */
const LOOKAHEAD = 16;

interface EntryOpts<Result> extends Pick<PackOpts, "owner" | "paths" | "signal"> {
  onProgress?(progress: { done: number; total: number; entry: EntryOutcome<Result> }): void;
}

/** Describes entries in parallel and hands them to `take` in file order, so that the outcome never depends on timing. */
export async function forEachEntry<Result>(
  parts: Parts,
  source: Source,
  pack: Pack,
  { owner, paths, onProgress, signal: given }: EntryOpts<Result>,
  take: (imported: Imported, entry: PackEntry) => Result | Promise<Result>,
): Promise<EntryOutcome<Result>[]> {
  const entries = paths === undefined ? pack.apps : selectEntries(pack, paths);
  const ending = new AbortController();
  const signal = AbortSignal.any(given ? [given, ending.signal] : [ending.signal]);
  const importing: Promise<Imported>[] = [];
  const outcomes: EntryOutcome<Result>[] = [];
  try {
    for (const [index, listed] of entries.entries()) {
      for (const ahead of entries.slice(index + importing.length, index + LOOKAHEAD)) {
        const imported = importEntry(parts, source, ahead, { owner, signal });
        imported.catch(() => {});
        importing.push(imported);
      }
      const entry: EntryOutcome<Result> = await (importing.shift() as Promise<Imported>)
        .then((imported) => take(imported, listed))
        .then(
          (result) => ({ path: listed.path, ok: true, result }),
          (error) => failedEntry(listed, error),
        );
      signal.throwIfAborted();
      // An outage or the host's trouble is no entry's fault, and the rest would meet it too.
      if (!entry.ok && entry.error.code === "unavailable") {
        const message = `Stopped at entry ${index + 1} of ${entries.length}. ${entry.error.message}`;
        throw new RegistryError("unavailable", message);
      }
      outcomes.push(entry);
      onProgress?.({ done: outcomes.length, total: entries.length, entry });
      // Entries can fail without any wait, and a long run of those would hold up the process.
      await setImmediate();
    }
  } finally {
    ending.abort();
  }
  return outcomes;
}

export async function registerPack(parts: Parts, source: Source, opts: PackOpts): Promise<PackResult> {
  const pack = await readPack(source);
  const results = await forEachEntry(parts, source, pack, opts, (imported) =>
    storeVersion(parts, imported, opts),
  );
  const registered = results.filter(({ ok }) => ok).length;
  return { pack, results, registered, failed: results.length - registered };
}

/** A source is a pack if it holds a pack file, or if the caller picks entries from it. */
export async function registerAppOrPack(parts: Parts, source: Source, opts: PackOpts) {
  if (opts.paths || holdsPack(source)) return registerPack(parts, source, opts);
  return storeVersion(parts, await parts.importer.importFolder(source, opts), opts);
}

function selectEntries(pack: Pack, paths: readonly string[]): PackEntry[] {
  const listed = new Set(pack.apps.map(({ path }) => path));
  const unlisted = paths.find((path) => !listed.has(path));
  if (unlisted !== undefined) {
    throw invalidQuery(
      `The pack ${quote(pack.name)} has no entry ${quote(unlisted)}. Spell it as the pack file does`,
    );
  }
  const wanted = new Set(paths);
  return pack.apps.filter(({ path }) => wanted.has(path));
}

async function importEntry(
  { importer }: Parts,
  source: Source,
  entry: PackEntry,
  opts: PackOpts,
): Promise<Imported> {
  const imported = await importer.importFolder(await openPackEntry(source, entry.path), opts);
  checkSameApp(imported.version, entry, "Nothing was written. Correct the pin in the pack file.");
  return imported;
}

export function failedEntry({ path, optional }: PackEntry, cause: unknown): FailedEntry {
  const error = {
    code: cause instanceof RegistryError ? cause.code : "install_failed",
    message: messageOf(cause),
  };
  return { path, ok: false, error, ...(optional && { optional }) };
}
