import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { messageOf, quote, RegistryError } from "../core/errors.ts";
import { find, SourceProblem } from "./files.ts";
import { hostTrouble } from "./host-trouble.ts";
import { download } from "./sources/download.ts";
import type { SourceOptions } from "./sources/options.ts";
import { isLocalRef, type LocalRef, parseRef, type RemoteRef } from "./sources/ref.ts";
import { descend, namingSource, openFolder } from "./sources/sub-path.ts";
import type { SourceFolder } from "./types.ts";

export interface Source extends SourceFolder {
  /** Removes what was downloaded. */
  close(): Promise<void>;
}

/** Turns a source reference into a folder. `access` says whether the host's disk and tokens may be used. */
export async function openSource(
  ref: string,
  access: { local: boolean; tokens: boolean },
  options: SourceOptions = {},
  signal?: AbortSignal,
): Promise<Source> {
  const written = parseRef(ref);
  // "folder#." keeps an app to that folder, where "folder" lets it include folders beside its own.
  const top = written.scheme === "file" && written.subPath === "." ? "." : "";
  const parsed = descend({ ...written, subPath: top }, written.subPath);
  if (parsed.scheme !== "file") return openRemote(parsed, access.tokens, options, signal);
  checkLocalAccess(ref, access.local);
  return openLocal({ ...parsed, path: resolve(parsed.path) });
}

export function checkLocalAccess(ref: string, mayUseDisk: boolean): void {
  if (!mayUseDisk && isLocalRef(ref)) {
    throw new RegistryError(
      "forbidden",
      "A tenant's or user's app cannot come from the host's disk. Use a github:, gitlab: or bitbucket: " +
        "source, or create the registry with sources.ownersMayUseLocal.",
    );
  }
}

function openLocal(ref: LocalRef): Source {
  const root = namingSource(ref, () => {
    // The stored ref would be read back as a shorter path and a sub-path.
    if (ref.path.includes("#"))
      throw new SourceProblem('its absolute path holds a "#". Move or link the folder');
    const found = find(ref.path, ref.path);
    if (!found) throw new SourceProblem("there is no such folder");
    if (!found.stats.isDirectory()) throw new SourceProblem("it is a file. Give the folder that holds it");
    return found.path;
  });
  return { ...openFolder(ref, root), close: async () => {} };
}

async function openRemote(
  ref: RemoteRef,
  useTokens: boolean,
  options: SourceOptions,
  signal: AbortSignal | undefined,
): Promise<Source> {
  const root = await makeTemporaryFolder();
  const close = () =>
    rm(root, { recursive: true, force: true }).catch((cause) => Promise.reject(hostTrouble(cause)));
  try {
    await download(ref, root, useTokens, options, signal);
    return { ...openFolder(ref, root), close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function makeTemporaryFolder(): Promise<string> {
  try {
    return await mkdtemp(join(await realpath(tmpdir()), "hotshelf-"));
  } catch (cause) {
    throw hostTrouble(`a download needs a folder in ${quote(tmpdir())} (${messageOf(cause)}). Check TMPDIR`);
  }
}
