import { basename, resolve } from "node:path";
import { quote } from "../core/errors.ts";
import { relativeName, SourceProblem } from "./files.ts";
import type { Findings } from "./findings.ts";
import { assembleApp } from "./loaded-app.ts";
import type { Requester } from "./turns.ts";
import type { AppFolder, LoadedApp } from "./types.ts";
import { buildOnWorker } from "./worker-pool.ts";

const MAX_PROBLEMS_IN_MESSAGE = 3;

export interface LoadedFolder {
  /** With fatal findings it is only what could be read, and must not be run or stored. */
  app: LoadedApp;
  findings: Findings;
  sourceDigest?: string;
  sharedDirs?: readonly string[];
}

/** Reads, bundles and describes the app in `dir`, away from the host's thread. */
export async function loadFolder(source: AppFolder, requester: Requester = {}): Promise<LoadedFolder> {
  const { root, dir, mayIncludeSiblings } = source;
  try {
    const folder = { root: resolve(root), dir: resolve(dir), mayIncludeSiblings };
    const { description, code, ...rest } = await buildOnWorker(folder, requester);
    return { app: assembleApp(description, code), sourceDigest: code.sourceDigest, ...rest };
  } catch (error) {
    throw error instanceof SourceProblem ? refusal(source, error) : error;
  }
}

export function refuseIfAny(folder: AppFolder, problems: string[]): void {
  if (problems.length === 0) return;
  const shown = problems.slice(0, MAX_PROBLEMS_IN_MESSAGE);
  if (problems.length > shown.length) shown.push('and more, which "hotshelf check" lists');
  throw refusal(folder, new SourceProblem(shown.join("; ")));
}

function refusal({ root, dir }: AppFolder, problem: SourceProblem): Error {
  const name = relativeName(root, dir) || basename(dir);
  return problem.as("invalid_app", `The app in ${quote(name)} cannot be loaded`);
}
