import { fieldOf } from "../core/json.ts";
import type { AppSummary, ListQuery, ReadOpts, Registry } from "../index.ts";

/** Those of `query.ids` that a page would show. A retired app answers to its id, but is on no page. */
export async function listedAmong(
  registry: Registry,
  query: ListQuery,
  opts: ReadOpts,
): Promise<AppSummary[]> {
  const { items } = await registry.listSummaries(query, opts);
  return items.filter((app) => fieldOf(app, "retired") !== true);
}
