import { quote } from "../core/errors.ts";
import { type ListQuery, MAX_IDS_PER_QUERY } from "../index.ts";
import { HttpError } from "./errors.ts";

type Parameters = Record<string, string | undefined>;

/** Gives the parameters their types. The registry checks the values. */
export function parseListQuery(parameters: Parameters): ListQuery {
  const { q, category, maturity, visibility, ids, sort, limit, cursor } = parameters;
  refuseUnsupported(parameters);
  if (limit && !/^-?\d+$/.test(limit)) {
    throw new HttpError("invalid_query", `limit must be a whole number, not ${quote(limit)}.`);
  }
  // A form sends its empty fields too. Only `ids=` means something: the empty set.
  return {
    q,
    category: category || undefined,
    interface: parameters.interface || undefined,
    maturity: maturity || undefined,
    visibility: visibility ? visibility.split(",") : undefined,
    ids: ids === undefined ? undefined : parseIds(ids),
    sort: sort || undefined,
    limit: limit ? Number(limit) : undefined,
    cursor: cursor || undefined,
  } as ListQuery;
}

function parseIds(list: string): string[] {
  const ids = new Set(list.split(",").map((id) => id.trim()));
  ids.delete("");
  if (ids.size <= MAX_IDS_PER_QUERY) return [...ids];
  throw new HttpError("too_many_ids", `Ask for at most ${MAX_IDS_PER_QUERY} ids at once, not ${ids.size}.`);
}

/** Ignoring one of these would answer another question than the one asked. */
function refuseUnsupported({ snapshot, cursor, offset, managed }: Parameters): void {
  if (snapshot) {
    const code = cursor ? "invalid_cursor" : "unknown_snapshot";
    throw new HttpError(code, "This server keeps no frozen listings. Page with cursor alone.");
  }
  if (offset && offset !== "0") throw new HttpError("invalid_query", "Page with cursor, not with offset.");
  if (managed && managed !== "false") {
    throw new HttpError("invalid_query", "This server has no accounts, so it cannot filter by managed.");
  }
}
