import type { AppDescription, AppFolder, StoredCode } from "../types.ts";

export interface BuiltApp {
  description: AppDescription;
  code: StoredCode;
}

/** Only a folder gets a reply. "abort" makes that reply come at once. */
export type WorkerRequest = AppFolder | "abort" | "retire";
