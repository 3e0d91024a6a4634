import { basename, resolve } from "node:path";
import { quote } from "../core/errors.ts";
import { relativeName, SourceProblem } from "./files.ts";
import { assembleApp } from "./loaded-app.ts";
import type { Requester } from "./turns.ts";
import type { AppFolder, LoadedApp } from "./types.ts";
import { buildOnWorker } from "./worker-pool.ts";

/** Reads, bundles and describes the app in `dir`, away from the host's thread. */
export async function loadFolder(
  source: AppFolder,
  requester: Requester = {},
): Promise<{ app: LoadedApp; sourceDigest: string }> {
  const folder = { root: resolve(source.root), dir: resolve(source.dir) };
  try {
    const { description, code } = await buildOnWorker(folder, requester);
    return { app: assembleApp(description, code), sourceDigest: code.sourceDigest };
  } catch (error) {
    if (!(error instanceof SourceProblem)) throw error;
    const name = relativeName(folder.root, folder.dir) || basename(folder.dir);
    throw error.as("invalid_app", `The app in ${quote(name)} cannot be loaded`);
  }
}
