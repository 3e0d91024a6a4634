import type { ListQuery, Registry, SummaryQuery } from "hotshelf";
import { fold } from "../data/catalog.ts";
import { times } from "../data/random.ts";
import { brand, CATEGORIES, PRODUCTS } from "../data/words.ts";
import { forEachConcurrently } from "../harness/concurrent.ts";
import { type Context, faster, slower } from "../harness/context.ts";
import { MANY_APPS } from "../harness/results.ts";
import { everyPage, idsOf } from "../harness/workloads.ts";
import { Scan } from "../rivals/scan.ts";

/** A rare term matches this many apps at most, at any size. */
const RARE = 10;

interface Found {
  items: { id: string }[];
  total?: number;
  categories?: Record<string, number>;
}

const answer = (page: Found) => [idsOf(page), page.total, { ...page.categories }];

export async function run(context: Context): Promise<void> {
  const { random, settings } = context;
  const { registry, counters } = await context.replica();
  const scan = new Scan(context.catalog.cards);
  const usualContext = context.at(settings.scale.usualApps);
  const usual = context.apps > usualContext.apps ? await usualContext.replica() : undefined;

  for (const [what, atLeast, rareQueries] of [
    ["q", 100, rareTerms],
    ["category", 10, rareCategories],
    ["interface", 10, rareInterfaces],
  ] as const) {
    await context.case(`list, rare ${what}`, async (name) => {
      const inputs = await warmed(registry, await rareQueries(context, registry));
      const atUsualSize = usual && {
        name: `hotshelf at ${usualContext.apps.toLocaleString("en-US")} apps`,
        call: (query: ListQuery) => usual.registry.list(query),
        inputs: await warmed(usual.registry, await rareQueries(usualContext, usual.registry)),
        counters: usual.counters,
        versus: slower(4, MANY_APPS),
      };
      await context.compare<ListQuery, Found>(name, {
        inputs,
        answer,
        contenders: [
          { name: "hotshelf", call: (query) => registry.list(query), counters },
          { name: "scan", call: (query) => scan.list(query), versus: faster(atLeast) },
          ...(atUsualSize ? [atUsualSize] : []),
        ],
      });
    });
  }
  if (!settings.extras) return;

  // These match all over the catalog, so they list summaries, which need no bodies.
  const pages = await everyPage(context, registry, "name");
  const anywhere = () => ({ cursor: random.pick(pages).cursor });
  const positions = new Map(pages.map(({ cursor, after }) => [cursor, after]));
  const commonTerm = () => random.pick(PRODUCTS).slice(0, 3 + random.below(4));
  const letter = () => String.fromCharCode(97 + random.below(26));
  const category = () =>
    random.pick(random.pick(context.catalog.cards).template.manifest.categories ?? CATEGORIES);
  const others: Record<string, () => SummaryQuery> = {
    "common q": () => ({ q: commonTerm(), ...anywhere() }),
    "one-letter q": () => ({ q: letter(), ...anywhere() }),
    // Its parts are common, so an index cannot turn it down at a glance.
    "absent q": () => ({ q: brand(random) + brand(random) + brand(random) }),
    "common category": () => ({ category: category(), ...anywhere() }),
    "q, category and maturity": () => ({
      q: commonTerm(),
      category: category(),
      maturity: "stable",
      ...anywhere(),
    }),
    "counts of all": () => ({ counts: true }),
    "counts of a category": () => ({ category: category(), counts: true }),
    "counts of a common q": () => ({ q: commonTerm(), counts: true }),
  };
  for (const [what, query] of Object.entries(others)) {
    await context.extra(`summaries, ${what}`, (name) =>
      context.compare<SummaryQuery, Found>(name, {
        inputs: times(settings.scale.queries, query),
        answer,
        contenders: [
          { name: "hotshelf", call: (query) => registry.listSummaries(query), counters },
          {
            name: "scan",
            call: (query) => scan.list({ ...query, after: positions.get(query.cursor) }),
            versus: faster(),
          },
        ],
        notes: what.startsWith("counts")
          ? ["There is a rare category for every ten apps, and counts name them all."]
          : [],
      }),
    );
  }
}

async function warmed(registry: Registry, queries: ListQuery[]): Promise<ListQuery[]> {
  await forEachConcurrently(queries, (query) => registry.list(query));
  return queries;
}

/** Pieces of display names, 3 to 8 characters long. */
async function rareTerms({ catalog, random, settings }: Context, registry: Registry): Promise<ListQuery[]> {
  const terms = new Set<string>();
  for (let tries = 0; terms.size < settings.scale.queries && tries < settings.scale.queries * 8; tries++) {
    const name = fold(random.pick(catalog.cards).displayName);
    const start = random.below(3);
    const q = name.slice(start, start + 3 + random.below(6)).trim();
    if (q.length >= 3 && !(await registry.listSummaries({ q, limit: RARE })).nextCursor) terms.add(q);
  }
  return [...terms].map((q) => ({ q }));
}

function rareCategories(context: Context): ListQuery[] {
  const names = context.catalog.cards.map(({ categories }) => categories.at(-1));
  return someOf(context, names).map((category) => ({ category }));
}

function rareInterfaces(context: Context): ListQuery[] {
  const ids = context.catalog.cards.flatMap(({ interfaces }) => interfaces);
  return someOf(context, ids).map((id) => ({ interface: id }));
}

/** All that 10,000 apps have. Of a larger catalog, as many. */
function someOf<T>({ random }: Context, values: T[]): T[] {
  return random.sample([...new Set(values)], 1000);
}
