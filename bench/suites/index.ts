import type { Settings } from "../harness/settings.ts";

export interface Suite {
  about: string;
  /** Part of the default run. */
  short?: boolean;
  /** `false` runs it once, without a seeded catalog. */
  catalog?: boolean;
  /** The one size to run it at, where size makes no difference. */
  onlySize?(scale: Settings["scale"]): number;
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
  search: {
    about: "search terms, filters and counts",
    short: true,
    alsoSeeds: (apps, { usualApps }) => (apps > usualApps ? [usualApps] : []),
  },
  find: { about: "ranked search, against bare MiniSearch", short: true, onlySize: () => 247 },
  fresh: { about: "reads that are never stale", short: true },
  uncached: { about: "cache: false", short: true, plainRedis: true },
  misses: { about: "cold reads, and a cache smaller than the catalog", short: true, plainRedis: true },
  http: { about: "the HTTP API", short: true },
  cli: { about: "the hotshelf command" },
  startup: { about: "building a replica's index", short: true },
  memory: { about: "heap and Redis memory", short: true },
  stalls: { about: "the longest script and event-loop stall, in rebuilds and heavy reads" },
  network: { about: "1 ms of added delay", plainRedis: true, onlySize: ({ usualApps }) => usualApps },
  tenants: { about: "a tenant's page among 10,000 tenants", short: true },
  replicas: { about: "reading while another process writes", short: true },
  storm: { about: "warm reads beside own writes, watchers and transfers, 50 ms from Redis", short: true },
  write: {
    about: "putVersion, alone and 10,000 at once",
    short: true,
    alsoSeeds: (apps, { fewApps }) => (apps > fewApps ? [fewApps] : []),
  },
  sync: { about: "the load that replicas put on Redis", short: true, onlySize: ({ fewApps }) => fewApps },
  versions: { about: "ranges, and an app with 5,000 versions", catalog: false },
  pack: { about: "registerPack, plan and deploy from TypeScript source", catalog: false },
  releases: { about: "the switch, rollback, export and import of 250 and 5,000 apps", catalog: false },
  entries: { about: "the entry registry at 100,000 entries", catalog: false },
  writers: { about: "the entry registry under 50 writers", catalog: false },
  history: { about: "the entry registry at 100,000 versions", catalog: false },
};
