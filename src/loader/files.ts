// The only way in which the loader reaches a source's files.
import { readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { messageOf, printable, quote, type RegistryErrorCode, refuseAs } from "../core/errors.ts";
import { isRecord } from "../core/json.ts";
import { isInside } from "../core/paths.ts";
import { asHostTrouble } from "./host-trouble.ts";
import { syntaxErrorIn } from "./json-syntax.ts";
import { MAX_JSON_CONTAINERS, MAX_JSON_FILE_BYTES, MIB } from "./limits.ts";
import type { AppFolder } from "./types.ts";

/** A place in a bundle. Both numbers start at 1. */
export interface BundleLocation {
  line: number;
  column: number;
}

/** What is wrong with a source's content. The caller adds which source it is. */
export class SourceProblem extends Error {
  readonly overLimit: boolean;
  /** Where the app's code failed, if it did. */
  readonly location: BundleLocation | undefined;

  constructor(problem: string, overLimit = false, location?: BundleLocation) {
    super(printable(problem));
    this.overLimit = overLimit;
    this.location = location;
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
  const written = resolveName(from, name);
  if (isAbsolute(name) || !isInside(root, written)) {
    throw new SourceProblem(`${quote(name)} leaves the source`);
  }
  const found = find(written, name);
  if (found && !isInside(root, found.path)) {
    throw new SourceProblem(`${quote(name)} is a link that leaves the source`);
  }
  return found;
}

/** As `findInside`, where the app's shared folders count as its source too. */
export function findInApp(
  { root, sharedDirs = [] }: AppFolder,
  from: string,
  name: string,
): FoundFile | undefined {
  const written = resolveName(from, name);
  return findInside([root, ...sharedDirs].find((folder) => isInside(folder, written)) ?? root, from, name);
}

export function resolveName(from: string, name: string): string {
  return resolve(from, name.replaceAll("\\", "/"));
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

export function unreadable(name: string, error: unknown): Error {
  const { code } = error as NodeJS.ErrnoException;
  return asHostTrouble(error) ?? new SourceProblem(`${quote(name)} cannot be read (${code})`);
}

/** The same folder with every link followed, or nothing if there is none. */
export function withoutLinks({ root, dir, ...rest }: AppFolder): AppFolder | undefined {
  const realRoot = find(root, root)?.path;
  const found = realRoot ? findInside(realRoot, realRoot, relativeName(root, dir)) : undefined;
  return realRoot && found?.stats.isDirectory() ? { ...rest, root: realRoot, dir: found.path } : undefined;
}

export function readBytes(path: string, name: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw unreadable(name, error);
  }
}

const CR = 0x0d;
const LF = 0x0a;

/** In place, since `replace` takes hundreds of MiB for millions of lines. */
function withLfLineEnds(bytes: Buffer): Buffer {
  let length = bytes.indexOf(CR);
  if (length < 0) return bytes;
  for (let index = length; index < bytes.length; index++) {
    const byte = bytes[index] as number;
    if (byte === CR && bytes[index + 1] === LF) index++;
    bytes[length++] = byte === CR ? LF : byte;
  }
  return bytes.subarray(0, length);
}

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** A file's text, without a byte-order mark and with LF line ends. */
export function readText(path: string, name: string): string {
  const bytes = withLfLineEnds(readBytes(path, name));
  try {
    return utf8.decode(bytes);
  } catch {
    throw new SourceProblem(`${quote(name)} is not UTF-8. Save it as UTF-8`);
  }
}

/** Refuses a JSON text that would take far more memory to parse than its length suggests. */
export function checkContainers(json: string, what: string): void {
  if (json.length <= MAX_JSON_CONTAINERS) return;
  let containers = 0;
  let inString = false;
  for (let index = 0; index < json.length; index++) {
    const character = json[index];
    if (character === "\\") index++;
    else if (character === '"') inString = !inString;
    else if (!inString && (character === "[" || character === "{") && ++containers > MAX_JSON_CONTAINERS) {
      throw new SourceProblem(`${what} holds more than ${MAX_JSON_CONTAINERS} objects and arrays`, true);
    }
  }
}

export function readJsonObject(root: string, from: string, name: string): Record<string, unknown> {
  const file = findInside(root, from, name);
  if (!file?.stats.isFile()) throw new SourceProblem(`it has no file ${quote(name)}`);
  if (file.stats.size > MAX_JSON_FILE_BYTES) {
    throw new SourceProblem(`${quote(name)} is larger than ${MAX_JSON_FILE_BYTES / MIB} MiB`, true);
  }
  const text = readText(file.path, name);
  checkContainers(text, quote(name));
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new SourceProblem(`${quote(name)} is not valid JSON: ${syntaxErrorIn(text) ?? messageOf(error)}`);
  }
  if (!isRecord(value)) throw new SourceProblem(`${quote(name)} must hold a JSON object`);
  return value;
}
