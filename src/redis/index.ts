export { RedisDataStore } from "./apps/store.ts";
export type { CacheOptions, RedisStoreOptions } from "./cache-options.ts";
export { RedisEntryStore } from "./entries/store.ts";
