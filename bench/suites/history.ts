import assert from "node:assert/strict";
import { type GeneratedEntry, generateEntries, seedEntries } from "../data/entries.ts";
import { times } from "../data/random.ts";
import { type Context, slower } from "../harness/context.ts";

/** The state is the same size under both histories, so that only their length differs. */
const ENTRIES = 100;

export async function run(context: Context): Promise<void> {
  const { fewEntries, manyEntries } = context.settings.scale;
  await context.case("entries, snapshotAt a random version", async (name) => {
    const [long, short] = [await withHistory(context, manyEntries), await withHistory(context, fewEntries)];
    await context.compare(name, {
      inputs: long.inputs,
      longerTurns: 3,
      contenders: [long, { ...short, versus: slower(3, "any") }],
      notes: [`Each version changes one of ${ENTRIES} entries.`],
    });
  });
}

async function withHistory({ settings, random }: Context, versions: number) {
  const entries = generateEntries(ENTRIES);
  const changedBy = (version: number) => entries[version % ENTRIES] as GeneratedEntry;
  const registry = await seedEntries(settings, `history-${versions}`, entries);
  for (let version = 2; version <= versions; version++) {
    await (await registry.snapshot())
      .changes()
      .update({ ...changedBy(version), data: version })
      .apply();
  }
  return {
    name: `${versions.toLocaleString("en-US")} versions`,
    inputs: random.sample(times(versions - 1, (index) => index + 2)),
    async call(version: number) {
      assert.equal((await registry.snapshotAt(version)).get(changedBy(version).id).data, version);
    },
  };
}
