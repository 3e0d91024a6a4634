import assert from "node:assert/strict";
import { codeOf } from "../data/catalog.ts";
import type { Context } from "../harness/context.ts";
import { raceOneApp } from "../harness/one-app.ts";
import { readAll, workingIds } from "../harness/workloads.ts";

export async function run(context: Context): Promise<void> {
  const replica = await context.replica();
  const { load, peekLoaded } = replica.registry;
  const values = await readAll(workingIds(context), (id) => load(id));
  // Each app's first warm load makes its memo.
  await readAll(workingIds(context), (id) => load(id));
  for (const card of context.catalog.workingSet.slice(0, 100)) {
    const { sha256, bundle } = codeOf(card);
    assert.deepEqual((await load(card.id)).code, { kind: "exec", sha256, code: bundle });
  }
  await raceOneApp(context, replica, {
    names: ["load", "peekLoaded"],
    read: load,
    peek: peekLoaded,
    values,
    floorShare: 0.4,
  });
}
