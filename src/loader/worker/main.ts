// The entry point of a loader thread: folder → manifest → bundle → description.
import { parentPort } from "node:worker_threads";
import { messageOf, quote, type Refuse, RegistryError } from "../../core/errors.ts";
import { sha256 } from "../../core/hash.ts";
import { copyJson } from "../../core/json.ts";
import { checkContainers, SourceProblem, withoutLinks } from "../files.ts";
import { MAX_BUNDLER_BYTES, MAX_DESCRIPTION_BYTES } from "../limits.ts";
import { describeApp, storedCodeOf } from "../loaded-app.ts";
import { answer } from "../thread.ts";
import type { AppFolder, LoadedApp, StoredCode } from "../types.ts";
import { bundleApp, locateInSource } from "./bundle.ts";
import { bundlerBytes, stopBundler } from "./bundler-process.ts";
import { defineApp } from "./definitions.ts";
import { readPackage } from "./manifest.ts";
import type { BuiltApp, WorkerRequest } from "./protocol.ts";
import { prepareSandbox, runInSandbox } from "./sandbox-thread.ts";
import { watchMemory, watchTime } from "./watch.ts";

async function buildApp(folder: AppFolder, signal: AbortSignal): Promise<BuiltApp> {
  prepareSandbox();
  const { manifest, entry } = readPackage(folder);
  const input = { ...folder, entry, signal };
  const { bundle, sourceDigest } = await bundleApp(input);
  let app: LoadedApp;
  try {
    const json = await runInSandbox(bundle, signal);
    checkContainers(json, "its description");
    app = defineApp(manifest, JSON.parse(json), { kind: "exec", code: bundle, sha256: sha256(bundle) });
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof RegistryError) throw error;
    const { location, overLimit } = error as Partial<SourceProblem>;
    const place = await locateInSource(input, location);
    throw new SourceProblem(`${place ?? quote(entry)}: ${messageOf(error)}`, overLimit);
  }
  const refuse: Refuse = (problem, overLimit) =>
    new SourceProblem(`its description is refused, as ${problem}`, overLimit);
  return {
    description: copyJson(describeApp(app), MAX_DESCRIPTION_BYTES, refuse),
    code: storedCodeOf(app, sourceDigest) as StoredCode,
  };
}

async function buildWithinLimits(folder: AppFolder, job: AbortController): Promise<BuiltApp> {
  for (const watch of [watchTime, watchMemory]) watch(job.signal).catch((reason) => job.abort(reason));
  try {
    const real = withoutLinks(folder);
    if (!real) throw new SourceProblem("there is no such folder");
    return await buildApp(real, job.signal);
  } finally {
    job.abort();
    // What this app left in the bundler must not count against the next.
    if ((await bundlerBytes()) > MAX_BUNDLER_BYTES / 2) await stopBundler();
  }
}

let currentJob: AbortController | undefined;

parentPort?.on("message", async (request: WorkerRequest) => {
  if (request === "abort") return currentJob?.abort();
  if (request === "retire") {
    await stopBundler();
    // In a worker this ends only the thread, and its sandbox's.
    process.exit();
  }
  currentJob = new AbortController();
  await answer(buildWithinLimits(request, currentJob));
});
