// The app registry's records. lua/includes/app-format.lua states the same for Lua.

import type { Change } from "../../apps/catalog/change-feed.ts";
import { copyIcon, iconRecordOf, SHADES } from "../../apps/model/icons.ts";
import { classification, OVERLAY_FIELDS } from "../../apps/model/lifecycle.ts";
import { headerOf, makeRow, type Row, type VersionHeader } from "../../apps/model/row.ts";
import { precedenceKey } from "../../apps/model/semver.ts";
import type { AppVersion, VersionContent, VersionRef, VersionSummary } from "../../apps/types.ts";
import { sha1, sha256 } from "../../core/hash.ts";
import { deepFreeze } from "../../core/json.ts";
import type { Icon, StoredCode } from "../../loader/types.ts";
import { Damage, ifSound } from "../errors.ts";
import { encodeBody } from "./body.ts";
import { compress, decode, decompress, encode } from "./codec.ts";
import type { LogRecord } from "./log.ts";
import { refOfVersionMember } from "./members.ts";
import { newWriteId } from "./write-id.ts";

// A row or a version record is a checksum, its own lines, and a version's header. A header is lines too,
// which Lua can take apart, and then an encoded value, which it cannot.
const CHECKSUM_LENGTH = 8;
const ROW_LINES = 8;
const VERSION_RECORD_LINES = 2;
const HEADER_LINES = 4;
const NEWLINE = 10;

/** A header's value lists these, and then the maturity, visibility and successor that it claims. */
const SUMMARY_FIELDS = ["name", "displayName", "description", "categories", "interfaces"] as const;
type HeaderValue = [string, string, string, string[], string[], string, string, string];

/** One of format 1 has no summary. */
type VersionRecord = VersionHeader & {
  id: string;
  digest: string;
  marks: string;
  summary: VersionSummary | undefined;
};

function checksumOf(record: Buffer): string {
  return sha1(record.subarray(CHECKSUM_LENGTH)).slice(0, CHECKSUM_LENGTH);
}

export function encodeVersionRecord(body: AppVersion, writeId: string, marks = ""): Buffer {
  const { version, nameKey, claimed, ...header } = headerOf(body, writeId);
  const value = [
    ...SUMMARY_FIELDS.map((field) => header[field]),
    ...OVERLAY_FIELDS.map((field) => claimed[field] ?? ""),
  ];
  const origin = JSON.stringify([body.sourceRef, body.registeredAt]);
  const lines = `${body.id}\n${body.digest}\t${origin}\t${marks}\n${version}\n${writeId}\n${precedenceKey(version)}\n${nameKey}\n`;
  const record = Buffer.concat([Buffer.alloc(CHECKSUM_LENGTH), Buffer.from(lines), encode(value)]);
  record.write(checksumOf(record), "latin1");
  return record;
}

/** Gives the record's lines, and the header that ends it. */
function decodeWithHeader(record: Buffer | null, ownLines: number, what: string): [string[], VersionHeader] {
  if (!record || record.toString("latin1", 0, CHECKSUM_LENGTH) !== checksumOf(record)) {
    throw new Damage(`${what} is missing or fails its checksum`);
  }
  let end = CHECKSUM_LENGTH;
  for (let line = 0; line < ownLines + HEADER_LINES; line++) end = record.indexOf(NEWLINE, end) + 1;
  const lines = record.toString("utf8", CHECKSUM_LENGTH, end).split("\n");
  const [version = "", writeId = "", , nameKey = ""] = lines.slice(ownLines);
  const value = decode<HeaderValue>(record.subarray(end), what);
  const [name, displayName, description, categories, interfaces, ...claims] = value;
  const summary = { name, displayName, description, categories, interfaces };
  return [lines, { version, writeId, nameKey, claimed: classification(...claims), ...summary }];
}

export function decodeVersionRecord(record: Buffer | null): VersionRecord {
  const [[id = "", digestLine = ""], header] = decodeWithHeader(
    record,
    VERSION_RECORD_LINES,
    "a version record",
  );
  const [digest = "", origin, marks = ""] = digestLine.split("\t");
  const [sourceRef, registeredAt] = JSON.parse(origin || "[]");
  const summary = origin ? { id, version: header.version, digest, sourceRef, registeredAt } : undefined;
  return { ...header, id, digest, marks, summary };
}

/** With `expectedId`, a sound row of another app counts as damage too. */
export function decodeRow(record: Buffer | null, expectedId?: string): Row {
  const what = expectedId === undefined ? "an app's row" : `the row of ${expectedId}`;
  const [lines, latest] = decodeWithHeader(record, ROW_LINES, what);
  const [id = "", scope = "", registeredAtUs, updatedAtUs, standing = "", maturity, visibility, successor] =
    lines;
  const [, versionCount, retired, adoption = ""] = /^(\d*)(r?)(.*)$/s.exec(standing) ?? [];
  if (expectedId !== undefined && id !== expectedId) throw new Damage(`${what} is that of another app`);
  const state = {
    id,
    scope,
    registeredAtUs: Number(registeredAtUs),
    updatedAtUs: Number(updatedAtUs),
    versionCount: Number(versionCount),
    overlay: classification(maturity, visibility, successor),
    retired: retired === "r" || undefined,
    adoption,
  };
  return makeRow(state, latest);
}

/** A row with members of its versions, all of them unless `isPart`. `undefined` if they do not agree. */
export function decodeVersions(
  id: string,
  record: Buffer,
  members: Buffer | null | undefined,
  isPart = false,
) {
  const row = ifSound(() => decodeRow(record, id));
  const refs = (members?.toString("latin1").split("\n") ?? []).map((member) =>
    refOfVersionMember(id, member),
  );
  const hasLatest = refs.some(({ version, writeId }) => version === row?.version && writeId === row.writeId);
  return row && (isPart || (hasLatest && refs.length === row.versionCount)) ? { row, refs } : undefined;
}

/** With the version's name, so that it cannot pass for another's. */
function encodeCode(code: StoredCode, { id, version }: AppVersion): Promise<Buffer> {
  return compress([`${id} ${version}`, code]);
}

export async function decodeCode(record: Buffer, { id, version, writeId }: VersionRef): Promise<StoredCode> {
  const [name, code] = await decompress<[string, StoredCode]>(record, "a bundle");
  // Format 1 names the write.
  if (name !== `${id} ${version}` && name !== writeId)
    throw new Damage("a bundle is that of another version");
  return deepFreeze(code);
}

export function decodeChange({ values }: LogRecord): Change {
  const [type, idBytes, scope, atUs, record = null] = values;
  const id = String(idBytes);
  const row = record?.length === 0 ? undefined : decodeRow(record, id);
  return { type: String(type) as Change["type"], id, scope: String(scope), atUs: Number(String(atUs)), row };
}

/** Its digest is its checksum. */
export function decodeIcon(record: Buffer, digest: string): Icon | undefined {
  if (sha256(record) !== digest) return undefined;
  const end = record.indexOf(NEWLINE);
  return copyIcon({ type: record.toString("latin1", 0, end), bytes: record.subarray(end + 1) });
}

/** A version's record, and its content as `store_content` of lua/includes/app-content.lua takes it. */
export async function encodeContent({ version, code, icons }: VersionContent) {
  const [body, packedCode] = await Promise.all([encodeBody(version), code && encodeCode(code, version)]);
  const writeId = newWriteId(body, packedCode);
  const iconArgs = SHADES.flatMap((shade) => [
    version.iconDigests?.[shade] ?? "",
    icons?.[shade] ? iconRecordOf(icons[shade]) : "",
  ]);
  return {
    record: encodeVersionRecord(version, writeId),
    content: [writeId, body, packedCode ?? "", ...iconArgs],
  };
}
