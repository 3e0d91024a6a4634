import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { times } from "../data/random.ts";
import type { Context } from "../harness/context.ts";
import { info } from "../harness/redis.ts";
import type { Figure } from "../harness/results.ts";
import { startWriter, WRITES_PER_SECOND } from "../harness/writer.ts";

type Load = Awaited<ReturnType<typeof countersOf>>;

export async function run(context: Context): Promise<void> {
  await context.case("sync load", (name) => context.onOwnRedis(name, () => measure(context, name)));
}

async function measure(context: Context, name: string): Promise<void> {
  const redis = await context.redis();
  const writer = await startWriter(context);
  const { rounds, turnMs } = context.settings.effort;
  const { replicas } = context.settings.scale;
  const idleAndBusy = async () => {
    const idle = await loadDuring(redis, rounds * turnMs * 10);
    await writer.call("start");
    // The first changes after a quiet spell are taken one by one, which lasts seconds with so many in one process.
    await sleep(rounds * turnMs * 20);
    const busy = await loadDuring(redis, rounds * turnMs * 10);
    await writer.call("stop");
    return { idle, busy };
  };
  const without = await idleAndBusy();
  const channel = `${context.namespace} writes`;
  const subscribers = await Promise.all(times(replicas, () => context.redis()));
  await Promise.all(subscribers.map((subscriber) => subscriber.subscribe(channel)));
  await writer.call("start", channel);
  const published = await loadDuring(redis, rounds * turnMs * 10);
  await writer.call("stop");
  for (const subscriber of subscribers) subscriber.disconnect();
  for (let count = 0; count < replicas; count++) await context.replica();
  const withReplicas = await idleAndBusy();
  const cpuOf = ({ cpuSeconds }: Load) => cpuSeconds - without.busy.cpuSeconds;
  await writer.stop();

  const notes = [
    `The load with ${replicas} replicas, less that with none, divided by ${replicas}. They read no bodies.`,
  ];
  context.report({
    name: `${name} of an idle replica`,
    figures: perReplica(withReplicas.idle, without.idle, replicas),
    notes,
  });
  context.report({
    name: `${name} of a replica that follows ${WRITES_PER_SECOND} writes a second`,
    figures: [
      ...perReplica(withReplicas.busy, without.busy, replicas),
      {
        label: "the CPU of a PUBLISH of each write",
        value: cpuOf(withReplicas.busy) / cpuOf(published),
        unit: "×",
        target: { atMost: 1.5, apps: "any" },
      },
    ],
  });
}

function perReplica(load: Load, baseline: Load, replicas: number): Figure[] {
  const each = (key: keyof Load) => (load[key] - baseline[key]) / replicas;
  return [
    { label: "requests", value: each("requests"), unit: "/s" },
    { label: "sent by Redis", value: each("sentBytes") / 1000, unit: "KB/s" },
    { label: "of a Redis core", value: each("cpuSeconds"), unit: "%" },
    { label: "of a core for 1,000 replicas, extrapolated", value: each("cpuSeconds") * 1000, unit: "%" },
  ];
}

/** Each counter's growth a second. */
async function loadDuring(redis: Redis, ms: number): Promise<Load> {
  const [start, startMs] = [await countersOf(redis), performance.now()];
  await sleep(ms);
  const [end, seconds] = [await countersOf(redis), (performance.now() - startMs) / 1000];
  const rate = (key: keyof Load) => (end[key] - start[key]) / seconds;
  return { requests: rate("requests"), sentBytes: rate("sentBytes"), cpuSeconds: rate("cpuSeconds") };
}

async function countersOf(redis: Redis) {
  const all = await info(redis, "all");
  const calls = (command: string) => Number(/calls=(\d+)/.exec(all[`cmdstat_${command}`] ?? "")?.[1] ?? 0);
  return {
    // Not the total of commands, which counts those inside scripts.
    requests: calls("evalsha") + calls("eval") + calls("xread"),
    sentBytes: Number(all.total_net_output_bytes),
    cpuSeconds: Number(all.used_cpu_sys) + Number(all.used_cpu_user),
  };
}
