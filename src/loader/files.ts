// The only way in which the loader reaches a source's files.
import { readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { messageOf, printable, quote, type RegistryErrorCode, refuseAs } from "../core/errors.ts";
import { isRecord } from "../core/json.ts";
import { isInside } from "../core/paths.ts";
import { MAX_JSON_FILE_BYTES, MIB } from "./limits.ts";

/** What is wrong with a source's content. The caller adds which source it is. */
export class SourceProblem extends Error {
  readonly overLimit: boolean;

  constructor(problem: string, overLimit = false) {
    super(printable(problem));
    this.overLimit = overLimit;
  }

  /** As the registry's own error. `failure` says what cannot be done, and to which source. */
  as(code: RegistryErrorCode, failure: string): Error {
    return refuseAs(code, `${failure}: `)(this.message, this.overLimit);
  }
}

export interface FoundFile {
  /** Absolute, with every link followed. */
  path: string;
  stats: Stats;
}

/** `path` as seen from `base`, with forward slashes on every platform. */
export function relativeName(base: string, path: string): string {
  return relative(base, path).replaceAll(sep, "/");
}

/**
 * Finds what a source calls `name` from its folder `from`; `root` and `from` hold no links. The name
 * is checked before the disk is asked, so it cannot probe for files outside.
 */
export function findInside(root: string, from: string, name: string): FoundFile | undefined {
  const written = resolve(from, name.replaceAll("\\", "/"));
  if (isAbsolute(name) || !isInside(root, written)) {
    throw new SourceProblem(`${quote(name)} leaves the source`);
  }
  const found = find(written, name);
  if (found && !isInside(root, found.path)) {
    throw new SourceProblem(`${quote(name)} is a link that leaves the source`);
  }
  return found;
}

export function find(path: string, name: string): FoundFile | undefined {
  try {
    const real = realpathSync.native(path);
    return { path: real, stats: statSync(real) };
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    throw unreadable(name, error);
  }
}

export function unreadable(name: string, error: unknown): SourceProblem {
  return new SourceProblem(`${quote(name)} cannot be read (${(error as NodeJS.ErrnoException).code})`);
}

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** A file's text, without a byte-order mark and with LF line ends. */
export function readText(path: string, name: string): string {
  try {
    return utf8.decode(readFileSync(path)).replace(/\r\n?/g, "\n");
  } catch (error) {
    if (error instanceof TypeError) throw new SourceProblem(`${quote(name)} is not UTF-8. Save it as UTF-8`);
    throw unreadable(name, error);
  }
}

export function readJsonObject(root: string, from: string, name: string): Record<string, unknown> {
  const file = findInside(root, from, name);
  if (!file?.stats.isFile()) throw new SourceProblem(`it has no file ${quote(name)}`);
  if (file.stats.size > MAX_JSON_FILE_BYTES) {
    throw new SourceProblem(`${quote(name)} is larger than ${MAX_JSON_FILE_BYTES / MIB} MiB`, true);
  }
  const text = readText(file.path, name);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new SourceProblem(`${quote(name)} is not valid JSON: ${messageOf(error)}`);
  }
  if (!isRecord(value)) throw new SourceProblem(`${quote(name)} must hold a JSON object`);
  return value;
}
