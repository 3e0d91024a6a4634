import assert from "node:assert/strict";
// The baseline decodes and indexes with the package's own code, so that only the way of reading differs.
import { LocalCatalog } from "../../dist/apps/catalog/local.js";
import { decodeRow } from "../../dist/redis/format/apps.js";
import { namePosition } from "../data/catalog.ts";
import { type Context, slower } from "../harness/context.ts";
import { startHelper } from "../harness/processes.ts";
import { elapsedMs } from "../harness/race.ts";
import { MANY_APPS } from "../harness/results.ts";
import { idAt } from "../rivals/plain-redis.ts";

export async function run(context: Context): Promise<void> {
  const inNewProcess = (method: "connect" | "readPlainly") => async () => {
    const helper = await startHelper(context, import.meta.url, starter);
    return helper.call(method).finally(helper.stop);
  };
  await context.case("start-up", async (name) => {
    await context.compareOneOffs(
      name,
      [
        { name: "hotshelf", once: inNewProcess("connect") },
        {
          name: "pipelined reads and indexing",
          once: inNewProcess("readPlainly"),
          versus: slower(2, MANY_APPS),
        },
      ],
      Math.min(context.settings.effort.rounds, 3),
    );
    await context.profile(name, () => context.replica());
  });
}

export async function starter(context: Context) {
  // The baseline is given the ids, in the order that is cheapest to index.
  const ids = context.catalog.cards.map(namePosition).sort().map(idAt);
  globalThis.gc?.();
  return {
    connect: () =>
      elapsedMs(async () => assert.equal((await context.replica()).store.stats().apps, ids.length)),
    readPlainly: () =>
      elapsedMs(async () => {
        const redis = await context.redis();
        const replies = [];
        for (let start = 0; start < ids.length; start += 1000) {
          replies.push(
            redis.hmgetBuffer(`hotshelf:{${context.namespace}}:apps:rows`, ...ids.slice(start, start + 1000)),
          );
        }
        const catalog = new LocalCatalog(1);
        for (const reply of replies) {
          for (const record of await reply) {
            const row = decodeRow(record);
            catalog.set(row.id, row);
          }
        }
        assert.equal(catalog.stats().apps, ids.length);
      }),
  };
}
