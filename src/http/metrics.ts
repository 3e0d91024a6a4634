import { Counter, Gauge, Histogram, Registry as PrometheusRegistry } from "prom-client";
import type { LoadCacheStats, StoreStats } from "../index.ts";
import type { ApiOptions } from "./types.ts";

/** From a warm read to the import of a pack. */
const BUCKETS_SECONDS = [0.0001, 0.0005, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60];
/** Between two requests the counting code leaves the processor's cache, so many are counted at once. */
const BATCH_SIZE = 128;

/** A figure that is kept elsewhere, and read at each scrape. */
type Reading<Stats> = [name: string, help: string, read: (stats: Stats) => number];

const STORE_READINGS: Reading<StoreStats>[] = [
  ["cache_hits_total", "Reads answered from memory.", (stats) => stats.hits],
  ["cache_misses_total", "Reads that waited for Redis.", (stats) => stats.misses],
  ["cache_bytes", "Estimated memory of the cached bodies.", (stats) => stats.cacheBytes],
  ["apps", "Apps in the local index.", (stats) => stats.apps],
  ["revision", "The last change that this server has applied.", (stats) => stats.revision],
  [
    "lease_age_seconds",
    "Time since this server last knew itself current.",
    (stats) => stats.leaseAgeMs / 1000,
  ],
  ["rebuilds_total", "Times that the mirror was built again.", (stats) => stats.rebuilds],
];

const LOAD_READINGS: Reading<LoadCacheStats>[] = [
  ["load_cache_hits_total", "Loads that found their version in memory.", (stats) => stats.hits],
  ["load_cache_misses_total", "Loads that waited for their version's code.", (stats) => stats.misses],
  ["load_cache_bytes", "Estimated memory of the loaded versions.", (stats) => stats.bytes],
  ["load_cache_versions", "Loaded versions in memory.", (stats) => stats.versions],
];

/** One API's figures. No label holds text from a request, so the number of series is fixed. */
export class Metrics {
  // Not the library's global one, which is the host's.
  readonly #registry = new PrometheusRegistry();
  readonly #requests = new Counter({
    name: "hotshelf_http_requests_total",
    help: "Requests answered.",
    labelNames: ["route", "status"],
    registers: [this.#registry],
  });
  readonly #durations = new Histogram({
    name: "hotshelf_http_request_duration_seconds",
    help: "Time until a reply begins.",
    labelNames: ["route"],
    buckets: BUCKETS_SECONDS,
    registers: [this.#registry],
  });
  readonly #errors = new Counter({
    name: "hotshelf_http_errors_total",
    help: "Requests that failed or were refused.",
    labelNames: ["code"],
    registers: [this.#registry],
  });
  readonly #uncounted: { route: string; status: number; durationMs: number }[] = [];

  constructor({ registry, store }: ApiOptions) {
    this.#expose(LOAD_READINGS, () => registry.loadCacheStats());
    if (store) this.#expose(STORE_READINGS, () => store.stats());
  }

  /** `route` is a method and a pattern, such as "GET /apps/:id". */
  count(route: string, status: number, durationMs: number, code: string | undefined): void {
    this.#uncounted.push({ route, status, durationMs });
    if (this.#uncounted.length === BATCH_SIZE) this.#countBatch();
    if (code !== undefined) this.#errors.inc({ code });
  }

  #countBatch(): void {
    for (const { route, status, durationMs } of this.#uncounted.splice(0)) {
      this.#requests.inc({ route, status });
      this.#durations.observe({ route }, durationMs / 1000);
    }
  }

  async reply(): Promise<Response> {
    this.#countBatch();
    const headers = { "content-type": this.#registry.contentType, "cache-control": "no-store" };
    return new Response(await this.#registry.metrics(), { headers });
  }

  #expose<Stats>(readings: Reading<Stats>[], stats: () => Stats): void {
    for (const [name, help, read] of readings) {
      new (name.endsWith("_total") ? Counter : Gauge)({
        name: `hotshelf_${name}`,
        help,
        registers: [this.#registry],
        // A counter cannot be set.
        collect(this: Counter | Gauge) {
          this.reset();
          this.inc(read(stats()));
        },
      });
    }
  }
}
