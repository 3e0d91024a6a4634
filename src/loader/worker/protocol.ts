import type { Findings } from "../findings.ts";
import type { AppDescription, AppFolder, StoredCode } from "../types.ts";

export interface BuiltApp {
  description: AppDescription;
  code: StoredCode;
  findings: Findings;
  sharedDirs: string[];
}

/** Only a folder gets a reply. "abort" makes that reply come at once. */
export type WorkerRequest = AppFolder | "abort" | "retire";
