import { type Context, share } from "../harness/context.ts";
import { randomIds, readAll, workingIds, workingSetNotes } from "../harness/workloads.ts";
import { Floor } from "../rivals/floor.ts";

export async function run(context: Context): Promise<void> {
  const { registry, counters } = await context.replica();
  const floor = new Floor(await readAll(workingIds(context), (id) => registry.load(id)));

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
