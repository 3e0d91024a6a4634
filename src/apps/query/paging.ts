import type { Row } from "../model/row.ts";
import type { Page } from "../types.ts";
import { cursorAfter } from "./cursor.ts";
import { positionOf, precedes } from "./order.ts";
import { matches, type Query } from "./query.ts";
import type { Walk } from "./sorted-rows.ts";

// A selection holds the rows of a page and, if there is one, the first row of the next page.

/**
 * Merges disjoint walks into `selection` until it is full or they end. Gives false if it stopped
 * because it had looked at `budget` rows. `allMatch` vouches for every row, so that none is read.
 */
export function collect(
  query: Query,
  walks: readonly Walk[],
  selection: Row[],
  { budget = Number.POSITIVE_INFINITY, allMatch = false } = {},
): boolean {
  const { order, limit } = query;
  const step = order.descending ? -1 : 1;
  while (budget > 0) {
    let lead: Walk | undefined;
    let rival: string | undefined;
    for (const walk of walks) {
      if (!walk.rows) continue;
      if (!lead || precedes(order, walk.position, lead.position)) {
        rival = lead?.position;
        lead = walk;
      } else if (rival === undefined || precedes(order, walk.position, rival)) {
        rival = walk.position;
      }
    }
    if (!lead) return true;

    // Whole runs are taken without comparing positions.
    const rows = lead.rows as Row[];
    const end = lead.runEnd(rival);
    for (let index = lead.index; index !== end; index += step) {
      const row = rows[index] as Row;
      if ((allMatch || matches(query, row)) && selection.push(row) > limit) return true;
    }
    budget -= (end - lead.index) * step;
    lead.moveTo(end);
  }
  return false;
}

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

let lastMark = 0;

/** The selection for an id set: in order of first mention, once each. */
export function selectByIds(query: Query, rows: { get(id: string): Row | undefined }): Row[] {
  // Marking rows is several times quicker than filling a Set.
  const mark = ++lastMark;
  const selection: Row[] = [];
  for (const id of query.ids ?? []) {
    const row = rows.get(id);
    if (row === undefined || row.mark === mark) continue;
    row.mark = mark;
    if (matches(query, row)) selection.push(row);
  }
  return selection;
}

/** Takes the next page's row out of `selection`, and gives the cursor that leads to it. */
export function takeCursor({ order, limit }: Query, selection: Row[]): string | undefined {
  if (selection.length <= limit) return undefined;
  selection.pop();
  return cursorAfter(order, positionOf(selection[limit - 1] as Row, order.byName));
}

export function pageOf<T>(items: T[], nextCursor: string | undefined): Page<T> {
  return nextCursor === undefined ? { items } : { items, nextCursor };
}
