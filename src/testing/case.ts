import type { DataStore } from "../apps/types.ts";

/** What a store may offer beyond the RFC's eight methods. `validation`: it refuses bad arguments itself. */
export const CAPABILITIES = [
  "owners",
  "summaries",
  "resolve",
  "code",
  "watch",
  "validation",
  "icons",
  "history",
  "releases",
] as const;
export type Capability = (typeof CAPABILITIES)[number];

interface Subject {
  /** Empty. A case calls only the optional methods that it `needs`. */
  store: Required<DataStore>;
  /** Another store on the same data, or `store` itself where there can be none. */
  replica(): Promise<Required<DataStore>>;
  maxStalenessMs: number;
}

export interface Case {
  name: string;
  needs: readonly Capability[];
  run(subject: Subject): Promise<void>;
}

/** Gives a function that defines cases for the stores that have these capabilities. */
export function needing(...needs: Capability[]): (name: string, run: Case["run"]) => Case {
  return (name, run) => ({ name, needs, run });
}
