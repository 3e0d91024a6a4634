// The limits of one build. They are kept from the thread that runs neither the bundler nor the app's code.
import { setInterval } from "node:timers/promises";
import { SourceProblem } from "../files.ts";
import { MAX_BUNDLER_BYTES, MAX_DESCRIBE_MS, MIB } from "../limits.ts";
import { bundlerBytes, bundlerPid } from "./bundler-process.ts";
import { sandboxThreadId } from "./sandbox-thread.ts";
import { HAS_PROC, ownThreadId, processorMs } from "./usage.ts";

const MEMORY_CHECK_MS = 10;
const TIME_CHECK_MS = 100;
/** More than this between two checks is a jump of the clock, as when a machine is frozen. */
const MAX_STEP_MS = 500;
/** A stopped or starved bundler uses no time, and would hold its worker for ever. */
const MAX_WAIT_MS = 60_000;
const TOO_SLOW = `it was still loading after ${MAX_DESCRIBE_MS / 1000} s. Move slow work into a hook`;

/** Rejects when the bundler is too large, or when `signal` aborts. Go's own memory limit is only a goal. */
export async function watchMemory(signal: AbortSignal): Promise<void> {
  for await (const _ of setInterval(MEMORY_CHECK_MS, undefined, { signal })) {
    if ((await bundlerBytes()) > MAX_BUNDLER_BYTES) {
      throw new SourceProblem(
        `bundling it takes over ${MAX_BUNDLER_BYTES / MIB} MiB of memory. Its code is too large or too deeply nested`,
        true,
      );
    }
  }
}

/** Rejects when the app has had its time, or when `signal` aborts. Time that the host lost does not count. */
export async function watchTime(signal: AbortSignal): Promise<void> {
  let spentMs = 0;
  let checks = 0;
  let before = new Map<string, number>();
  for await (const _ of setInterval(TIME_CHECK_MS, undefined, { signal })) {
    const now = readClocks();
    for (const [task, ms] of now) {
      spentMs += Math.min(Math.max(ms - (before.get(task) ?? ms), 0), MAX_STEP_MS);
    }
    before = now;
    if (spentMs > MAX_DESCRIBE_MS) throw new SourceProblem(TOO_SLOW, true);
    checks++;
    if (checks * TIME_CHECK_MS > MAX_WAIT_MS) {
      throw new Error(`the build got too little processor time in ${MAX_WAIT_MS / 1000} s`);
    }
  }
}

/** The processor time of each task that works for the app, or else the time that passes. */
function readClocks(): Map<string, number> {
  if (!HAS_PROC) return new Map([["", performance.now()]]);
  const threads = [ownThreadId(), sandboxThreadId()].map((id) => id && `self/task/${id}`);
  const tasks = [...threads, bundlerPid()].filter(Boolean).map(String);
  return new Map(tasks.map((task) => [task, processorMs(task)]));
}
