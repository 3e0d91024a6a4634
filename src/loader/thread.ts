// Requests to a worker thread, one at a time, so that a failure has one culprit and one victim.
import { parentPort, Worker } from "node:worker_threads";
import { messageOf, RegistryError } from "../core/errors.ts";
import { fieldOf } from "../core/json.ts";
import { type BundleLocation, SourceProblem } from "./files.ts";
import { hostTrouble } from "./host-trouble.ts";
import { workerFile } from "./installed.ts";

type ThreadReply<Result> =
  | { result: Result }
  | { problem: string; overLimit: boolean; location: BundleLocation | undefined }
  | { trouble: string };

export class Thread<Request, Result> {
  readonly worker: Worker;
  #hasEnded = false;
  #settle: ((reply: ThreadReply<Result>) => void) | undefined;

  /** `name` is that of a module in the folder `worker`. */
  constructor(name: string, options: { env?: Record<string, string>; workerData?: unknown }) {
    const file = workerFile(name);
    try {
      this.worker = new Worker(file, {
        ...options,
        // The host's flags and preloads are for its own entry point: `--input-type` would stop a worker.
        execArgv: [],
        env: { ...process.env, NODE_OPTIONS: "", ...options.env },
        // The sandbox's own stack limit must be reached before the thread's.
        resourceLimits: { stackSizeMb: 32, maxOldGenerationSizeMb: 512 },
      });
    } catch (error) {
      throw hostTrouble(error);
    }
    this.worker.on("message", (reply) => this.#settle?.(reply));
    this.worker.on("error", (error) => this.#end(error));
    this.worker.on("exit", (code) => this.#end(`exit code ${code}`));
  }

  get hasEnded(): boolean {
    return this.#hasEnded;
  }

  /** Rejects with a `SourceProblem` when the app is at fault, and otherwise as the host's trouble. */
  async ask(request: Request): Promise<Result> {
    const reply = await new Promise<ThreadReply<Result>>((resolve) => {
      this.#settle = resolve;
      this.worker.postMessage(request);
    });
    this.#settle = undefined;
    if ("result" in reply) return reply.result;
    if ("trouble" in reply) throw hostTrouble(reply.trouble);
    throw new SourceProblem(reply.problem, reply.overLimit, reply.location);
  }

  terminate(): void {
    this.#hasEnded = true;
    void this.worker.terminate();
  }

  #end(cause: unknown): void {
    this.#hasEnded = true;
    this.#settle?.(
      fieldOf(cause, "code") === "ERR_WORKER_OUT_OF_MEMORY"
        ? replyOf(new SourceProblem("describing it takes too much memory", true))
        : { trouble: `a worker stopped (${messageOf(cause)})` },
    );
  }
}

/** Within a thread: answers the request that it was asked. */
export async function answer(outcome: Promise<unknown>): Promise<void> {
  parentPort?.postMessage(await outcome.then((result) => ({ result }), replyOf));
}

function replyOf(error: unknown): ThreadReply<never> {
  if (error instanceof SourceProblem) {
    return { problem: error.message, overLimit: error.overLimit, location: error.location };
  }
  return { trouble: messageOf(error instanceof RegistryError ? (error.cause ?? error) : error) };
}
