import type { StoreStats } from "../index.ts";

type Metric = [name: string, help: string, value: number];

/** A store's statistics in Prometheus's text format. */
export function metricsReply(stats: StoreStats): Response {
  const metrics: Metric[] = [
    ["cache_hits_total", "Reads answered from memory.", stats.hits],
    ["cache_misses_total", "Reads that waited for Redis.", stats.misses],
    ["cache_bytes", "Estimated memory of the cached bodies.", stats.cacheBytes],
    ["apps", "Apps in the local index.", stats.apps],
    ["revision", "The last change that this server has applied.", stats.revision],
    ["lease_age_seconds", "Time since this server last knew itself current.", stats.leaseAgeMs / 1000],
    ["rebuilds_total", "Times that the mirror was built again.", stats.rebuilds],
  ];
  return new Response(metrics.map(format).join(""), {
    headers: { "content-type": "text/plain; version=0.0.4; charset=utf-8", "cache-control": "no-store" },
  });
}

function format([name, help, value]: Metric): string {
  const metric = `hotshelf_${name}`;
  const type = name.endsWith("_total") ? "counter" : "gauge";
  return `# HELP ${metric} ${help}\n# TYPE ${metric} ${type}\n${metric} ${value}\n`;
}
