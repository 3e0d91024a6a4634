import { readFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { dirname, extname, resolve } from "node:path";
import { type BuildFailure, type BuildOptions, build, type Loader, type Plugin, stop } from "esbuild";
import { messageOf, quote } from "../../core/errors.ts";
import { type Found, findInside, readText, relativeName, SourceProblem } from "../files.ts";
import { MAX_BUNDLE_BYTES, MAX_INPUT_BYTES, MIB, TOO_SLOW } from "../limits.ts";
import { sha256 } from "../sha256.ts";
import type { AppFolder } from "../types.ts";

export { stop as stopBundler };

interface BundleInput extends AppFolder {
  entry: string;
  /** On the clock of `performance.now()`. */
  deadline: number;
}

const NAMESPACE = "app";
const TYPES_PACKAGE = "@w6w/types";
const TYPES_SOURCE = readFileSync(new URL("./w6w-types.js", import.meta.url), "utf8");
const LOADERS: Record<string, Loader> = {
  ".ts": "ts",
  ".mts": "ts",
  ".cts": "ts",
  ".js": "js",
  ".mjs": "js",
  ".cjs": "js",
  ".json": "json",
};

const OPTIONS = {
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
  logOverride: { "unsupported-dynamic-import": "error", "unsupported-require-call": "error" },
} satisfies BuildOptions;

/**
 * Serves an app's modules to esbuild. They live in a namespace with no folder, so esbuild itself
 * reads nothing from disk: no `tsconfig.json`, no `package.json`, no file outside the source.
 */
class Modules implements Plugin {
  readonly name = NAMESPACE;
  /** Each module's text, by its path from the app's folder. */
  readonly texts = new Map<string, string>();
  readonly #folder: AppFolder;
  #bytes = 0;

  constructor(folder: AppFolder) {
    this.#folder = folder;
  }

  readonly setup: Plugin["setup"] = (bundler) => {
    bundler.onResolve({ filter: /^/ }, ({ path, importer, kind }) => {
      try {
        const name = kind === "entry-point" ? this.#add(".", path) : this.#import(importer, path);
        return { path: name, namespace: NAMESPACE };
      } catch (error) {
        // Returned, not thrown, so that esbuild reports the place of the import.
        return { errors: [{ text: messageOf(error), detail: error }] };
      }
    });
    bundler.onLoad({ filter: /^/ }, ({ path }) => ({
      contents: this.texts.get(path) ?? TYPES_SOURCE,
      loader: LOADERS[extname(path)] ?? "js",
    }));
  };

  #import(importer: string, specifier: string): string {
    if (specifier === TYPES_PACKAGE) return specifier;
    if (/^\.\.?(\/|$)/.test(specifier)) return this.#add(dirname(importer), specifier);
    throw new SourceProblem(
      `${quote(specifier)} cannot be imported. An app imports its own files, by relative path, and "${TYPES_PACKAGE}"`,
    );
  }

  #add(from: string, specifier: string): string {
    const { path, stats } = this.#find(resolve(this.#folder.dir, from), specifier);
    const name = relativeName(this.#folder.dir, path);
    if (this.texts.has(name)) return name;
    if (!LOADERS[extname(name)]) {
      throw new SourceProblem(`${quote(specifier)} is not a TypeScript, JavaScript or JSON file`);
    }
    this.#bytes += stats.size;
    if (this.#bytes > MAX_INPUT_BYTES) {
      throw new SourceProblem(`${quote(name)} takes its modules past ${MAX_INPUT_BYTES / MIB} MiB`, true);
    }
    this.texts.set(name, readText(path, name));
    return name;
  }

  #find(from: string, specifier: string): Found {
    const withEnding = [".ts", ".js", "/index.ts", "/index.js"].map((ending) => specifier + ending);
    for (const name of [specifier, specifier.replace(/\.js$/, ".ts"), ...withEnding]) {
      const found = findInside(this.#folder.root, from, name);
      if (found?.stats.isFile()) return found;
    }
    throw new SourceProblem(`there is no file ${quote(specifier)}`);
  }
}

async function runBundler(input: BundleInput, sourcemap: false | "external") {
  const modules = new Modules(input);
  const plugins = [{ name: modules.name, setup: modules.setup }];
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<never>((_, reject) => {
    timer = setTimeout(
      reject,
      Math.max(input.deadline - performance.now(), 0),
      new SourceProblem(TOO_SLOW, true),
    );
  });
  try {
    const building = build({ ...OPTIONS, entryPoints: [input.entry], plugins, sourcemap });
    const { outputFiles } = await Promise.race([building, timeout]);
    return { output: outputFiles[0] as (typeof outputFiles)[number], texts: modules.texts };
  } catch (error) {
    const [first] = (error as Partial<BuildFailure>).errors ?? [];
    if (first) {
      const place = first.location && `${placeName(first.location.file, first.location.line)}: `;
      const text = first.text.replaceAll(`"${NAMESPACE}:`, '"');
      throw new SourceProblem((place ?? "") + text, first.detail?.overLimit);
    }
    // This thread's esbuild process is stuck or dead. The next build starts another.
    await stop();
    if (error instanceof SourceProblem) throw error;
    throw new SourceProblem(`the bundler failed on ${quote(input.entry)}: ${messageOf(error)}`);
  } finally {
    clearTimeout(timer);
  }
}

function placeName(file: string, line: number): string {
  return `${file.replace(`${NAMESPACE}:`, "")}:${line}`;
}

/** One ES module with no imports, and a digest of what went into it. */
export async function bundleApp(input: BundleInput): Promise<{ bundle: string; sourceDigest: string }> {
  const { output, texts } = await runBundler(input, false);
  if (output.contents.length > MAX_BUNDLE_BYTES) {
    const limit = `${MAX_BUNDLE_BYTES / MIB} MiB`;
    throw new SourceProblem(`the bundle of ${quote(input.entry)} is larger than ${limit}`, true);
  }
  // The entry is always read first; the others arrive in any order.
  const [entry, ...imported] = texts;
  imported.sort(([a], [b]) => (a < b ? -1 : 1));
  return { bundle: output.text, sourceDigest: sha256(JSON.stringify([entry, ...imported])) };
}

/** A place in a bundle. Both numbers start at 1. */
export interface Position {
  line: number;
  column: number;
}

/** The `file:line` behind a place in the bundle. Only a failure pays for a source map. */
export async function locateInSource(input: BundleInput, position?: Position): Promise<string | undefined> {
  if (!position) return undefined;
  const { output } = await runBundler(input, "external");
  const origin = new SourceMap(JSON.parse(output.text)).findEntry(position.line - 1, position.column - 1);
  return "originalSource" in origin ? placeName(origin.originalSource, origin.originalLine + 1) : undefined;
}
