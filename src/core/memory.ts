// What the caches count, and how much of it they may hold by default.
import { getHeapStatistics } from "node:v8";

const heapShare = (share: number) => Math.floor(getHeapStatistics().heap_size_limit * share);

export const DEFAULT_BODY_CACHE_BYTES = heapShare(1 / 4);
export const DEFAULT_LOAD_CACHE_BYTES = heapShare(1 / 8);

/** An estimate of the memory that a decoded tree of JSON holds. */
export function memoryOf(value: unknown): number {
  if (typeof value === "string") return 16 + value.length;
  if (typeof value !== "object" || value === null) return 0;
  return Object.values(value).reduce<number>((bytes, member) => bytes + 8 + memoryOf(member), 56);
}
