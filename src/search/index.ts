export { createSearch } from "./search.ts";
export type { FindOpts, Search, SearchHit, SearchOptions, SearchResult } from "./types.ts";
