import { invalidQuery, quote } from "../core/errors.ts";
import { parse } from "../core/parse.ts";
import { keys } from "../core/schema.ts";
import { MAX_IDS_PER_QUERY, type ReadOpts, type ScopeOpts, type SummaryQuery } from "../index.ts";
import { HttpError } from "./errors.ts";

export type QueryString = Partial<Record<string, string>>;

export const APP_PARAMETERS = ["fresh"];
export const ICON_PARAMETERS = ["version", "dark", "fresh"];
const FILTERS = ["q", "category", "interface", "maturity", "visibility", "ids"];
const SDK_PARAMETERS = ["snapshot", "offset", "managed", "compact"];
export const LIST_PARAMETERS = [...FILTERS, "sort", "limit", "cursor", "counts", "fresh", ...SDK_PARAMETERS];

/** A form sends its empty fields too, so they count as absent. Only `ids=` means something: the empty set. */
export function parseQueryString(known: readonly string[], url: string): QueryString {
  const start = url.indexOf("?");
  if (start < 0) return {};
  const parameters: QueryString = {};
  for (const [name, value] of pairsOf(url.slice(start + 1))) {
    if (!known.includes(name)) parse(keys(...known), { [name]: value }, "The query string");
    if (Object.hasOwn(parameters, name)) {
      throw invalidQuery(`Give ${quote(name)} once. Only ids and visibility take several, with commas`);
    }
    parameters[name] = value || (name === "ids" ? "" : undefined);
  }
  return parameters;
}

/** `URLSearchParams` is slow to walk a cursor, which is long and has nothing to decode. */
function pairsOf(search: string): Iterable<[name: string, value: string]> {
  if (search.includes("%") || search.includes("+")) return new URLSearchParams(search);
  return search
    .split("&")
    .filter((pair) => pair !== "")
    .map((pair) => {
      const end = pair.indexOf("=");
      return end < 0 ? [pair, ""] : [pair.slice(0, end), pair.slice(end + 1)];
    });
}

export function flagOf(parameters: QueryString, name: string): boolean {
  const value = parameters[name];
  if (value === undefined || value === "false" || value === "0") return false;
  if (value === "true" || value === "1") return true;
  throw invalidQuery(`${name} must be true or false, but is ${quote(value)}`);
}

export function readOptsOf(scope: ScopeOpts, parameters: QueryString): ReadOpts {
  return flagOf(parameters, "fresh") ? { ...scope, fresh: true } : scope;
}

/** Gives the parameters their types. The registry checks the values. */
export function listQueryOf(parameters: QueryString): SummaryQuery {
  const { q, category, maturity, visibility, ids, sort, cursor } = parameters;
  refuseUnsupported(parameters);
  return {
    q,
    category,
    interface: parameters.interface,
    maturity,
    visibility: visibility?.split(","),
    ids: ids === undefined ? undefined : parseIds(ids),
    sort,
    limit: limitOf(parameters),
    cursor,
    counts: flagOf(parameters, "counts") || undefined,
  } as SummaryQuery;
}

export function limitOf({ limit }: QueryString): number | undefined {
  if (limit === undefined) return undefined;
  if (/^-?\d+$/.test(limit)) return Number(limit);
  throw invalidQuery(`limit must be a whole number, but is ${quote(limit)}`);
}

function parseIds(list: string): string[] {
  const ids = new Set(list.split(",").map((id) => id.trim()));
  ids.delete("");
  if (ids.size <= MAX_IDS_PER_QUERY) return [...ids];
  throw new HttpError("too_many_ids", `Ask for at most ${MAX_IDS_PER_QUERY} ids at once, not ${ids.size}.`);
}

/** Ignoring one of these would answer another question than the one asked. */
function refuseUnsupported({ snapshot, cursor, offset = "0", managed = "false" }: QueryString): void {
  if (snapshot) {
    const code = cursor ? "invalid_cursor" : "unknown_snapshot";
    throw new HttpError(code, "This server keeps no frozen listings. Page with cursor alone.");
  }
  if (offset !== "0") throw invalidQuery("Page with cursor, not with offset");
  if (managed !== "false") {
    throw invalidQuery("This server has no accounts, so it cannot filter by managed");
  }
}
