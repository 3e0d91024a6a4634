import { createEntryRegistry, type EntryRegistry } from "hotshelf/entries";
import { RedisEntryStore } from "hotshelf/redis";
import { type GeneratedEntry, generateEntries, seedEntries, updateEntry } from "../data/entries.ts";
import { times } from "../data/random.ts";
import { type Context, share } from "../harness/context.ts";
import type { Figure } from "../harness/results.ts";

const [MANY, FEW] = [50, 5];
/** Long enough for each of 50 writers to come round several times. */
const LONGER_TURNS = 40;

/** For so many writers, how many replicas are connected. The writers are spread over them. */
const LAYOUTS: Record<string, (writers: number) => number> = {
  "in one replica": () => 1,
  "among 50 replicas": () => MANY,
  "that each bring a replica": (writers) => writers,
};

export async function run(context: Context): Promise<void> {
  const { settings } = context;
  const entries = generateEntries(settings.scale.fewEntries);
  await seedEntries(settings, "writers", entries);
  for (const [layout, replicasFor] of Object.entries(LAYOUTS)) {
    await context.case(`entries, ${MANY} writers ${layout}`, async (name) => {
      const commits = times(MANY, () => 0);
      let slowestMs = 0;
      const contender = (writers: number) => ({
        name: `${writers} writers`,
        once: () =>
          withReplicas(context, replicasFor(writers), async (replicas) => {
            const startMs = performance.now();
            const endMs = startMs + settings.effort.turnMs * LONGER_TURNS;
            let total = 0;
            const write = async (writer: number) => {
              for (let atMs = performance.now(); atMs < endMs; atMs = performance.now()) {
                await updateEntry(
                  replicas[writer % replicas.length] as EntryRegistry,
                  entries[writer] as GeneratedEntry,
                );
                total++;
                if (writers !== MANY) continue;
                commits[writer] = (commits[writer] as number) + 1;
                slowestMs = Math.max(slowestMs, performance.now() - atMs);
              }
            };
            await Promise.all(times(writers, write));
            return (performance.now() - startMs) / total;
          }),
      });
      await context.compareOneOffs(
        name,
        [contender(MANY), { ...contender(FEW), versus: share(0.7, "any") }],
        settings.effort.rounds,
      );
      const fewest = (Math.min(...commits) * MANY) / commits.reduce((sum, each) => sum + each);
      const figures: Figure[] = [
        { label: "of an equal share, for the writer with the fewest commits", value: fewest, unit: "%" },
        { label: "for the slowest write", value: slowestMs, unit: "ms" },
      ];
      context.report({
        name,
        figures,
        notes: ["All replicas run in this one process, and each applies every commit."],
      });
    });
  }
}

async function withReplicas<T>(
  { settings }: Context,
  count: number,
  use: (replicas: EntryRegistry[]) => Promise<T>,
) {
  const options = { url: settings.url, namespace: `${settings.namespace}-writers`, timeoutMs: 60_000 };
  const stores = await Promise.all(times(count, () => RedisEntryStore.connect(options)));
  const replicas = stores.map((store) => createEntryRegistry({ store }));
  for (const replica of replicas) await replica.snapshot();
  return use(replicas).finally(() => Promise.all(stores.map((store) => store.close())));
}
