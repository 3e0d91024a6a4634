// The entry point of a loader thread: folder → manifest → bundle → description.
import { parentPort } from "node:worker_threads";
import { messageOf, quote, type Refuse } from "../../core/errors.ts";
import { sha256 } from "../../core/hash.ts";
import { copyJson } from "../../core/json.ts";
import { find, findInside, relativeName, SourceProblem } from "../files.ts";
import { MAX_DESCRIBE_MS, MAX_DESCRIPTION_BYTES } from "../limits.ts";
import { describeApp, storedCodeOf } from "../loaded-app.ts";
import type { AppFolder, LoadedApp, StoredCode } from "../types.ts";
import { bundleApp, locateInSource, stopBundler } from "./bundle.ts";
import { defineApp } from "./definitions.ts";
import { readPackage } from "./manifest.ts";
import type { BuiltApp, WorkerReply, WorkerRequest } from "./protocol.ts";
import { AppThrew, evaluateBundle } from "./sandbox.ts";

/** A child that is still dying when its thread ends would never be reaped. */
const REAP_BUNDLER_MS = 1000;

function withoutLinks({ root, dir }: AppFolder): AppFolder {
  const realRoot = find(root, root)?.path;
  const folder = realRoot ? findInside(realRoot, realRoot, relativeName(root, dir)) : undefined;
  if (!realRoot || !folder?.stats.isDirectory()) throw new SourceProblem("there is no such folder");
  return { root: realRoot, dir: folder.path };
}

async function buildApp(folder: AppFolder): Promise<BuiltApp> {
  const deadline = performance.now() + MAX_DESCRIBE_MS;
  const { manifest, entry } = readPackage(folder);
  const input = { ...folder, entry, deadline };
  const { bundle, sourceDigest } = await bundleApp(input);
  let app: LoadedApp;
  try {
    const exported = await evaluateBundle(bundle, deadline);
    app = defineApp(manifest, exported, { kind: "exec", code: bundle, sha256: sha256(bundle) });
  } catch (error) {
    const place = error instanceof AppThrew ? await locateInSource(input, error.location) : undefined;
    throw new SourceProblem(
      `${place ?? quote(entry)}: ${messageOf(error)}`,
      error instanceof SourceProblem && error.overLimit,
    );
  }
  const refuse: Refuse = (problem, overLimit) =>
    new SourceProblem(`its description is refused, as ${problem}`, overLimit);
  return {
    description: copyJson(describeApp(app), MAX_DESCRIPTION_BYTES, refuse),
    code: storedCodeOf(app, sourceDigest) as StoredCode,
  };
}

function reply(message: WorkerReply): void {
  parentPort?.postMessage(message);
}

parentPort?.on("message", async (request: WorkerRequest) => {
  if (request === "retire") {
    await stopBundler();
    setTimeout(() => parentPort?.close(), REAP_BUNDLER_MS);
    return;
  }
  reply({ type: "started" });
  try {
    reply({ type: "built", app: await buildApp(withoutLinks(request)) });
  } catch (error) {
    if (!(error instanceof SourceProblem)) throw error;
    reply({ type: "refused", problem: error.message, overLimit: error.overLimit });
  }
});
