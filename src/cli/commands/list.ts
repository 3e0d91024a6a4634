import { type AppSummary, type ListQuery, MAX_PAGE_SIZE, type Page } from "../../index.ts";
import { withRegistry } from "../connect.ts";
import type { CommonOptions } from "../options.ts";
import { note, ownerName, printLines, toJson, write } from "../output.ts";
import { table } from "../table.ts";

interface ListOptions extends CommonOptions, Omit<ListQuery, "q" | "ids" | "visibility"> {
  visibility?: string;
  all?: boolean;
  summaries?: boolean;
}

export function list(options: ListOptions, text: string | undefined): Promise<void> {
  const { category, maturity, sort } = options;
  const query = {
    q: text,
    category,
    interface: options.interface,
    maturity,
    visibility: options.visibility?.split(",") as ListQuery["visibility"],
    sort,
    limit: options.all ? MAX_PAGE_SIZE : options.limit,
  };

  async function* pages<Item>(read: (query: ListQuery) => Promise<Page<Item>>) {
    let { cursor } = options;
    do {
      const page = await read({ ...query, cursor });
      yield page;
      cursor = page.nextCursor;
    } while (options.all && cursor !== undefined);
  }

  return withRegistry(options, (registry, scope) => {
    const summaries = pages((query) => registry.listSummaries(query, scope));
    if (!options.json) return printTable(summaries, Boolean(options.tenant || options.unscoped));
    return printJson(options.summaries ? summaries : pages((query) => registry.list(query, scope)));
  });
}

/** One page of all the items, written as they come: a whole catalog may not fit in a string. */
async function printJson(pages: AsyncIterable<Page<unknown>>): Promise<void> {
  let opening = '{"items":[';
  let separator = "";
  let nextCursor: string | undefined;
  for await (const page of pages) {
    await write(opening + (page.items.length > 0 ? separator : "") + page.items.map(toJson).join(","));
    opening = "";
    if (page.items.length > 0) separator = ",";
    ({ nextCursor } = page);
  }
  await write(nextCursor === undefined ? "]}\n" : `],"nextCursor":${toJson(nextCursor)}}\n`);
}

async function printTable(pages: AsyncIterable<Page<AppSummary>>, showsOwners: boolean): Promise<void> {
  const rows = [["ID", "VERSION", "NAME", "MATURITY", "VISIBILITY", showsOwners ? "OWNER" : ""]];
  let nextCursor: string | undefined;
  for await (const page of pages) {
    for (const { id, version, displayName, effective, owner } of page.items) {
      const { maturity, visibility } = effective;
      rows.push([id, version, displayName, maturity, visibility, showsOwners ? ownerName(owner) : ""]);
    }
    ({ nextCursor } = page);
  }
  if (rows.length === 1) return note("No apps match.");
  await printLines(table(rows));
  if (nextCursor !== undefined) note(`There are more. Add --all, or --cursor ${nextCursor}`);
}
