import { SourceMap } from "node:module";
import type { BuildFailure, BuildOptions, Message } from "esbuild";
import { messageOf, quote } from "../../core/errors.ts";
import { unlessAborted } from "../abort.ts";
import { type BundleLocation, SourceProblem } from "../files.ts";
import { MAX_BUNDLE_BYTES, MIB } from "../limits.ts";
import type { AppFolder } from "../types.ts";
import { callBundler, stopBundler } from "./bundler-process.ts";
import { COMPUTED_IMPORT, Modules, NAMESPACE } from "./modules.ts";

export interface BundleInput extends AppFolder {
  entry: string;
  /** The entry exports the app as `app`, which is to become the default export. */
  exportsApp?: boolean;
  signal: AbortSignal;
}

const OPTIONS = {
  // The plugin maps this to the real entry. esbuild would search the disk for a name with a `*`.
  entryPoints: ["entry"],
  bundle: true,
  write: false,
  outfile: "app.js",
  format: "esm",
  platform: "neutral",
  target: "es2022",
  minify: true,
  // An app can put a function's or class's name in its description.
  keepNames: true,
  legalComments: "none",
  tsconfigRaw: "{}",
  logLevel: "silent",
  // A stored bundle has no imports, so one that cannot be followed now is refused.
  logOverride: {
    "unsupported-dynamic-import": "error",
    "unsupported-require-call": "error",
    "empty-glob": "error",
  },
} satisfies BuildOptions;

async function runBundler(input: BundleInput, sourcemap: false | "external") {
  const modules = new Modules(input, input.entry, input.exportsApp === true);
  const plugins = [modules.plugin(sourcemap !== false, input.signal)];
  try {
    const building = () => callBundler({ ...OPTIONS, plugins, sourcemap });
    const { outputFiles } = await unlessAborted(input.signal, building);
    return { output: outputFiles[0] as (typeof outputFiles)[number], modules };
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>;
    if (errors?.length) throw buildProblem(errors);
    // This thread's esbuild process is busy or dead. The next build starts another.
    await stopBundler();
    input.signal.throwIfAborted();
    throw new Error(`the bundler failed (${messageOf(error)})`);
  }
}

/** What esbuild says of a computed import. Its own words would tell what is on the host's disk. */
const ABOUT_COMPUTED_IMPORT = /^(Could not resolve|The glob pattern|This .* will not be bundled)/;

function buildProblem(errors: Message[]): Error {
  const trouble = errors.find(({ detail }) => detail && !(detail instanceof SourceProblem));
  if (trouble) return trouble.detail;
  const own = errors.filter(({ location, detail }) => detail || location?.file.startsWith(`${NAMESPACE}:`));
  if (own.length === 0) return new SourceProblem("its modules cannot be bundled");
  return new AggregateError(own.map(problemOf));
}

function problemOf({ location, text, detail }: Message): SourceProblem {
  const place = location ? `${placeName(location.file, location.line)}: ` : "";
  const problem = ABOUT_COMPUTED_IMPORT.test(text) ? COMPUTED_IMPORT : text.replaceAll(`"${NAMESPACE}:`, '"');
  return new SourceProblem(place + problem, detail?.overLimit);
}

function placeName(file: string, line: number): string {
  return `${file.replace(`${NAMESPACE}:`, "")}:${line}`;
}

/** One ES module with no imports, and a digest of what went into it. Several problems come as an `AggregateError`. */
export async function bundleApp(input: BundleInput): Promise<{ bundle: string; sourceDigest: string }> {
  const { output, modules } = await runBundler(input, false);
  if (output.contents.length > MAX_BUNDLE_BYTES) {
    const limit = `${MAX_BUNDLE_BYTES / MIB} MiB`;
    throw new SourceProblem(`the bundle of ${quote(input.entry)} is larger than ${limit}`, true);
  }
  return { bundle: output.text, sourceDigest: modules.digest() };
}

/** The `file:line` behind a place in the bundle. Only a failure pays for a source map. */
export async function locateInSource(
  input: BundleInput,
  location?: BundleLocation,
): Promise<string | undefined> {
  if (!location) return undefined;
  const { output } = await runBundler(input, "external");
  const origin = new SourceMap(JSON.parse(output.text)).findEntry(location.line - 1, location.column - 1);
  return "originalSource" in origin ? placeName(origin.originalSource, origin.originalLine + 1) : undefined;
}
