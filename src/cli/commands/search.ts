import { createSearch, type FindOpts } from "../../search/index.ts";
import { withRegistry } from "../connect.ts";
import type { CommonOptions } from "../options.ts";
import { note, report } from "../output.ts";
import { table } from "../table.ts";

interface SearchCommandOptions extends CommonOptions, Pick<FindOpts, "kind" | "category" | "limit"> {}

export function search(options: SearchCommandOptions, words: string[]): Promise<void> {
  const { kind, category, limit } = options;
  return withRegistry(options, async (registry, scope) => {
    const result = await createSearch({ registry }).find(words.join(" "), {
      ...scope,
      kind,
      category,
      limit,
    });
    if (result.partial) note("Some apps were not searched: the index is full. Give Node a larger heap.");
    if (result.items.length === 0 && !options.json) return note("Nothing matches.");
    const rows = result.items.map(({ id, action = "", title }) => [id, action, title]);
    await report(options, result, () => table([["ID", "ACTION", "TITLE"], ...rows]));
  });
}
