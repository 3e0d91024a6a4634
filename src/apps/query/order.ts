import { makePosition } from "../model/position.ts";
import type { Row } from "../model/row.ts";
import type { AppSort } from "../types.ts";

export interface Order {
  readonly byName: boolean;
  readonly descending: boolean;
  /** Ends this order's cursors: above a position's own last letter if ascending, below it if descending. */
  readonly letter: string;
}

export const ORDERS: ReadonlyMap<AppSort, Order> = new Map([
  ["name", { byName: true, descending: false, letter: "x" }],
  ["-name", { byName: true, descending: true, letter: "a" }],
  ["recent", { byName: false, descending: true, letter: "b" }],
  ["-recent", { byName: false, descending: false, letter: "y" }],
]);

export const NAME_ORDER = ORDERS.get("name") as Order;

export function positionOf(row: Row, byName: boolean): string {
  return byName ? row.namePosition : makePosition(String(row.updatedAtUs));
}

export function precedes(order: Order, a: string, b: string): boolean {
  return order.descending ? a > b : a < b;
}
