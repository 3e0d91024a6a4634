import assert from "node:assert/strict";
import { forEachConcurrently } from "../harness/concurrent.ts";
import { type Context, faster, share } from "../harness/context.ts";
import { workingIds } from "../harness/workloads.ts";

export async function run(context: Context): Promise<void> {
  const { registry, counters } = await context.replica();
  const redis = await context.redis();
  const inputs = workingIds(context).slice(0, context.settings.scale.queries);
  await forEachConcurrently(inputs, async (id) =>
    assert.equal((await registry.get(id, { fresh: true }))?.id, id),
  );

  for (const [title, callers, versus] of [
    ["get with fresh", 1, share(0.65)],
    ["get with fresh, 64 callers", 64, faster(20)],
  ] as const) {
    await context.case(title, (name) =>
      context.compare<string, unknown>(name, {
        inputs,
        longerTurns: 2,
        contenders: [
          {
            name: "hotshelf",
            call: (id) => registry.get(id, { fresh: true }),
            callers,
            counters,
            expect: "misses",
          },
          { name: "serial PING", call: () => redis.ping(), inputs, versus },
        ],
      }),
    );
  }
}
