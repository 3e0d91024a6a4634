import { quote } from "../core/errors.ts";
import { type ListQuery, MAX_IDS_PER_QUERY } from "../index.ts";
import { HttpError } from "./errors.ts";

/** Gives the parameters their types. The registry checks the values. */
export function parseListQuery(parameters: URLSearchParams): ListQuery {
  // A form sends its empty fields too. Only `ids=` means something: the empty set.
  const given = (name: string) => onlyValue(parameters, name) || undefined;
  const [ids, limit] = [onlyValue(parameters, "ids"), given("limit")];
  refuseUnsupported(given);
  if (limit && !/^-?\d+$/.test(limit)) {
    throw new HttpError("invalid_query", `limit must be a whole number, not ${quote(limit)}.`);
  }
  return {
    q: given("q"),
    category: given("category"),
    interface: given("interface"),
    maturity: given("maturity"),
    visibility: given("visibility")?.split(","),
    ids: ids === undefined ? undefined : parseIds(ids),
    sort: given("sort"),
    limit: limit && Number(limit),
    cursor: given("cursor"),
  } as ListQuery;
}

function onlyValue(parameters: URLSearchParams, name: string): string | undefined {
  const values = parameters.getAll(name);
  if (values.length < 2) return values[0];
  throw new HttpError(
    "invalid_query",
    `Give ${name} once. Only ids and visibility take several, with commas.`,
  );
}

function parseIds(list: string): string[] {
  const ids = new Set(list.split(",").map((id) => id.trim()));
  ids.delete("");
  if (ids.size <= MAX_IDS_PER_QUERY) return [...ids];
  throw new HttpError("too_many_ids", `Ask for at most ${MAX_IDS_PER_QUERY} ids at once, not ${ids.size}.`);
}

/** Ignoring one of these would answer another question than the one asked. */
function refuseUnsupported(given: (name: string) => string | undefined): void {
  const [offset, managed] = [given("offset"), given("managed")];
  if (given("snapshot")) {
    const code = given("cursor") ? "invalid_cursor" : "unknown_snapshot";
    throw new HttpError(code, "This server keeps no frozen listings. Page with cursor alone.");
  }
  if (offset && offset !== "0") throw new HttpError("invalid_query", "Page with cursor, not with offset.");
  if (managed && managed !== "false") {
    throw new HttpError("invalid_query", "This server has no accounts, so it cannot filter by managed.");
  }
}
