import assert from "node:assert/strict";
import type { Entry } from "hotshelf/entries";
import { type GeneratedEntry, generateEntries, seedEntries, updateEntry } from "../data/entries.ts";
import { type Context, faster, share, slower } from "../harness/context.ts";
import { reportStalls } from "../harness/stalls.ts";
import { readAll } from "../harness/workloads.ts";
import { Floor } from "../rivals/floor.ts";

interface Selector {
  key: string;
  valueIn(entry: GeneratedEntry): string;
  scan(entries: GeneratedEntry[], value: string): GeneratedEntry[];
}

const SELECTORS: Record<string, Selector> = {
  kind: {
    key: ".kind",
    valueIn: ({ kind }) => kind,
    scan: (all, value) => all.filter(({ kind }) => kind === value),
  },
  namespace: {
    key: ".ns",
    valueIn: ({ ns }) => ns,
    scan: (all, value) => all.filter(({ ns }) => ns === value),
  },
  "exact meta": {
    key: "meta.owner",
    valueIn: ({ meta }) => meta.owner,
    scan: (all, value) => all.filter(({ meta }) => meta.owner === value),
  },
};

export async function run(context: Context): Promise<void> {
  const { random, settings } = context;
  const { manyEntries, fewEntries, queries } = settings.scale;
  const [many, few] = [manyEntries, fewEntries].map(
    (count) => `${count.toLocaleString("en-US")} entries`,
  ) as [string, string];
  // The copy flattens the strings, which the scan would otherwise pay for.
  const entries = structuredClone(generateEntries(manyEntries));
  const smallEntries = generateEntries(fewEntries);
  const small = await seedEntries(settings, "few-entries", smallEntries);
  const registry = await seedEntries(settings, "many-entries", entries);

  await context.case(`entries, get, ${many}`, async (name) => {
    const ids = entries.map(({ id }) => id);
    const floor = new Floor(await readAll(ids, (id) => registry.get(id)));
    for (const { id, kind, meta, data } of random.sample(entries, 100)) {
      assert.deepEqual(floor.get(id), { id, kind, meta, data });
    }
    await context.compare<string, Entry | undefined>(name, {
      inputs: random.picks(ids, queries * 32),
      contenders: [
        { name: "hotshelf", call: (id) => registry.get(id) },
        { name: "floor", call: (id) => floor.get(id), versus: share(0.4, "any") },
      ],
    });
  });

  for (const [what, { key, valueIn, scan }] of Object.entries(SELECTORS)) {
    await context.case(`entries, find by ${what}, ${many}`, (name) =>
      context.compare<Record<string, string>, { id: string }[]>(name, {
        inputs: random.sample([...new Set(entries.map(valueIn))]).map((value) => ({ [key]: value })),
        answer: (found) => found.map(({ id }) => id).sort(),
        contenders: [
          { name: "hotshelf", call: (filter) => registry.find(filter) },
          { name: "scan", call: (filter) => scan(entries, filter[key] as string), versus: faster(20, "any") },
        ],
      }),
    );
  }

  await context.case("entries, snapshot", (name) =>
    context.compare(name, {
      inputs: [0],
      longerTurns: 2,
      contenders: [
        { name: many, call: () => registry.snapshot() },
        { name: few, call: () => small.snapshot(), inputs: [0], versus: slower(2, "any") },
      ],
    }),
  );

  await context.case("entries, apply of one change", (name) =>
    context.compare(name, {
      inputs: random.sample(entries, queries),
      longerTurns: 2,
      contenders: [
        { name: many, call: (entry) => updateEntry(registry, entry) },
        {
          name: few,
          call: (entry) => updateEntry(small, entry),
          inputs: random.sample(smallEntries),
          versus: slower(2, "any"),
        },
      ],
      notes: ["Each apply includes taking the snapshot that it starts from."],
    }),
  );

  // A commit is atomic, so no bound applies: this shows what a large one costs.
  await context.extra(`entries, one commit of ${many}`, (name) =>
    reportStalls(context, name, undefined, () => seedEntries(settings, "one-commit", entries)),
  );
}
