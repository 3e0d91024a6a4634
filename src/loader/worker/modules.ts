import { readFileSync } from "node:fs";
import { dirname, extname, resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Loader, Plugin } from "esbuild";
import { messageOf, quote } from "../../core/errors.ts";
import { sha256 } from "../../core/hash.ts";
import { Mutex } from "../../core/mutex.ts";
import { type FoundFile, findInApp, readText, relativeName, SourceProblem } from "../files.ts";
import { MAX_INPUT_BYTES, MIB } from "../limits.ts";
import type { AppFolder } from "../types.ts";

export const NAMESPACE = "app";
const TYPES_PACKAGE = "@w6w/types";
const TYPES_SOURCE = readFileSync(new URL("../format/w6w-types.js", import.meta.url), "utf8");
/** Stands before an entry that exports `app`. No file has this name, as it has no ending. */
const WRAPPER = "default-export";
const WRAPPER_SOURCE = 'export { app, app as default } from "entry";';
const LOADERS: Record<string, Loader> = {
  ".ts": "ts",
  ".mts": "ts",
  ".cts": "ts",
  ".js": "js",
  ".mjs": "js",
  ".cjs": "js",
  ".json": "json",
};

export const COMPUTED_IMPORT = "an import's path must be a plain string";
/**
 * esbuild expands `import("./" + name)` by listing folders, without asking plugins. From here it finds
 * none; if a path climbs out all the same, whatever it finds is refused in the same words.
 */
const NOWHERE = resolve("/hotshelf-no-such-folder", "-/".repeat(32));

const SLICE_MS = 5;

/**
 * Serves an app's modules to esbuild. They live in a namespace of their own, so esbuild itself opens
 * nothing for them: no `tsconfig.json`, no `package.json`, no file outside the source.
 */
export class Modules {
  /** Each module's text, by its path from the app's folder. The entry is first. */
  readonly #texts = new Map<string, string>();
  /** Most imports repeat one that a neighbouring file made. */
  readonly #nameByImport = new Map<string, string>();
  readonly #folder: AppFolder;
  readonly #entry: string;
  readonly #isWrapped: boolean;
  readonly #lookups = new Mutex();
  #sliceEndsAt = 0;
  #bytes = 0;

  constructor(folder: AppFolder, entry: string, isWrapped: boolean) {
    this.#folder = folder;
    this.#entry = entry;
    this.#isWrapped = isWrapped;
  }

  plugin(forSourceMap: boolean, signal: AbortSignal): Plugin {
    const setup: Plugin["setup"] = (bundler) => {
      bundler.onResolve({ filter: /^/ }, async ({ path, importer, kind }) => {
        try {
          await this.#pace();
          signal.throwIfAborted();
          if (kind === "entry-point" && this.#isWrapped) return { path: WRAPPER, namespace: NAMESPACE };
          const isEntry = kind === "entry-point" || importer === WRAPPER;
          const name = isEntry ? this.#add(".", this.#entry) : this.#import(importer, path);
          return { path: name, namespace: NAMESPACE };
        } catch (error) {
          // Returned, not thrown, so that esbuild reports the place of the import.
          return { errors: [{ text: messageOf(error), detail: error }] };
        }
      });
      bundler.onLoad({ filter: /^/ }, ({ path, namespace }) => {
        if (namespace !== NAMESPACE) return { errors: [{ text: COMPUTED_IMPORT }] };
        const text = this.#texts.get(path) ?? (path === WRAPPER ? WRAPPER_SOURCE : TYPES_SOURCE);
        // When it makes a source map, esbuild opens any file that such a comment names.
        const contents = forSourceMap ? text.replaceAll("sourceMappingURL=", "sourceMappingURL ") : text;
        return { contents, loader: LOADERS[extname(path)] ?? "js", resolveDir: NOWHERE };
      });
    };
    return { name: NAMESPACE, setup };
  }

  /** Hex sha-256 of the paths and text of the modules served so far, whatever order they came in. */
  digest(): string {
    const [entry, ...imported] = this.#texts.keys();
    const framed = [entry as string, ...imported.sort()].map((name) => {
      const text = this.#texts.get(name) as string;
      return `${name}\0${text.length}\0${text}`;
    });
    return sha256(framed.join(""));
  }

  /** Thousands of imports can arrive at once, and this thread must go on checking the build's limits. */
  #pace(): Promise<void> {
    return this.#lookups.run(async () => {
      if (performance.now() < this.#sliceEndsAt) return;
      await setImmediate();
      this.#sliceEndsAt = performance.now() + SLICE_MS;
    });
  }

  #import(importer: string, specifier: string): string {
    if (specifier === TYPES_PACKAGE) return specifier;
    if (!/^\.\.?(\/|$)/.test(specifier)) {
      throw new SourceProblem(
        `${quote(specifier)} cannot be imported. An app imports its own files, by relative path, and "${TYPES_PACKAGE}"`,
      );
    }
    const from = dirname(importer);
    const key = `${from}\0${specifier}`;
    const name = this.#nameByImport.get(key) ?? this.#add(from, specifier);
    this.#nameByImport.set(key, name);
    return name;
  }

  #add(from: string, specifier: string): string {
    const { path, stats } = this.#find(resolve(this.#folder.dir, from), specifier);
    const name = relativeName(this.#folder.dir, path);
    if (this.#texts.has(name)) return name;
    if (!LOADERS[extname(name)]) {
      throw new SourceProblem(`${quote(specifier)} is not a TypeScript, JavaScript or JSON file`);
    }
    this.#bytes += stats.size;
    if (this.#bytes > MAX_INPUT_BYTES) {
      throw new SourceProblem(`${quote(name)} takes its modules past ${MAX_INPUT_BYTES / MIB} MiB`, true);
    }
    this.#texts.set(name, readText(path, name));
    return name;
  }

  #find(from: string, specifier: string): FoundFile {
    const withEnding = [".ts", ".js", "/index.ts", "/index.js"].map((ending) => specifier + ending);
    for (const name of [specifier, specifier.replace(/\.js$/, ".ts"), ...withEnding]) {
      const found = findInApp(this.#folder, from, name);
      if (found?.stats.isFile()) return found;
    }
    throw new SourceProblem(`there is no file ${quote(specifier)}`);
  }
}
