import type { Settings } from "../harness/settings.ts";

export interface Suite {
  about: string;
  /** Part of the default run. */
  short?: boolean;
  /** `false` runs it once, without a seeded catalog. */
  catalog?: boolean;
  /** It needs plain Redis's copy of the catalog. */
  plainRedis?: boolean;
  /** Other catalog sizes that it compares with. */
  alsoSeeds?(apps: number, scale: Settings["scale"]): number[];
}

/** Each is the file of its name. They run in this order: those that write to the catalog come last. */
export const SUITES: Record<string, Suite> = {
  get: { about: "one app, warm", short: true, plainRedis: true },
  load: { about: "a runnable app, warm", short: true },
  page: { about: "pages of 50 in every sort, and deep ones", short: true, plainRedis: true },
  ids: { about: "100 apps by id", short: true, plainRedis: true },
};
