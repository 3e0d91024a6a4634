import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import type { Context } from "./context.ts";
import { elapsedMs } from "./race.ts";
import type { Figure, Target } from "./results.ts";

const LOGGED_FROM_US = 100;
const TICK_MS = 1;

type SlowlogEntry = [id: number, time: number, durationUs: number];

/**
 * Does `work` once, and reports the longest that it held up the event loop and, if it is ours, Redis.
 * `apps` is the size at which the 10 ms bound applies, if it does.
 */
export async function reportStalls(
  context: Context,
  name: string,
  apps: Target["apps"],
  work: () => Promise<unknown>,
): Promise<void> {
  const redis = context.settings.ownsRedis ? await context.redis() : undefined;
  await redis?.config("SET", "slowlog-max-len", 100_000);
  await redis?.config("SET", "slowlog-log-slower-than", LOGGED_FROM_US);
  await redis?.slowlog("RESET");
  globalThis.gc?.();

  // A stall shows as a late tick, so there must be a tick on each side of the work.
  const delays = monitorEventLoopDelay({ resolution: TICK_MS });
  delays.enable();
  await sleep(TICK_MS * 3);
  const totalMs = await elapsedMs(work);
  await sleep(TICK_MS * 3);
  delays.disable();

  const target = apps === undefined ? undefined : { atMost: 10, apps };
  const figures: Figure[] = [
    { label: "in all", value: totalMs, unit: "ms" },
    { label: "longest event-loop stall", value: delays.max / 1e6, unit: "ms", target },
  ];
  const notes = ["Stalls are wall-clock times: they include garbage collection, and waiting for a core."];
  if (redis) {
    const entries = (await redis.slowlog("GET", 100_000)) as SlowlogEntry[];
    const longestUs = entries.reduce((most, [, , us]) => Math.max(most, us), 0);
    figures.push({ label: "longest Redis script or command", value: longestUs / 1000, unit: "ms", target });
    notes.push(`Commands under ${LOGGED_FROM_US} µs count as 0.`);
    // Logging would slow the suites that follow.
    await redis.config("SET", "slowlog-log-slower-than", -1);
    await redis.slowlog("RESET");
    redis.disconnect();
  } else {
    notes.push("The longest script is left out: SLOWLOG is used only on a Redis that the run started.");
  }
  context.report({ name, figures, notes });
}
