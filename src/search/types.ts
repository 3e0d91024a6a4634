import type { ReadOpts, Registry } from "../index.ts";

export interface SearchOptions {
  registry: Registry;
  /**
   * The same registry on a store with `cache: false`. The apps to index are read from it, so that their
   * actions are never decoded in the cache of `registry`.
   */
  indexFrom?: Registry;
  /** Bound on the memory of all indexes. Default: a share of the heap limit. */
  maxBytes?: number;
}

export interface FindOpts extends ReadOpts {
  /** Default: both. */
  kind?: "app" | "action";
  /** Only apps in this category, and their actions. */
  category?: string;
  /** From 1 to 200. Default 20. */
  limit?: number;
}

export interface SearchHit {
  /** The app. */
  id: string;
  /** The action's key. Absent where the hit is the app itself. */
  action?: string;
  title: string;
  /** Comparable only within one result. */
  score: number;
}

export interface SearchResult {
  /** Best first. */
  items: SearchHit[];
  /** Some apps or actions in scope were not searched, because their index has reached its bound. */
  partial?: true;
}

export interface Search {
  /** Ranks the apps that `list` would give with these `opts`, and their actions. */
  find(text: string, opts?: FindOpts): Promise<SearchResult>;
  /** Stops following the registry, and frees the indexes. */
  close(): Promise<void>;
}
