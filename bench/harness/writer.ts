import { setTimeout as sleep } from "node:timers/promises";
import { versionOf } from "../data/catalog.ts";
import type { Context } from "./context.ts";
import { startHelper } from "./processes.ts";
import { versionNumbers } from "./workloads.ts";

export const WRITES_PER_SECOND = 100;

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
  const nextVersion = versionNumbers();
  let writing: Promise<{ ids: string[]; ms: number }> | undefined;
  let stopped = false;

  /** New versions, whose bodies readers must fetch, alternate with overlay changes. */
  async function writeSteadily() {
    const ids: string[] = [];
    const startMs = performance.now();
    while (!stopped) {
      const card = random.pick(catalog.workingSet);
      if (ids.push(card.id) % 2) await store.putVersion({ version: versionOf(card, nextVersion()) });
      else await registry.setSuccessor(card.id, `com.example.v${nextVersion().replaceAll(".", "-")}`);
      const waitMs = startMs + (ids.length * 1000) / WRITES_PER_SECOND - performance.now();
      if (waitMs > 0) await sleep(waitMs);
    }
    return { ids, ms: performance.now() - startMs };
  }

  return {
    start() {
      stopped = false;
      writing = writeSteadily();
    },
    stop() {
      stopped = true;
      return writing as NonNullable<typeof writing>;
    },
    /** Sets each successor in turn, with pauses in which a replica falls idle. */
    async setSuccessors(id: string, successors: string[]) {
      const writes: { sentAtMs: number; resolvedAtMs: number }[] = [];
      for (const successor of successors) {
        await sleep(1000 / WRITES_PER_SECOND);
        const sentAtMs = sharedClockMs();
        await registry.setSuccessor(id, successor);
        writes.push({ sentAtMs, resolvedAtMs: sharedClockMs() });
      }
      return writes;
    },
  };
}
