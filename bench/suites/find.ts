import { createSearch } from "hotshelf/search";
// The peer gets the package's own documents, options and queries, so that only what surrounds it differs.
import { documentsOf } from "../../dist/search/documents.js";
import { Ranking } from "../../dist/search/ranking.js";
import { type Card, versionOf } from "../data/catalog.ts";
import { type Random, times } from "../data/random.ts";
import { type Context, share } from "../harness/context.ts";

const LIMIT = 20;

export async function run(context: Context): Promise<void> {
  await context.case("ranked search", async (name) => {
    const { registry } = await context.replica();
    const search = createSearch({ registry });
    await search.find("");
    const { cards } = context.catalog;
    const bare = new Ranking();
    bare.addAll(cards.flatMap((card) => [...documentsOf(versionOf(card))]));
    // This sets the usual lengths of fields. From here on only MiniSearch's own `search` runs.
    bare.rank("", 0);
    const texts = times(context.settings.scale.queries / 8, () => typedText(context.random, cards));
    const queries = new Map(texts.map((text) => [text, bare.queryOf(text)]));

    await context.compare<string, { items: { score: number }[] }>(name, {
      inputs: texts,
      answer: ({ items }) => items.map(({ score }) => score.toFixed(6)),
      longerTurns: 8,
      contenders: [
        { name: "hotshelf", call: (text) => search.find(text, { limit: LIMIT }) },
        {
          name: "bare MiniSearch",
          call: (text) => ({ items: bare.search(queries.get(text) ?? "").slice(0, LIMIT) }),
          versus: share(0.8, "any"),
        },
      ],
      notes: ["Bare MiniSearch is given each query ready made."],
    });
    await search.close();
  });
}

/** A name whole, begun or with a letter missing, or an action's title with or without its app. */
function typedText(random: Random, cards: Card[]): string {
  const { displayName, template } = random.pick(cards);
  const title = String(random.pick([...template.actions])?.title);
  const misspelt = displayName.slice(0, 3) + displayName.slice(4);
  return random.pick([displayName, displayName.slice(0, 4), misspelt, title, `${title} in ${displayName}`]);
}
