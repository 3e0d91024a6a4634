import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { messageOf, RegistryError } from "../core/errors.ts";
import { SourceProblem } from "./files.ts";
import { MAX_DESCRIBE_MS, TOO_SLOW } from "./limits.ts";
import type { AppFolder } from "./types.ts";
import type { BuiltApp, WorkerReply, WorkerRequest } from "./worker/protocol.ts";

// A worker needs compiled code, and this path names it from src/loader and from dist/loader alike.
const WORKER_FILE = new URL("../../dist/loader/worker/main.js", import.meta.url);
/** One more than the cores, since each waits for esbuild half of the time. One looping app never holds up all. */
const MAX_WORKERS = Math.min(availableParallelism() + 1, 4);
const IDLE_MS = 30_000;
/** A worker enforces the time limit itself. It is killed only if stuck where it cannot look at the clock. */
const KILL_AFTER_MS = MAX_DESCRIBE_MS + 1000;
/**
 * Each worker's esbuild process inherits these. With Go's defaults it spends a fifth of its time
 * collecting a tiny heap, and an app that crashes it fills the host's log with stack traces.
 */
const ESBUILD_ENV = { GOGC: "1600", GOMEMLIMIT: "256MiB", GOTRACEBACK: "none" };

interface Job {
  folder: AppFolder;
  resolve(app: BuiltApp): void;
  reject(error: Error): void;
}

const waiting: Job[] = [];
const workers = new Set<PooledWorker>();

/** Rejects with a `SourceProblem` when the app is at fault. */
export function buildOnWorker(folder: AppFolder): Promise<BuiltApp> {
  return new Promise((resolve, reject) => {
    waiting.push({ folder, resolve, reject });
    dispatch();
  });
}

function dispatch(): void {
  for (let job = waiting[0]; job; job = waiting[0]) {
    let worker = [...workers].find(({ idle }) => idle);
    if (!worker && workers.size === MAX_WORKERS) return;
    waiting.shift();
    worker ??= new PooledWorker();
    workers.add(worker);
    worker.run(job);
  }
}

/** A thread that builds one app at a time, so that a failure has one culprit and one victim. */
class PooledWorker {
  readonly #thread = new Worker(WORKER_FILE, {
    // The host's flags and preloads are for its own entry point: `--input-type` would stop a worker.
    execArgv: [],
    env: { ...process.env, NODE_OPTIONS: "", ...ESBUILD_ENV },
    // The sandbox's own stack limit must be reached before the thread's.
    resourceLimits: { stackSizeMb: 32, maxOldGenerationSizeMb: 512 },
  });
  #job: Job | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor() {
    this.#thread.on("message", (reply: WorkerReply) => this.#receive(reply));
    this.#thread.on("error", (error) => this.#kill(crashError(error)));
    this.#thread.on("exit", (code) => this.#kill(crashError(`exit code ${code}`)));
  }

  get idle(): boolean {
    return this.#job === undefined;
  }

  run(job: Job): void {
    this.#job = job;
    clearTimeout(this.#timer);
    this.#thread.ref();
    this.#send(job.folder);
  }

  #send(request: WorkerRequest): void {
    this.#thread.postMessage(request);
  }

  #receive(reply: WorkerReply): void {
    const job = this.#job;
    if (!job) return;
    if (reply.type === "started") {
      // A reply that arrived while the host's own thread was busy is read before the immediate runs.
      const killIfStuck = () => this.#job === job && this.#kill(new SourceProblem(TOO_SLOW, true));
      this.#timer = setTimeout(() => setImmediate(killIfStuck), KILL_AFTER_MS);
      return;
    }
    if (reply.type === "built") job.resolve(reply.app);
    else job.reject(new SourceProblem(reply.problem, reply.overLimit));
    this.#job = undefined;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#retire(), IDLE_MS).unref();
    this.#thread.unref();
    dispatch();
  }

  #retire(): void {
    workers.delete(this);
    this.#send("retire");
  }

  #kill(reason: Error): void {
    clearTimeout(this.#timer);
    this.#job?.reject(reason);
    this.#job = undefined;
    if (workers.delete(this)) void this.#thread.terminate();
    dispatch();
  }
}

function crashError(cause: unknown): Error {
  if ((cause as NodeJS.ErrnoException).code === "ERR_WORKER_OUT_OF_MEMORY") {
    return new SourceProblem("describing it takes too much memory", true);
  }
  return new RegistryError("source_error", `The app loader's worker stopped: ${messageOf(cause)}`, { cause });
}
