import type { Effort } from "./race.ts";
import { MANY_APPS, USUAL_APPS } from "./results.ts";

/** The sizes that the targets name, other than the catalog's own. */
const REAL_SCALE = {
  fewApps: 1_000,
  usualApps: USUAL_APPS,
  tenants: 10_000,
  versions: 5_000,
  packApps: 250,
  releaseApps: 5_000,
  replicas: 100,
  concurrentWrites: 10_000,
  fewEntries: 1_000,
  manyEntries: 100_000,
  /** Different queries in a case. The registry keeps no results by query, and any memo would be smaller. */
  queries: 4_096,
};

const TINY_SCALE: typeof REAL_SCALE = {
  fewApps: 120,
  usualApps: 120,
  tenants: 50,
  versions: 30,
  packApps: 4,
  releaseApps: 20,
  replicas: 3,
  concurrentWrites: 50,
  fewEntries: 50,
  manyEntries: 300,
  queries: 64,
};

export const MODES = {
  short: { sizes: [USUAL_APPS], effort: { rounds: 5, turnMs: 60 }, scale: REAL_SCALE },
  full: { sizes: [247, USUAL_APPS, MANY_APPS], effort: { rounds: 5, turnMs: 40 }, scale: REAL_SCALE },
  smoke: { sizes: [247], effort: { rounds: 1, turnMs: 8 }, scale: TINY_SCALE },
};

/** What every process of a run is told. */
export interface Settings {
  url: string;
  /** Whether the run started this Redis itself. On any other, it stays within `namespace`. */
  ownsRedis: boolean;
  /** Starts the name of every namespace that the run uses. */
  namespace: string;
  /** Removed when the run ends. */
  tempDir: string;
  effort: Effort;
  scale: typeof REAL_SCALE;
  /** False in a smoke run, whose figures mean nothing. */
  judged: boolean;
  /** Also run the cases that have no target. */
  extras: boolean;
  cases?: string;
  profileDir?: string;
  packDir?: string;
}

export function catalogNamespace({ namespace }: Settings, apps: number): string {
  return `${namespace}-${apps}`;
}
