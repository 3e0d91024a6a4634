export { type Api, createApi } from "./api.ts";
export type { ApiOptions, Principal, WriteRecord } from "./types.ts";
