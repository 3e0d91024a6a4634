import { SourceMap } from "node:module";
import { type BuildFailure, type BuildOptions, build, type Message, stop } from "esbuild";
import { messageOf, quote } from "../../core/errors.ts";
import { SourceProblem } from "../files.ts";
import { MAX_BUNDLE_BYTES, MIB, TOO_SLOW } from "../limits.ts";
import type { AppFolder } from "../types.ts";
import { COMPUTED_IMPORT, Modules, NAMESPACE } from "./modules.ts";

export { stop as stopBundler };

interface BundleInput extends AppFolder {
  entry: string;
  /** On the clock of `performance.now()`. */
  deadline: number;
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
  const modules = new Modules(input, input.entry);
  const plugins = [modules.plugin(sourcemap !== false)];
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<never>((_, reject) => {
    timer = setTimeout(
      reject,
      Math.max(input.deadline - performance.now(), 0),
      new SourceProblem(TOO_SLOW, true),
    );
  });
  try {
    const building = build({ ...OPTIONS, plugins, sourcemap });
    const { outputFiles } = await Promise.race([building, timeout]);
    return { output: outputFiles[0] as (typeof outputFiles)[number], modules };
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>;
    if (errors?.length) throw buildProblem(errors);
    // This thread's esbuild process is stuck or dead. The next build starts another.
    await stop();
    if (error instanceof SourceProblem) throw error;
    throw new SourceProblem(`the bundler failed on ${quote(input.entry)}: ${messageOf(error)}`);
  } finally {
    clearTimeout(timer);
  }
}

/** What esbuild says of a computed import. Its own words would tell what is on the host's disk. */
const ABOUT_COMPUTED_IMPORT = /^(Could not resolve|The glob pattern|This .* will not be bundled)/;

function buildProblem(errors: Message[]): SourceProblem {
  const first = errors.find(({ location, detail }) => detail || location?.file.startsWith(`${NAMESPACE}:`));
  if (!first) return new SourceProblem("its modules cannot be bundled");
  const { location, text, detail } = first;
  const place = location ? `${placeName(location.file, location.line)}: ` : "";
  const problem = ABOUT_COMPUTED_IMPORT.test(text) ? COMPUTED_IMPORT : text.replaceAll(`"${NAMESPACE}:`, '"');
  return new SourceProblem(place + problem, detail?.overLimit);
}

function placeName(file: string, line: number): string {
  return `${file.replace(`${NAMESPACE}:`, "")}:${line}`;
}

/** One ES module with no imports, and a digest of what went into it. */
export async function bundleApp(input: BundleInput): Promise<{ bundle: string; sourceDigest: string }> {
  const { output, modules } = await runBundler(input, false);
  if (output.contents.length > MAX_BUNDLE_BYTES) {
    const limit = `${MAX_BUNDLE_BYTES / MIB} MiB`;
    throw new SourceProblem(`the bundle of ${quote(input.entry)} is larger than ${limit}`, true);
  }
  return { bundle: output.text, sourceDigest: modules.digest() };
}

/** A place in a bundle. Both numbers start at 1. */
export interface BundleLocation {
  line: number;
  column: number;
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
