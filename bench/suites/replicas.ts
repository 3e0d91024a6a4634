import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import { times } from "../data/random.ts";
import { forEachConcurrently } from "../harness/concurrent.ts";
import { type Context, type Replica, share } from "../harness/context.ts";
import { compileLoop } from "../harness/loop.ts";
import { startHelper } from "../harness/processes.ts";
import { elapsedMs } from "../harness/race.ts";
import { type Figure, median, quantile } from "../harness/results.ts";
import { randomIds, warmPages, workingIds, workingSetNotes } from "../harness/workloads.ts";
import { sharedClockMs, startWriter, WRITES_PER_SECOND } from "../harness/writer.ts";

type Writer = Awaited<ReturnType<typeof startWriter>>;

/** Another process's work, which runs during the subject's turns. `stop` gives the operations that it made. */
interface Background {
  label: string;
  start(): Promise<unknown>;
  stop(): Promise<{ count: number; ms: number }>;
}

export async function run(context: Context): Promise<void> {
  const [writer, replica] = await Promise.all([startWriter(context), warmReplica(context)]);
  const { registry, counters } = replica;
  const writes: Background = {
    label: "writes made",
    start: () => writer.call("start"),
    async stop() {
      const { ids, ms } = await writer.call("stop");
      // The quiet turn must not pay for this one's writes.
      await registry.list({ ids: [] }, { fresh: true });
      await forEachConcurrently(ids, (id) => registry.get(id));
      return { count: ids.length, ms };
    },
  };

  function compareWithQuiet<Input>(
    name: string,
    reads: { inputs: Input[]; call(input: Input): unknown },
    others: Background[],
    atLeast?: number,
  ) {
    const totals = others.map((other) => ({ other, count: 0, ms: 0 }));
    const before = () => Promise.all(others.map((other) => other.start()));
    const after = async () => {
      for (const total of totals) {
        const { count, ms } = await total.other.stop();
        total.count += count;
        total.ms += ms;
      }
    };
    return context.compare(name, {
      inputs: reads.inputs,
      longerTurns: 4,
      contenders: [
        { name: "with writes", call: reads.call, counters, expect: "either", before, after },
        { name: "the quiet rate", call: reads.call, counters, versus: share(atLeast) },
      ],
      figures: () =>
        totals.map(({ other, count, ms }) => ({
          label: other.label,
          value: (count * 1000) / ms,
          unit: "/s",
        })),
      notes: [
        "Half the writes are new versions of the apps being read, and half change overlays.",
        ...workingSetNotes(context),
      ],
    });
  }

  const gets = { inputs: randomIds(context), call: (id: string) => registry.get(id) };
  const during = `during ${WRITES_PER_SECOND} writes a second`;
  await context.case(`get ${during}`, (name) => compareWithQuiet(name, gets, [writes], 0.7));

  await context.case(`page of 50 ${during}`, async (name) => {
    const inputs = (await warmPages(context, registry)).map(({ cursor }) => cursor);
    await compareWithQuiet(name, { inputs, call: (cursor) => registry.list({ cursor }) }, [writes], 0.7);
  });

  await context.extra(`get in two reader processes ${during}`, async (name) => {
    const other = await startHelper(context, import.meta.url, reader);
    const reads = {
      label: "gets in the other reader",
      start: () => other.call("start"),
      stop: () => other.call("stop"),
    };
    await compareWithQuiet(name, gets, [writes, reads]);
    await other.stop();
  });

  await context.case("a lone write becoming visible on an idle replica", async (name) =>
    context.report({ name, figures: await timeVisibility(context, replica, writer) }),
  );
  await writer.stop();
}

async function timeVisibility(context: Context, { registry }: Replica, writer: Writer): Promise<Figure[]> {
  const redis = await context.redis();
  const [id = ""] = workingIds(context);
  const { rounds, turnMs } = context.settings.effort;
  const [pings, fromSending, fromResolving] = [[], [], []] as [number[], number[], number[]];
  const changes = registry.watch();
  await registry.get(id, { fresh: true });

  for (let round = 0; round < rounds; round++) {
    for (let ping = 0; ping < 500; ping++) pings.push(await elapsedMs(() => redis.ping()));
    const successors = times(Math.ceil(turnMs / 6), (index) => `com.example.round${round}-write${index}`);
    const writing = writer.call("setSuccessors", id, successors);
    const seenAtMs: number[] = [];
    // The event only says when to look. What counts is that an ordinary read has the write.
    while (seenAtMs.length < successors.length) {
      assert(!(await changes.next()).done);
      const successor = (await registry.get(id))?.overlay.successor ?? "";
      const nowMs = sharedClockMs();
      while (seenAtMs.length <= successors.indexOf(successor)) seenAtMs.push(nowMs);
    }
    for (const [index, { sentAtMs, resolvedAtMs }] of (await writing).entries()) {
      fromSending.push((seenAtMs[index] as number) - sentAtMs);
      fromResolving.push(Math.max(0, (seenAtMs[index] as number) - resolvedAtMs));
    }
  }
  const pingMs = median(pings);
  return [
    { label: "PING, p50", value: pingMs, unit: "ms" },
    { label: "after the write resolved, p50", value: median(fromResolving), unit: "ms" },
    { label: "after the write resolved, p99", value: quantile(fromResolving, 0.99), unit: "ms" },
    {
      label: "PING after the write resolved",
      value: median(fromResolving) / pingMs,
      unit: "×",
      target: { atMost: 8 },
    },
    { label: "PING after the write was called", value: median(fromSending) / pingMs, unit: "×" },
  ];
}

async function warmReplica(context: Context): Promise<Replica> {
  const replica = await context.replica();
  await forEachConcurrently(workingIds(context), (id) => replica.registry.get(id));
  return replica;
}

/** A second process that reads as fast as it can. */
export async function reader(context: Context) {
  const { registry } = await warmReplica(context);
  const loop = compileLoop((id) => registry.get(id), randomIds(context));
  let stopped = false;
  let reading: Promise<{ count: number; ms: number }>;

  async function read() {
    const before = loop.calls();
    const ms = await elapsedMs(async () => {
      while (!stopped) await loop.run(5000).then(() => setImmediate());
    });
    return { count: loop.calls() - before, ms };
  }
  return {
    start() {
      stopped = false;
      reading = read();
    },
    stop() {
      stopped = true;
      return reading;
    },
  };
}
