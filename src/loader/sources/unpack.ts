import { once } from "node:events";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import type { ReadEntry } from "tar";
import { messageOf, quote } from "../../core/errors.ts";
import { SourceProblem } from "../files.ts";
import { asHostTrouble } from "../host-trouble.ts";
import { loadPackage } from "../installed.ts";
import { MAX_ARCHIVE_BYTES, MAX_ARCHIVE_FILES, MIB } from "../limits.ts";

const GZIP_FIRST_BYTE = 0x1f;
const FILE_TYPES = ["File", "OldFile", "ContiguousFile"];
/** A header and the padding of a file take up to this much, and a long name as much again. */
const OVERHEAD_BYTES_PER_FILE = 2048;
const MAX_TAR_BYTES = MAX_ARCHIVE_BYTES + MAX_ARCHIVE_FILES * OVERHEAD_BYTES_PER_FILE;

/**
 * Writes the plain files of a gzipped tar into `target`, without their top folder. Nothing else is
 * created, so there is no link to write through. Each chunk is written before the next is read: memory
 * stays flat, and no write is still under way when a failure has the folder removed.
 */
export async function unpackArchive(
  body: ReadableStream,
  target: string,
  signal: AbortSignal,
): Promise<void> {
  const tar = loadPackage("tar");
  const writer = new ArchiveWriter(target);
  let failure: unknown;
  let ended = false;
  const parser = new tar.Parser({ strict: true, brotli: false, zstd: false });
  const guarded =
    <T>(step: (value: T) => void) =>
    (value: T) => {
      try {
        if (!failure) step(value);
      } catch (error) {
        failure =
          error instanceof SourceProblem || asHostTrouble(error)
            ? error
            : new SourceProblem(`it cannot be unpacked (${(error as NodeJS.ErrnoException).code})`);
      }
    };
  parser.on(
    "entry",
    guarded((entry: ReadEntry) => entry.on("data", guarded(writer.open(entry)))),
  );
  parser.on("error", (error) => {
    failure ??= damaged(error);
  });
  parser.on("eof", () => {
    ended = true;
  });

  let tarBytes = 0;
  const parse = async (chunks: AsyncIterable<Buffer>) => {
    for await (const chunk of chunks) {
      signal.throwIfAborted();
      // The parser would inflate a second layer by itself, out of sight of this count.
      if (tarBytes === 0 && chunk[0] === GZIP_FIRST_BYTE) failure = damaged("it is compressed twice");
      tarBytes += chunk.length;
      if (tarBytes > MAX_TAR_BYTES) failure = tooManyBytes();
      if (!failure && !ended) parser.write(chunk);
      if (failure) throw failure;
    }
  };
  try {
    const source = Readable.fromWeb(body);
    // `fetch` has already inflated an archive that was served with `Content-Encoding: gzip`.
    if (await isPlain(source, signal)) await pipeline(source, parse, { signal });
    else await pipeline(source, createGunzip({ chunkSize: 2 ** 16 }), parse, { signal });
  } catch (error) {
    // An archive that stops early (Z_BUF_ERROR) is a failed transfer, which may go better next time.
    throw failure ?? ((error as NodeJS.ErrnoException).code === "Z_DATA_ERROR" ? damaged(error) : error);
  }
  if (!ended) throw damaged("it ends too early");
}

async function isPlain(source: Readable, signal: AbortSignal): Promise<boolean> {
  await once(source, "readable", { signal });
  const start: Buffer | null = source.read();
  if (start) source.unshift(start);
  return start !== null && start[0] !== GZIP_FIRST_BYTE;
}

class ArchiveWriter {
  readonly #target: string;
  readonly #folders = new Set<string>();
  #files = 0;
  #bytes = 0;

  constructor(target: string) {
    this.#target = target;
  }

  /** Checks an entry and creates its file. Gives the function that takes its content. */
  open({ type, path, size }: ReadEntry): (chunk: Buffer) => void {
    const names = path.split(/[/\\]/).filter((name) => name !== "" && name !== ".");
    if (path.startsWith("/") || names.includes("..")) {
      throw new SourceProblem(`the archive's entry ${quote(path)} leaves the source`);
    }
    this.#bytes += size;
    if (this.#bytes > MAX_ARCHIVE_BYTES) throw tooManyBytes();
    if (type !== "Directory") this.#files++;
    const isKept = FILE_TYPES.includes(type) && names.length > 1;
    const file = join(this.#target, ...names.slice(1));
    const isNewFolder = isKept && this.#noteFolders(dirname(file));
    if (Math.max(this.#files, this.#folders.size) > MAX_ARCHIVE_FILES) {
      throw new SourceProblem(`the archive holds more than ${MAX_ARCHIVE_FILES} files or folders`, true);
    }
    if (!isKept) return () => {};
    if (isNewFolder) mkdirSync(dirname(file), { recursive: true });
    if (size === 0) writeFileSync(file, "");
    let write = writeFileSync;
    return (chunk) => {
      write(file, chunk);
      write = appendFileSync as typeof write;
    };
  }

  #noteFolders(deepest: string): boolean {
    const before = this.#folders.size;
    for (
      let folder = deepest;
      folder !== this.#target && !this.#folders.has(folder);
      folder = dirname(folder)
    ) {
      this.#folders.add(folder);
    }
    return this.#folders.size > before;
  }
}

function tooManyBytes(): SourceProblem {
  return new SourceProblem(`the archive unpacks to more than ${MAX_ARCHIVE_BYTES / MIB} MiB`, true);
}

function damaged(reason: unknown): SourceProblem {
  return new SourceProblem(`the archive is damaged or not a gzipped tar (${messageOf(reason)})`);
}
