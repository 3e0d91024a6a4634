import type { HistoryItem, Page, PageQuery } from "../../index.ts";
import { withRegistry } from "../connect.ts";
import type { CommonOptions } from "../options.ts";
import { note, overlayText, ownerName, report } from "../output.ts";
import { totalsText } from "../plan-text.ts";
import { table } from "../table.ts";

type PagedOptions = CommonOptions & PageQuery;

export async function releases(options: PagedOptions): Promise<void> {
  const { limit, cursor, unscoped } = options;
  const page = await withRegistry(options, (registry, scope) => registry.releases({ limit, cursor }, scope));
  await printPage(
    options,
    page,
    ["RELEASE", "AT", ...(unscoped ? ["OWNER"] : []), "BY", "CHANGES", "SOURCE", "NOTE"],
    (release) => [
      String(release.id),
      release.at,
      ...(unscoped ? [release.unscoped ? "(several)" : ownerName(release.owner ?? {})] : []),
      release.by,
      totalsText(release),
      release.source,
      release.note,
    ],
  );
}

export async function history(options: PagedOptions, id: string | undefined): Promise<void> {
  const { limit, cursor } = options;
  const page = await withRegistry(options, (registry, scope) =>
    registry.history({ id, limit, cursor }, scope),
  );
  await printPage(options, page, ["AT", "TYPE", "ID", "CHANGE", "RELEASE", "BY", "NOTE"], (item) => [
    item.at,
    item.type,
    item.id,
    changeOf(item),
    item.release?.toString(),
    item.by,
    item.note,
  ]);
}

function changeOf({ from, to, overlay }: HistoryItem): string {
  return overlay ? overlayText(overlay) : [from, to].filter(Boolean).join(" → ");
}

async function printPage<Item>(
  options: CommonOptions,
  page: Page<Item>,
  heading: string[],
  cellsOf: (item: Item) => (string | undefined)[],
): Promise<void> {
  if (page.items.length === 0 && !options.json) return note("There are none in this scope.");
  await report(options, page, () =>
    table([heading, ...page.items.map((item) => cellsOf(item).map((cell) => cell ?? ""))]),
  );
  if (page.nextCursor && !options.json) note(`There are more. Add --cursor ${page.nextCursor}`);
}
