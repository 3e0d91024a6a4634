import type { AppDescription, AppFolder, StoredCode } from "../types.ts";

export interface BuiltApp {
  description: AppDescription;
  code: StoredCode;
}

export type WorkerRequest = AppFolder | "retire";

/** Each folder gets `started`, from which its time counts, then one of the other two. */
export type WorkerReply =
  | { type: "started" }
  | { type: "built"; app: BuiltApp }
  | { type: "refused"; problem: string; overLimit: boolean };
