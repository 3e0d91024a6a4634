import type { Row } from "../model/row.ts";
import type { Page } from "../types.ts";
import { cursorAfter } from "./cursor.ts";
import { positionOf, precedes } from "./order.ts";
import { matches, type Query } from "./query.ts";

// A selection holds the rows of a page and, if there is one, the first row of the next page.

/** The selection out of rows in no order. */
export function selectAmong(query: Query, candidates: Iterable<Row>): Row[] {
  const { order, limit, after } = query;
  const selection: Row[] = [];
  const follows = (index: number, position: string) =>
    precedes(order, position, positionOf(selection[index] as Row, order.byName));
  for (const row of candidates) {
    const position = positionOf(row, order.byName);
    if (selection.length > limit && !follows(limit, position)) continue;
    if ((after !== undefined && !precedes(order, after, position)) || !matches(query, row)) continue;
    let low = 0;
    for (let high = selection.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if (follows(middle, position)) high = middle;
      else low = middle + 1;
    }
    selection.splice(low, 0, row);
    if (selection.length > limit + 1) selection.pop();
  }
  return selection;
}

/** Takes the next page's row out of `selection`, and gives the cursor that leads to it. */
export function takeCursor<T>(
  { order, limit }: Query,
  selection: T[],
  positionAt: (item: T) => string,
): string | undefined {
  if (selection.length <= limit) return undefined;
  selection.pop();
  return cursorAfter(order, positionAt(selection[limit - 1] as T));
}

export function pageOfRows(query: Query, selection: Row[]): Page<Row> {
  return pageOf(
    selection,
    takeCursor(query, selection, (row) => positionOf(row, query.order.byName)),
  );
}

export function pageOf<T>(items: T[], nextCursor: string | undefined): Page<T> {
  return nextCursor === undefined ? { items } : { items, nextCursor };
}
