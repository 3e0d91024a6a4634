import type { FindOpts, Search } from "../search/index.ts";
import { limitOf, parseQueryString, readOptsOf } from "./query-string.ts";
import { jsonReply } from "./replies.ts";
import type { Route } from "./types.ts";

const PARAMETERS = ["q", "kind", "category", "limit", "fresh"];

export function searchRoute(search: Search): Route {
  return async ({ req }, scope) => {
    const parameters = parseQueryString(PARAMETERS, req.url);
    const { q = "", kind, category } = parameters;
    const opts = { ...readOptsOf(scope, parameters), kind, category, limit: limitOf(parameters) };
    return jsonReply(await search.find(q, opts as FindOpts));
  };
}
