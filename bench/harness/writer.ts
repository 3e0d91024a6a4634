import { setTimeout as sleep } from "node:timers/promises";
import { versionOf } from "../data/catalog.ts";
import type { Context } from "./context.ts";
import { startHelper } from "./processes.ts";
import { versionNumbers } from "./workloads.ts";

export const WRITES_PER_SECOND = 100;

/** A replica takes writes that come faster than this in batches. */
const QUIET_MS = 120;

/** The machine's monotonic clock, which all processes share. */
export function sharedClockMs(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

export function startWriter(context: Context) {
  return startHelper(context, import.meta.url, writer);
}

/** Another process that writes to the apps being read. */
export async function writer(context: Context) {
  const { store, registry } = await context.replica({ cache: false });
  const { catalog, random } = context;
  const redis = await context.redis();
  const nextVersion = versionNumbers();
  let writing: Promise<{ ids: string[]; ms: number }> | undefined;
  let stopped = false;

  /** New versions, whose bodies readers must fetch, alternate with overlay changes. */
  async function writeSteadily(channel?: string) {
    const ids: string[] = [];
    const startMs = performance.now();
    while (!stopped) {
      const card = random.pick(catalog.workingSet);
      if (ids.push(card.id) % 2) await store.putVersion({ version: versionOf(card, nextVersion()) });
      else await registry.setSuccessor(card.id, `com.example.v${nextVersion().replaceAll(".", "-")}`);
      if (channel) await redis.publish(channel, card.id);
      const waitMs = startMs + (ids.length * 1000) / WRITES_PER_SECOND - performance.now();
      if (waitMs > 0) await sleep(waitMs);
    }
    return { ids, ms: performance.now() - startMs };
  }

  return {
    /** With `channel`, it also publishes each write there. */
    start(channel?: string) {
      stopped = false;
      writing = writeSteadily(channel);
    },
    stop() {
      stopped = true;
      return writing as NonNullable<typeof writing>;
    },
    /** Sets each successor in turn, with pauses in which a replica falls idle. */
    async setSuccessors(id: string, successors: string[]) {
      const writes: { sentAtMs: number; resolvedAtMs: number }[] = [];
      for (const successor of successors) {
        await sleep(QUIET_MS);
        const sentAtMs = sharedClockMs();
        await registry.setSuccessor(id, successor);
        writes.push({ sentAtMs, resolvedAtMs: sharedClockMs() });
      }
      return writes;
    },
  };
}
