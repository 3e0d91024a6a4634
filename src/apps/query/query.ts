import { isRecord } from "../../core/json.ts";
import type { Maturity, Visibility } from "../../loader/types.ts";
import { checkName, invalidArgument } from "../model/errors.ts";
import { MATURITIES, oneOf, VISIBILITIES } from "../model/lifecycle.ts";
import { DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE } from "../model/limits.ts";
import type { Row } from "../model/row.ts";
import { canSee, type View } from "../model/scope.ts";
import { fold } from "../model/text.ts";
import type { SummaryQuery } from "../types.ts";
import { checkCursor } from "./cursor.ts";
import { NAME_ORDER, ORDERS, type Order } from "./order.ts";

/** A list query, checked, with the view of its caller. */
export interface Query {
  readonly view: View;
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

export function parseQuery(query: SummaryQuery | undefined, view: View): Query {
  if (query !== undefined && !isRecord(query)) throw invalidArgument("The query", "an object", query);
  const {
    q,
    category,
    interface: interfaceId,
    maturity,
    visibility,
    ids,
    sort,
    limit,
    cursor,
    counts,
  }: SummaryQuery = query ?? {};
  if (q !== undefined) checkName("search term q", q);
  checkText("category", category);
  checkText("interface", interfaceId);
  if (maturity !== undefined && !MATURITIES.includes(maturity)) {
    throw invalidArgument("maturity", oneOf(MATURITIES), maturity);
  }
  const paged = ids === undefined;
  const order = paged && sort !== undefined ? ORDERS.get(sort) : NAME_ORDER;
  if (!order) throw invalidArgument("sort", oneOf([...ORDERS.keys()]), sort);
  const text = (q && fold(q)) || undefined;
  const filtered = (text ?? category ?? interfaceId ?? maturity ?? view.policy) !== undefined;
  return {
    view,
    text,
    category,
    interface: interfaceId,
    maturity,
    visibility: visibility === undefined ? LISTED : parseVisibility(visibility),
    ids: paged ? undefined : checkIds(ids),
    order,
    limit: paged ? parseLimit(limit) : Number.POSITIVE_INFINITY,
    after: paged && cursor !== undefined ? checkCursor(order, cursor) : undefined,
    counts: counts === true,
    filtered,
    plain: !filtered && visibility === undefined,
  };
}

/** Scope and every filter but `ids`. */
export function matches(query: Query, row: Row): boolean {
  return (
    (query.visibility === LISTED ? row.listed : query.visibility.includes(row.effective.visibility)) &&
    canSee(query.view, row) &&
    (query.maturity === undefined || row.effective.maturity === query.maturity) &&
    (query.category === undefined || row.categories.includes(query.category)) &&
    (query.interface === undefined || row.interfaces.includes(query.interface)) &&
    (query.text === undefined || row.searchText.includes(query.text))
  );
}

function checkText(name: string, value: unknown): void {
  if (value !== undefined && typeof value !== "string") throw invalidArgument(name, "a string", value);
}

function checkIds(ids: unknown): readonly string[] {
  if (!Array.isArray(ids)) throw invalidArgument("ids", "an array of ids", ids);
  for (const id of ids) if (typeof id !== "string") throw invalidArgument("Each of ids", "a string", id);
  return ids;
}

function parseVisibility(values: readonly Visibility[]): readonly Visibility[] {
  if (!Array.isArray(values)) throw invalidArgument("visibility", "an array", values);
  for (const value of values) {
    if (!VISIBILITIES.includes(value)) throw invalidArgument("Each visibility", oneOf(VISIBILITIES), value);
  }
  return VISIBILITIES.filter((known) => values.includes(known));
}

export function parseLimit(limit: unknown = DEFAULT_PAGE_SIZE): number {
  if (typeof limit !== "number" || Number.isNaN(limit)) throw invalidArgument("limit", "a number", limit);
  return Math.min(Math.max(Math.floor(limit), 1), MAX_PAGE_SIZE);
}
