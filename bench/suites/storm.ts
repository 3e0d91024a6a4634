import { createHash, randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Registry } from "hotshelf";
import { type Card, codeOf, versionOf } from "../data/catalog.ts";
import { forEachConcurrently } from "../harness/concurrent.ts";
import type { Context } from "../harness/context.ts";
import { startRelay } from "../harness/relay.ts";
import { quantile } from "../harness/results.ts";
import { versionNumbers } from "../harness/workloads.ts";

const ROUND_TRIP_MS = 50;
const WATCHERS_PER_SECOND = 20;
const READS_PER_MS = 200;
/** Of random bytes, so in base64 it is just under the limit of a bundle. */
const LARGE_BYTES = 5.5e6;

export async function run(context: Context): Promise<void> {
  await context.case("warm reads in a storm", (name) =>
    context.onOwnRedis(name, () => measure(context, name)),
  );
}

async function measure(context: Context, name: string): Promise<void> {
  const { workingSet } = context.catalog;
  const [written, large, ...rest] = workingSet as [Card, Card, ...Card[]];
  const warmIds = rest.slice(0, rest.length / 10).map(({ id }) => id);
  const nextVersion = versionNumbers();
  const relay = await startRelay(context);
  // Nothing stays loaded, so the large bundle is fetched again and again.
  const { store, registry } = await context
    .through((await relay.call("address")).url)
    .replica({ timeoutMs: 5000 }, 1);
  const bundle = `export default "${randomBytes(context.settings.judged ? LARGE_BYTES : 1000).toString("base64")}"`;
  const sha256 = createHash("sha256").update(bundle).digest("hex");
  await store.putVersion({
    version: versionOf(large, nextVersion()),
    code: { ...codeOf(large), bundle, sha256 },
  });
  await forEachConcurrently(warmIds, (id) => registry.get(id));
  await relay.call("delay", ROUND_TRIP_MS);

  const durationMs = context.settings.effort.rounds * context.settings.effort.turnMs * 10;
  await readFor(registry, warmIds, durationMs / 5);
  const quiet = await readFor(registry, warmIds, durationMs);
  const calm = new AbortController();
  const again = async (work: () => Promise<unknown>) => {
    while (!calm.signal.aborted) await work();
  };
  const storm = Promise.all([
    again(() => store.putVersion({ version: versionOf(written, nextVersion()) })),
    again(() => sleep(1000 / WATCHERS_PER_SECOND, registry.watch()).then((watcher) => watcher.return?.())),
    again(() => registry.load(large.id)),
    ...rest.slice(warmIds.length).map(({ id }) => registry.get(id)),
  ]);
  const stormy = await readFor(registry, warmIds, durationMs);
  calm.abort();
  await storm;
  await store.remove(large.id, { version: (await registry.get(large.id))?.latest.version });
  await relay.stop();
  context.report({
    name,
    figures: [
      { label: "reads failed", value: stormy.failed, unit: "", target: { atMost: 0 } },
      { label: "answered from memory", value: stormy.fromMemory, unit: "%", target: { atLeast: 0.999 } },
      { label: "the quiet p99", value: stormy.p99Ms / quiet.p99Ms, unit: "×", target: { atMost: 2 } },
    ],
    notes: [
      `Redis is ${ROUND_TRIP_MS} ms away. The reading process writes back to back, opens ${WATCHERS_PER_SECOND} watchers a second, reads nine tenths of the catalog cold at once, and loads a 7 MB bundle again and again.`,
    ],
  });
}

/** A burst of reads on each turn of a timer, as a server's come. */
async function readFor(registry: Registry, ids: string[], ms: number) {
  const latenciesMs: number[] = [];
  let [failed, waited] = [0, 0];
  for (const untilMs = performance.now() + ms; performance.now() < untilMs; await sleep(1)) {
    for (let count = 0; count < READS_PER_MS; count++) {
      const id = ids[latenciesMs.length % ids.length] as string;
      const startMs = performance.now();
      try {
        if (!registry.peek(id)) {
          waited++;
          await registry.get(id);
        }
      } catch {
        failed++;
      }
      latenciesMs.push(performance.now() - startMs);
    }
  }
  return { failed, fromMemory: 1 - waited / latenciesMs.length, p99Ms: quantile(latenciesMs, 0.99) };
}
