import { refuseAs } from "../../core/errors.ts";
import { isSound, withLastLetter } from "../model/position.ts";
import type { Page } from "../types.ts";
import type { Order } from "./order.ts";

const MAX_CURSOR_LENGTH = 4096;
const badCursor = refuseAs("invalid_cursor", "The cursor is ");

export function pageOf<T>(items: T[], nextCursor: string | undefined): Page<T> {
  return nextCursor === undefined ? { items } : { items, nextCursor };
}

/** Sorts between `position` and the next one in `order`. */
export function cursorAfter(order: Order, position: string): string {
  return withLastLetter(position, order.letter);
}

export function checkCursor(order: Order, cursor: unknown): string {
  if (typeof cursor !== "string" || cursor.length > MAX_CURSOR_LENGTH || !isSound(cursor)) {
    throw badCursor("damaged. Pass nextCursor as it came, or start again");
  }
  if (cursor[cursor.length - 1] === order.letter) return cursor;
  throw badCursor("from another sort order. Keep sort the same for a walk");
}
