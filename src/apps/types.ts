export type * from "./types/apps.ts";
export type * from "./types/registry.ts";
export type * from "./types/releases.ts";
export type * from "./types/store.ts";
