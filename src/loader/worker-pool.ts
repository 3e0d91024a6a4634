import { availableParallelism } from "node:os";
import { unlessAborted } from "./abort.ts";
import { SourceProblem } from "./files.ts";
import { Thread } from "./thread.ts";
import { type Requester, Turns } from "./turns.ts";
import type { AppFolder } from "./types.ts";
import type { BuiltApp, WorkerRequest } from "./worker/protocol.ts";

/** What one tenant may fill: one more than the cores, since each waits for esbuild half of the time. */
const SHARED_WORKERS = Math.min(availableParallelism() + 1, 4);
/** Those above the shared ones are kept for tenants that have none, who so need not wait out another's loop. */
const MAX_WORKERS = SHARED_WORKERS + 4;
const IDLE_MS = 30_000;
/**
 * Each worker's esbuild process inherits these. With Go's defaults it spends a fifth of its time
 * collecting a tiny heap, and an app that crashes it fills the host's log with stack traces. On one core
 * it cannot grow far between two looks at its memory, and an app's time is the same however many there are.
 */
const ESBUILD_ENV = { GOGC: "1600", GOMEMLIMIT: "256MiB", GOTRACEBACK: "none", GOMAXPROCS: "1" };

type Builder = Thread<WorkerRequest, BuiltApp>;

const turns = new Turns((own, all) => all < (own === 0 ? MAX_WORKERS : SHARED_WORKERS));
/** The last to finish is the first to be used again, so that those not needed can retire. */
const idle: { builder: Builder; retirement: NodeJS.Timeout }[] = [];

/** Rejects with a `SourceProblem` when the app is at fault. */
export function buildOnWorker(folder: AppFolder, requester: Requester): Promise<BuiltApp> {
  const { signal } = requester;
  return turns.run(requester, () =>
    build(folder, signal).catch((error) => {
      if (error instanceof SourceProblem) throw error;
      // A bundler or a thread that died has been replaced by now.
      return build(folder, signal);
    }),
  );
}

/** Ends only when the worker is free again, even after an abort. */
async function build(folder: AppFolder, signal: AbortSignal | undefined): Promise<BuiltApp> {
  signal?.throwIfAborted();
  const builder = takeBuilder();
  builder.worker.ref();
  const building = builder.ask(folder);
  try {
    return await unlessAborted(signal, () => building);
  } finally {
    if (signal?.aborted) builder.worker.postMessage("abort" satisfies WorkerRequest);
    await building.catch(() => {});
    putAside(builder);
  }
}

function takeBuilder(): Builder {
  for (let last = idle.pop(); last; last = idle.pop()) {
    clearTimeout(last.retirement);
    if (!last.builder.hasEnded) return last.builder;
  }
  return new Thread("main", { env: ESBUILD_ENV });
}

function putAside(builder: Builder): void {
  // The timers ring in the order of the list.
  const retire = () => idle.shift()?.builder.worker.postMessage("retire" satisfies WorkerRequest);
  builder.worker.unref();
  idle.push({ builder, retirement: setTimeout(retire, IDLE_MS).unref() });
}
