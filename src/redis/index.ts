export { RedisDataStore } from "./apps/store.ts";
export { RedisEntryStore } from "./entries/store.ts";
export type { CacheOptions, RedisStoreOptions } from "./options.ts";
export type { RepairOptions, RepairResult } from "./repair.ts";
