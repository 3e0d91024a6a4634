import { createEntryRegistry, type EntryRegistry } from "hotshelf/entries";
import { RedisEntryStore } from "hotshelf/redis";
import type { Settings } from "../harness/settings.ts";
import { Random, times } from "./random.ts";
import { NOUNS, sentence, VERBS } from "./words.ts";

/** This many entries share a kind, a namespace or a `meta.owner`, at any size. */
const ENTRIES_PER_GROUP = 20;

export type GeneratedEntry = ReturnType<typeof generateEntries>[number];

export function generateEntries(count: number) {
  const random = new Random(6);
  const groups = Math.ceil(count / ENTRIES_PER_GROUP);
  return times(count, (index) => {
    const [ns, name] = [
      `app.module${index % groups}`,
      `${random.pick(VERBS)}_${random.pick(NOUNS)}_${index}`,
    ];
    return {
      ns,
      name,
      id: `${ns}:${name}`,
      kind: `service.kind${random.below(groups)}`,
      meta: { owner: `team-${random.below(groups)}`, comment: sentence(random, 6) },
      data: { method: random.pick(VERBS), path: `/${name}`, timeoutMs: random.below(5000) },
    };
  });
}

/** An entry registry in a new namespace, with these entries as its first version. */
export async function seedEntries({ url, namespace }: Settings, name: string, entries: GeneratedEntry[]) {
  const store = await RedisEntryStore.connect({ url, namespace: `${namespace}-${name}`, timeoutMs: 60_000 });
  const registry = createEntryRegistry({ store });
  const changes = (await registry.snapshot()).changes();
  for (const entry of entries) changes.create(entry);
  await changes.apply();
  return registry;
}

let updates = 0;

export async function updateEntry(registry: EntryRegistry, entry: GeneratedEntry) {
  return (await registry.snapshot())
    .changes()
    .update({ ...entry, data: { update: updates++ } })
    .apply();
}
