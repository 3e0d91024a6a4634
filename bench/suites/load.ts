import assert from "node:assert/strict";
import { codeOf } from "../data/catalog.ts";
import { type Context, share } from "../harness/context.ts";
import { randomIds, readAll, workingIds, workingSetNotes } from "../harness/workloads.ts";
import { Floor } from "../rivals/floor.ts";

export async function run(context: Context): Promise<void> {
  const { registry, counters } = await context.replica();
  const floor = new Floor(await readAll(workingIds(context), (id) => registry.load(id)));
  for (const card of context.catalog.workingSet.slice(0, 100)) {
    const { sha256, bundle } = codeOf(card);
    assert.deepEqual(floor.get(card.id)?.code, { kind: "exec", sha256, code: bundle });
  }

  await context.case("load, warm", (name) =>
    context.compare(name, {
      inputs: randomIds(context),
      contenders: [
        { name: "hotshelf", call: (id) => registry.load(id), counters },
        { name: "floor", call: (id) => floor.get(id), versus: share(0.4) },
      ],
      notes: workingSetNotes(context),
    }),
  );
}
