// The keys of both registries. This folder and lua/includes state the storage format; docs/storage.md describes it.

/** Each key holds it, so that none is ever absent. */
export const PLACEHOLDER = "~";

/** Each key's name and type, in the order in which the write scripts take them after the log's three. */
export const APP_KEYS = {
  rows: ["rows", "hash"],
  byName: ["by-name", "zset"],
  byRecency: ["by-recency", "zset"],
  versions: ["versions", "hash"],
  versionOrder: ["version-order", "zset"],
  bodies: ["bodies", "hash"],
  code: ["code", "hash"],
  toSweep: ["to-sweep", "zset"],
  icons: ["icons", "hash"],
  releases: ["releases", "hash"],
  history: ["history", "zset"],
} as const;

/** Whether a registry in format 1 has this key. */
export function isOfFormat1(key: string): boolean {
  return !/:apps:(icons|releases|history)$/.test(key);
}

export type AppKeys = Record<keyof typeof APP_KEYS, string>;

/** What every registry has. */
export interface LogKeys {
  tip: string;
  log: string;
  results: string;
}

/** The braces are a hash tag, which keeps a namespace in one Cluster slot. */
function keyOf(namespace: string, registry: "apps" | "entries", name: string): string {
  return `hotshelf:{${namespace}}:${registry}:${name}`;
}

export function logKeys(namespace: string, registry: "apps" | "entries"): LogKeys {
  const key = (name: string) => keyOf(namespace, registry, name);
  return { tip: key("head"), log: key("log"), results: key("results") };
}

export function appKeys(namespace: string): AppKeys {
  const keys = Object.entries(APP_KEYS).map(([role, [name]]) => [role, keyOf(namespace, "apps", name)]);
  return Object.fromEntries(keys);
}

export function typedAppKeys(namespace: string): [key: string, type: string][] {
  return Object.values(APP_KEYS).map(([name, type]) => [keyOf(namespace, "apps", name), type]);
}

export function entryRecordsKey(namespace: string): string {
  return keyOf(namespace, "entries", "records");
}
