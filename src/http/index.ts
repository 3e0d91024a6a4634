export { type Api, createApi } from "./api.ts";
export type { ApiOptions, Principal } from "./types.ts";
