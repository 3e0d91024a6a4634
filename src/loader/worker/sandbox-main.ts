// The entry point of a sandbox's thread: bundle → the JSON of its export.
import { parentPort, workerData } from "node:worker_threads";
import { answer } from "../thread.ts";
import { evaluateBundle } from "./sandbox.ts";
import { ownThreadId } from "./usage.ts";

(workerData as Int32Array)[0] = ownThreadId();
parentPort?.on("message", (bundle: string) => answer(evaluateBundle(bundle)));
