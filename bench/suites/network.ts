import type { RegisteredApp } from "hotshelf";
import { forEachConcurrently } from "../harness/concurrent.ts";
import { type Context, faster, share } from "../harness/context.ts";
import { startRelay } from "../harness/relay.ts";
import { workingIds } from "../harness/workloads.ts";
import { PlainRedis } from "../rivals/plain-redis.ts";
import { putVersions, setBodies } from "./write.ts";

const ADDED_MS = 1;

export async function run(context: Context): Promise<void> {
  await context.extra(`with ${ADDED_MS} ms of added delay`, (name) =>
    context.onOwnRedis(name, () => compareThroughProxy(context, name)),
  );
}

async function compareThroughProxy(context: Context, delayed: string): Promise<void> {
  const helper = await startRelay(context);
  const far = context.through((await helper.call("address")).url);
  const [near, distant, uncached] = [
    await context.replica(),
    await far.replica(),
    await far.replica({ cache: false }),
  ];
  const [nearRedis, farRedis, plain] = [
    await context.redis(),
    await far.redis(),
    await PlainRedis.connect(far),
  ];
  const [put, set] = [await putVersions(far), await setBodies(far)];
  const inputs = workingIds(context).slice(0, context.settings.scale.queries);
  await forEachConcurrently(inputs, (id) => Promise.all([near.registry.get(id), distant.registry.get(id)]));
  await helper.call("delay", ADDED_MS);

  await context.compare(`PING ${delayed}`, {
    inputs,
    contenders: [
      { name: "with the delay", call: () => farRedis.ping() },
      { name: "without", call: () => nearRedis.ping() },
    ],
    figures: ([slow, fast]) => [
      {
        label: "really added to a round trip",
        value: ((slow?.p50Us ?? 0) - (fast?.p50Us ?? 0)) / 1000,
        unit: "ms",
      },
    ],
    notes: ["The proxy's timers round up, so it adds more than it is asked to."],
  });
  await context.compare<string, RegisteredApp | undefined>(`get, warm, ${delayed}`, {
    inputs,
    answer: (app) => app?.id,
    contenders: [
      { name: "hotshelf", call: (id) => distant.registry.get(id), counters: distant.counters },
      {
        name: "hotshelf without it",
        call: (id) => near.registry.get(id),
        counters: near.counters,
        versus: share(),
      },
      { name: "plain Redis", call: (id) => plain.get(id), versus: faster() },
    ],
  });
  await context.compare<string, unknown>(`get with fresh, ${delayed}`, {
    inputs,
    contenders: [
      { name: "hotshelf", call: (id) => distant.registry.get(id, { fresh: true }) },
      { name: "serial PING", call: () => farRedis.ping(), inputs, versus: share() },
    ],
  });
  await context.compare<string, RegisteredApp | undefined>(`cache: false, get, ${delayed}`, {
    inputs,
    answer: (app) => app?.latest,
    contenders: [
      { name: "hotshelf", call: (id) => uncached.registry.get(id) },
      { name: "plain Redis", call: (id) => plain.get(id), versus: share() },
    ],
  });
  await context.compare(`putVersion ${delayed}`, {
    inputs: put.inputs,
    contenders: [put, { ...set, versus: share() }],
  });
  await helper.stop();
}
