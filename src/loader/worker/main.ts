// The entry point of a loader thread: folder → manifest → bundle → description.
import { parentPort } from "node:worker_threads";
import { messageOf, quote, type Refuse, RegistryError } from "../../core/errors.ts";
import { sha256 } from "../../core/hash.ts";
import { copyJson } from "../../core/json.ts";
import { checkContainers, SourceProblem, withoutLinks } from "../files.ts";
import { addFindings, noFindings } from "../findings.ts";
import { MAX_BUNDLER_BYTES, MAX_DESCRIPTION_BYTES } from "../limits.ts";
import { describeApp, storedCodeOf } from "../loaded-app.ts";
import { answer } from "../thread.ts";
import type { AppFolder, LoadedApp, StoredCode } from "../types.ts";
import { type BundleInput, bundleApp, locateInSource } from "./bundle.ts";
import { bundlerBytes, stopBundler } from "./bundler-process.ts";
import { defineApp, type Exported, NO_EXPORTS } from "./definitions.ts";
import { readPackage } from "./manifest.ts";
import type { BuiltApp, WorkerRequest } from "./protocol.ts";
import { prepareSandbox, runInSandbox } from "./sandbox-thread.ts";
import { reviewExports } from "./slips.ts";
import { watchMemory, watchTime } from "./watch.ts";

const NO_CODE: AppBuild = { bundle: "", sourceDigest: "", exported: NO_EXPORTS };

interface AppBuild {
  bundle: string;
  sourceDigest: string;
  exported: Exported;
}

async function buildApp(folder: AppFolder, signal: AbortSignal): Promise<BuiltApp> {
  prepareSandbox();
  const findings = noFindings();
  const { manifest, entry, sharedDirs } = readPackage(folder, findings);
  const input = { ...folder, sharedDirs, entry, signal };
  // The manifest is given back even if the code fails, so that its author hears of all mistakes at once.
  const { bundle, sourceDigest, exported } = await buildCode(input).catch((error) => {
    signal.throwIfAborted();
    const problems: unknown[] = error instanceof AggregateError ? error.errors : [error];
    const ending = problems.find((problem) => !(problem instanceof SourceProblem) || problem.overLimit);
    if (ending) throw ending;
    addFindings(findings.fatal, new Set(problems.map(messageOf)));
    return NO_CODE;
  });
  let app: LoadedApp;
  try {
    app = defineApp(manifest, exported, { kind: "exec", code: bundle, sha256: sha256(bundle) }, findings);
    reviewExports(exported, findings);
  } catch (error) {
    // An app that replaces built-in functions can put its export out of shape.
    throw new SourceProblem(`${quote(entry)}: ${messageOf(error)}`);
  }
  const refuse: Refuse = (problem, overLimit) =>
    new SourceProblem(`its description is refused, as ${problem}`, overLimit);
  return {
    description: copyJson(describeApp(app), MAX_DESCRIPTION_BYTES, refuse),
    code: storedCodeOf(app, sourceDigest) as StoredCode,
    findings,
    sharedDirs,
  };
}

async function buildCode(input: BundleInput): Promise<AppBuild> {
  const bundled = await bundleApp(input);
  let exported: Exported;
  try {
    const json = await runInSandbox(bundled.bundle, input.signal);
    checkContainers(json, "its description");
    exported = JSON.parse(json);
  } catch (error) {
    input.signal.throwIfAborted();
    if (error instanceof RegistryError) throw error;
    const { location, overLimit } = error as Partial<SourceProblem>;
    const place = await locateInSource(input, location);
    throw new SourceProblem(`${place ?? quote(input.entry)}: ${messageOf(error)}`, overLimit);
  }
  // A host may count on a stored bundle's default export.
  return { ...(exported.isNamed ? await bundleApp({ ...input, exportsApp: true }) : bundled), exported };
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
