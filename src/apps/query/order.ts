import type { Row } from "../model/row.ts";
import type { AppSort } from "../types.ts";

export interface Order {
  readonly byName: boolean;
  readonly descending: boolean;
  /** Starts this order's cursors. */
  readonly tag: string;
}

export const ORDERS: ReadonlyMap<AppSort, Order> = new Map([
  ["name", { byName: true, descending: false, tag: "a" }],
  ["-name", { byName: true, descending: true, tag: "z" }],
  ["recent", { byName: false, descending: true, tag: "n" }],
  ["-recent", { byName: false, descending: false, tag: "o" }],
]);

export const NAME_ORDER = ORDERS.get("name") as Order;

export function positionOf(row: Row, byName: boolean): string {
  return byName ? row.namePosition : row.recentPosition;
}

export function precedes(order: Order, a: string, b: string): boolean {
  return order.descending ? a > b : a < b;
}
