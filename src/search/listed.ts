import { withoutDamaged } from "../apps/model/without-damaged.ts";
import type { Page } from "../index.ts";

/** Those of `ids` that a page would show. A retired app answers to its id, but is on no page. */
export async function listedAmong<App extends { retired?: true }>(
  ids: readonly string[],
  list: (ids: readonly string[]) => Promise<Page<App>>,
): Promise<App[]> {
  const { items } = await withoutDamaged(ids, list);
  return items.filter((app) => !app.retired);
}
