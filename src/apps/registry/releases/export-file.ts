// The file of an export: lines of JSON in gzip. It is stored data; docs/storage.md describes it.

import { createHash } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { pipeline as pipe } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import { messageOf, quote, RegistryError, refuseAs } from "../../../core/errors.ts";
import { sha256 } from "../../../core/hash.ts";
import { fieldOf } from "../../../core/json.ts";
import { parse } from "../../../core/parse.ts";
import { randomId } from "../../../core/random-id.ts";
import * as is from "../../../core/schema.ts";
import type { AppIcons } from "../../../loader/types.ts";
import { APP_ID, CLASSIFICATION_FIELDS, NAME, OWNER } from "../../model/arguments.ts";
import { SHADES } from "../../model/icons.ts";
import { classification } from "../../model/lifecycle.ts";
import { MAX_ENTRY_PATH_LENGTH } from "../../model/limits.ts";
import { GLOBAL_OWNER } from "../../model/scope.ts";
import { copyContent } from "../../model/version-content.ts";
import type { AppVersion, Standing, VersionContent } from "../../types.ts";
import { contentDigest } from "../content.ts";

const HEADER = { kind: "hotshelf-export", format: 1 };
/** Well above a version at every limit. */
const MAX_LINE_LENGTH = 2 ** 26;

/** Its versions are the numbers of content lines, counted from 0, lowest version first. */
export interface ExportedApp
  extends Pick<Standing, "id" | "owner" | "latest" | "overlay" | "retired" | "adoption"> {
  versions: number[];
  withdrawn: string[];
}

export type ExportLine =
  { content: VersionContent; app?: undefined } | { app: ExportedApp; content?: undefined };

export const FILE = is.such(is.text, "the path of a file", (path) => /^[^\0]+$/.test(path));

const APP = is.fields({
  id: APP_ID,
  owner: OWNER,
  latest: NAME,
  overlay: is.fields(CLASSIFICATION_FIELDS),
  retired: is.flag,
  adoption: is.optional(is.fields({ pack: NAME, path: is.textUpTo(MAX_ENTRY_PATH_LENGTH) })),
  versions: is.listOf(is.wholeNumber(0)),
  withdrawn: is.listOf(NAME),
} satisfies is.FieldsOf<ExportedApp>);

/** The file appears whole or not at all. */
export async function writeExport(
  file: string,
  lines: AsyncIterable<ExportLine>,
  signal?: AbortSignal,
): Promise<void> {
  async function* text() {
    const hash = createHash("sha256");
    const line = (value: unknown) => {
      const json = JSON.stringify(value);
      hash.update(json);
      return `${json}\n`;
    };
    yield line(HEADER);
    for await (const { app, content } of lines) yield line(app ? { app } : contentLine(content));
    yield `${JSON.stringify({ sha256: hash.digest("hex") })}\n`;
  }
  const partial = `${file}.${randomId()}.partial`;
  try {
    await pipeline(text, createGzip(), createWriteStream(partial, { flush: true }), { signal });
    await rename(partial, file);
  } catch (error) {
    // A path that cannot be written may not be removable either, and the first failure is the one to tell.
    await rm(partial).catch(() => {});
    signal?.throwIfAborted();
    if (!fieldOf(error, "syscall")) throw error;
    throw new RegistryError(
      "invalid_query",
      `${quote(file)} cannot be written: ${messageOf(error).replaceAll(partial, file)}.`,
      { cause: error },
    );
  }
}

/** What is kept of a content line, so that a file of any size can be planned. */
export interface ExportedVersion extends Pick<AppVersion, "id" | "version" | "registeredAt"> {
  contentDigest: string;
  /** Of the line's text, by which it is found again. */
  lineDigest: string;
}

/** Reads the whole file, and fails unless it is whole, unaltered and fit to store. */
export async function scanExport(file: string, signal?: AbortSignal) {
  const versions: ExportedVersion[] = [];
  const apps: ExportedApp[] = [];
  const hash = createHash("sha256");
  let state: "start" | "body" | "end" = "start";
  let firstProblem: unknown;
  for await (const text of textLines(file, signal)) {
    const line = parseLine(file, text);
    if (state === "start" && line.kind !== HEADER.kind)
      throw refusal(file, "it is not an export of hotshelf");
    if (state === "start" && line.format !== HEADER.format)
      throw refusal(
        file,
        `it is in export format ${quote(line.format)}, and this hotshelf reads format ${HEADER.format}`,
      );
    if (state === "end" || (line.sha256 && line.sha256 !== hash.digest("hex")))
      throw refusal(file, "it has been altered");
    if (!line.sha256) hash.update(text);
    try {
      if (line.app) apps.push(parseApp(line.app, versions));
      else if (line.version) versions.push(exportedVersion(copyContent(contentIn(line)).version, text));
    } catch (error) {
      // The checksum may yet explain it.
      firstProblem ??= error;
    }
    state = line.sha256 ? "end" : "body";
  }
  if (state !== "end") throw refusal(file, "it is cut short");
  if (firstProblem) throw refusal(file, messageOf(firstProblem).replace(/\.$/, ""));
  if (new Set(apps.map(({ id }) => id)).size < apps.length) throw refusal(file, "it holds an app twice");
  return { versions, apps };
}

/** In the file's order. */
export async function* readContents(
  file: string,
  versions: ExportedVersion[],
  signal?: AbortSignal,
): AsyncGenerator<VersionContent> {
  const wanted = new Set(versions.map(({ lineDigest }) => lineDigest));
  if (wanted.size === 0) return;
  for await (const text of textLines(file, signal)) {
    if (wanted.delete(sha256(text))) yield contentIn(parseLine(file, text));
    if (wanted.size === 0) return;
  }
  throw refusal(file, "it changed while it was read");
}

function refusal(file: string, problem: string): RegistryError {
  return refuseAs("invalid_export")(`${quote(file)} cannot be imported: ${problem}. Nothing was written`);
}

function parseLine(file: string, text: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(text) };
  } catch {
    throw refusal(file, "it is cut short, damaged or not an export of hotshelf");
  }
}

function contentLine(content: VersionContent) {
  const icons = content.icons && mapIcons(content.icons, (bytes) => Buffer.from(bytes).toString("base64"));
  return { ...content, icons };
}

function contentIn({ version, code, icons }: Record<string, unknown>): VersionContent {
  return {
    version,
    code,
    icons: icons && mapIcons(icons, (bytes) => Buffer.from(String(bytes), "base64")),
  } as VersionContent;
}

function exportedVersion(version: AppVersion, line: string): ExportedVersion {
  const { id, registeredAt } = version;
  return {
    id,
    version: version.version,
    registeredAt,
    contentDigest: contentDigest(version),
    lineDigest: sha256(line),
  };
}

function parseApp(given: unknown, versions: ExportedVersion[]): ExportedApp {
  const { owner = GLOBAL_OWNER, overlay, ...app } = parse(APP, given, "An app");
  const numbers = new Set(
    app.versions.map((line) => versions[line]?.id === app.id && versions[line].version),
  );
  if (
    numbers.has(false) ||
    numbers.size < app.versions.length ||
    ![app.latest, ...app.withdrawn].every((number) => numbers.has(number))
  ) {
    throw new Error(`the versions of ${quote(app.id)} do not agree`);
  }
  return {
    ...app,
    owner,
    overlay: classification(overlay.maturity ?? "", overlay.visibility ?? "", overlay.successor ?? ""),
  };
}

function mapIcons(icons: AppIcons, convert: (bytes: Uint8Array) => unknown) {
  return Object.fromEntries(
    SHADES.flatMap((shade) =>
      icons[shade] ? [[shade, { type: icons[shade].type, bytes: convert(icons[shade].bytes) }]] : [],
    ),
  );
}

/** Node's readline has no bound on a line, and also ends one at U+2028. */
async function* textLines(file: string, signal: AbortSignal | undefined): AsyncGenerator<string> {
  let rest = "";
  try {
    const unzipped = pipe(createReadStream(file, { signal }), createGunzip({ chunkSize: 2 ** 18 }), () => {});
    for await (const chunk of unzipped.setEncoding("utf8")) {
      const lines = chunk.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop();
      if (rest.length > MAX_LINE_LENGTH) throw new Error("a line is too long");
      yield* lines;
    }
  } catch (error) {
    signal?.throwIfAborted();
    throw refusal(
      file,
      fieldOf(error, "syscall")
        ? messageOf(error)
        : `it is cut short, damaged or not an export of hotshelf (${messageOf(error)})`,
    );
  }
  if (rest) yield rest;
}
