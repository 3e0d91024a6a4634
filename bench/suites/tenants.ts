import type { Page } from "hotshelf";
import { versionOf } from "../data/catalog.ts";
import { times } from "../data/random.ts";
import { forEachConcurrently } from "../harness/concurrent.ts";
import { type Context, faster, share } from "../harness/context.ts";
import { idsOf, warmPages, workingSetNotes } from "../harness/workloads.ts";
import { Scan } from "../rivals/scan.ts";

export async function run(context: Context): Promise<void> {
  const { catalog, random, settings } = context;
  const { tenants } = settings.scale;

  await context.case(`a tenant's page among ${tenants.toLocaleString("en-US")} tenants`, async (name) => {
    const { store, registry, counters } = await context.replica();
    const owned = times(tenants, (index) => ({ ...catalog.nextCard(), tenant: `tenant-${index}` }));
    await forEachConcurrently(owned, (card) =>
      store.putVersion({ version: versionOf(card), owner: { tenant: card.tenant } }),
    );
    const pages = await warmPages(context, registry);
    const inputs = times(settings.scale.queries * 8, () => ({
      ...random.pick(pages),
      tenant: random.pick(owned).tenant,
    }));
    const list = ({ cursor, tenant }: (typeof inputs)[number]) =>
      registry.list({ cursor }, { caller: { tenant } });
    await forEachConcurrently(inputs, list);
    const scan = new Scan([...catalog.cards, ...owned]);

    await context.compare<(typeof inputs)[number], Page<{ id: string }>>(name, {
      inputs,
      answer: idsOf,
      contenders: [
        { name: "a tenant's page", call: list, counters },
        {
          name: "the global page",
          call: ({ cursor }) => registry.list({ cursor }),
          inputs,
          counters,
          versus: share(0.5),
        },
        { name: "scan", call: (query) => scan.list(query), versus: faster() },
      ],
      notes: ["Each tenant has one app of its own.", ...workingSetNotes(context)],
    });
    // Later suites expect the catalog at its stated size.
    await forEachConcurrently(owned, ({ id }) => store.remove(id, { allVersions: true, unscoped: true }));
  });
}
