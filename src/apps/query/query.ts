import { isPlainObject } from "../../core/json.ts";
import { parse } from "../../core/parse.ts";
import * as is from "../../core/schema.ts";
import type { Maturity, Visibility } from "../../loader/types.ts";
import { isLimit, LIMIT, NAME } from "../model/arguments.ts";
import { MATURITIES, VISIBILITIES } from "../model/lifecycle.ts";
import { DEFAULT_PAGE_SIZE, MAX_NAME_LENGTH, MAX_PAGE_SIZE } from "../model/limits.ts";
import { type Row, searchTextOf } from "../model/row.ts";
import { fold } from "../model/text.ts";
import { canSee, type Viewer } from "../model/viewer.ts";
import type { SummaryQuery } from "../types.ts";
import { checkCursor } from "./cursor.ts";
import { NAME_ORDER, ORDERS, type Order } from "./order.ts";

/** A list query, checked, with who asks it. */
export interface Query {
  readonly viewer: Viewer;
  /** Folded. */
  readonly text: string | undefined;
  readonly category: string | undefined;
  readonly interface: string | undefined;
  readonly maturity: Maturity | undefined;
  readonly visibility: readonly Visibility[];
  readonly ids: readonly string[] | undefined;
  readonly order: Order;
  readonly limit: number;
  /** The cursor. It sorts between the last row of one page and the first of the next. */
  readonly after: string | undefined;
  readonly counts: boolean;
  /** Whether anything but scope and visibility can rule a row out. */
  readonly filtered: boolean;
  /** Whether it matches just the listed apps in scope. */
  readonly plain: boolean;
}

const LISTED: readonly Visibility[] = ["public", "unlisted"];
const NONE: never[] = [];

const ID_SET_FIELDS = {
  q: is.optional(NAME),
  category: is.optional(is.text),
  interface: is.optional(is.text),
  maturity: is.optional(is.oneOf(MATURITIES)),
  visibility: is.optional(is.listOf(is.oneOf(VISIBILITIES))),
  counts: is.optional(is.flag),
  ids: is.optional(is.listOf(is.text)),
  // With `ids` these three are ignored, and a cursor is checked by the store that made it.
  sort: is.anything,
  limit: is.anything,
  cursor: is.anything,
} satisfies is.FieldsOf<SummaryQuery>;
const ID_SET_QUERY = is.fields(ID_SET_FIELDS);
const PAGE_QUERY = is.fields({
  ...ID_SET_FIELDS,
  sort: is.optional(is.oneOf([...ORDERS.keys()])),
  limit: LIMIT,
});

/** The parser would take longer than a warm page, so it sees only what is unusual. */
export function checkQuery(query: SummaryQuery): void {
  if (hasUsualKeys(query) && hasUsualValues(query)) return;
  parse(query?.ids === undefined ? PAGE_QUERY : ID_SET_QUERY, query, "The query");
}

function hasUsualKeys(query: unknown): boolean {
  let any = false;
  for (const key in query as object) {
    any = key === "cursor" || key === "sort" || Object.hasOwn(ID_SET_FIELDS, key);
    if (!any) return false;
  }
  return any || isPlainObject(query);
}

function hasUsualValues(query: SummaryQuery): boolean {
  const { q = "", category = "", interface: interfaceId = "", counts = false } = query;
  const { maturity, visibility = NONE, ids = NONE, sort, limit = 1 } = query;
  if (typeof category !== "string" || typeof interfaceId !== "string" || typeof q !== "string") return false;
  if (q.length > MAX_NAME_LENGTH || typeof counts !== "boolean" || !isLimit(limit)) return false;
  if (sort !== undefined && !ORDERS.has(sort)) return false;
  if (maturity !== undefined && !MATURITIES.includes(maturity)) return false;
  if (!Array.isArray(visibility) || !Array.isArray(ids)) return false;
  for (const each of visibility) if (!VISIBILITIES.includes(each)) return false;
  for (let index = 0; index < ids.length; index++) if (typeof ids[index] !== "string") return false;
  return true;
}

export function parseQuery(query: SummaryQuery = {}, viewer: Viewer): Query {
  checkQuery(query);
  const { q, category, interface: interfaceId, maturity, visibility, ids, sort, cursor } = query;
  const paged = ids === undefined;
  const order = paged && sort !== undefined ? (ORDERS.get(sort) as Order) : NAME_ORDER;
  const folded = (q && fold(q).trim()) || undefined;
  const filtered = (folded ?? category ?? interfaceId ?? maturity ?? viewer.policy) !== undefined;
  return {
    viewer,
    text: folded,
    category,
    interface: interfaceId,
    maturity,
    visibility: visibility === undefined ? LISTED : VISIBILITIES.filter((each) => visibility.includes(each)),
    ids,
    order,
    limit: paged ? pageSizeOf(query.limit) : Number.POSITIVE_INFINITY,
    after: paged && cursor !== undefined ? checkCursor(order, cursor) : undefined,
    counts: query.counts === true,
    filtered,
    plain: !filtered && visibility === undefined,
  };
}

export function pageSizeOf(limit = DEFAULT_PAGE_SIZE): number {
  return Math.min(Math.max(Math.floor(limit), 1), MAX_PAGE_SIZE);
}

/** Scope and every filter but `ids`. An index passes the `searchText` that it has kept. */
export function matches(query: Query, row: Row, searchText?: string): boolean {
  return (
    (!row.retired || query.ids !== undefined) &&
    (query.visibility === LISTED ? row.listed : query.visibility.includes(row.effective.visibility)) &&
    canSee(query.viewer, row) &&
    (query.maturity === undefined || row.effective.maturity === query.maturity) &&
    (query.category === undefined || row.categories.includes(query.category)) &&
    (query.interface === undefined || row.interfaces.includes(query.interface)) &&
    (query.text === undefined || (searchText ?? searchTextOf(row)).includes(query.text))
  );
}
