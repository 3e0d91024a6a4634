import { refuseAs } from "../../core/errors.ts";
import { pageOf } from "../query/cursor.ts";
import { pageSizeOf } from "../query/query.ts";
import type { Page, PageQuery } from "../types.ts";
import type { Numbered } from "./backend.ts";

/** A page of releases or of the history, newest first. Its cursor is the number of its last item. */
export async function ledgerPage<Value>(
  query: PageQuery,
  read: (before: number, limit: number) => Promise<Numbered<Value>[]>,
  isShown: (item: Numbered<Value>) => boolean = () => true,
): Promise<Page<Numbered<Value>>> {
  const { cursor = String(Number.MAX_SAFE_INTEGER) } = query;
  if (!/^[1-9]\d{0,15}$/.test(cursor))
    throw refuseAs("invalid_cursor")("The cursor is damaged. Pass nextCursor as it came, or start again");
  const limit = pageSizeOf(query.limit);
  const shown: Numbered<Value>[] = [];
  for (let before: number | undefined = Number(cursor); before && shown.length <= limit; ) {
    const items = await read(before, limit + 1 - shown.length);
    shown.push(...items.filter(isShown));
    before = items.at(-1)?.number;
  }
  return pageOf(shown.slice(0, limit), shown.length > limit ? String(shown[limit - 1]?.number) : undefined);
}
