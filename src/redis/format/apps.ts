// The app registry's records and sorted-set members. lua/includes/app-format.lua states the same for Lua.
import type { Change } from "../../apps/catalog/change-feed.ts";
import { classification, OVERLAY_FIELDS } from "../../apps/model/lifecycle.ts";
import { bytesOf, positionOfHex } from "../../apps/model/position.ts";
import { headerOf, makeRow, type Row, type VersionHeader } from "../../apps/model/row.ts";
import { UNSCOPED_KEY } from "../../apps/model/scope.ts";
import { precedenceKey } from "../../apps/model/semver.ts";
import type { Order } from "../../apps/query/order.ts";
import type { AppVersion, ChangeType, VersionRef, VersionSummary } from "../../apps/types.ts";
import { sha1 } from "../../core/hash.ts";
import { deepFreeze } from "../../core/json.ts";
import type { StoredCode } from "../../loader/types.ts";
import { Damage } from "../errors.ts";
import { compress, decode, decompress, encode } from "./codec.ts";
import type { LogRecord } from "./log.ts";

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
type VersionRecord = VersionHeader & { id: string; digest: string; summary: VersionSummary | undefined };

function checksumOf(record: Buffer): string {
  return sha1(record.subarray(CHECKSUM_LENGTH)).slice(0, CHECKSUM_LENGTH);
}

export function encodeVersionRecord(body: AppVersion, writeId: string): Buffer {
  const { version, nameKey, claimed, ...header } = headerOf(body, writeId);
  const value = [
    ...SUMMARY_FIELDS.map((field) => header[field]),
    ...OVERLAY_FIELDS.map((field) => claimed[field] ?? ""),
  ];
  const origin = JSON.stringify([body.sourceRef, body.registeredAt]);
  const lines = `${body.id}\n${body.digest}\t${origin}\n${version}\n${writeId}\n${precedenceKey(version)}\n${nameKey}\n`;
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
  const [digest = "", origin] = digestLine.split("\t");
  const [sourceRef, registeredAt] = JSON.parse(origin ?? "[]");
  const summary = origin ? { id, version: header.version, digest, sourceRef, registeredAt } : undefined;
  return { ...header, id, digest, summary };
}

/** With `expectedId`, a sound row of another app counts as damage too. */
export function decodeRow(record: Buffer | null, expectedId?: string): Row {
  const what = expectedId === undefined ? "an app's row" : `the row of ${expectedId}`;
  const [lines, latest] = decodeWithHeader(record, ROW_LINES, what);
  const [id = "", scope = "", registeredAtUs, updatedAtUs, versionCount, maturity, visibility, successor] =
    lines;
  if (expectedId !== undefined && id !== expectedId) throw new Damage(`${what} is that of another app`);
  const state = {
    id,
    scope,
    registeredAtUs: Number(registeredAtUs),
    updatedAtUs: Number(updatedAtUs),
    versionCount: Number(versionCount),
    overlay: classification(maturity, visibility, successor),
  };
  return makeRow(state, latest);
}

/** With the version's name, so that it cannot pass for another's. */
export function encodeCode(code: StoredCode, { id, version }: AppVersion): Promise<Buffer> {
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
  return { type: String(type) as ChangeType, id, scope: String(scope), atUs: Number(String(atUs)), row };
}

// Fields and members below are text of one character a byte, with a zero byte between their parts.

/** A row's two members in one order: in its owner's range, and in the unscoped one. */
export function orderMembers(row: Row, byName: boolean): string[] {
  const keyAndId = byName
    ? bytesOf(row.namePosition).toString("latin1").slice(0, -1)
    : `${row.updatedAtUs}\0${row.id}`;
  return [row.scope, UNSCOPED_KEY].map((scope) => `${Buffer.from(scope).toString("latin1")}\0${keyAndId}`);
}

export function idOfOrderMember(member: string): string {
  return member.slice(member.lastIndexOf("\0") + 1);
}

export function scopeOfOrderMember(member: string): string {
  return Buffer.from(member.split("\0", 1).join(), "latin1").toString();
}

/** A position by recency leaves the id out. */
export function positionOfOrderMember(member: Buffer, byName: boolean): string {
  const start = member.indexOf(0) + 1;
  const end = byName ? -1 : member.indexOf(0, start);
  return positionOfHex(`${member.toString("hex", start, end < 0 ? undefined : end)}00`);
}

/** Within a scope's range, what sorts between the member at a position or cursor and the next in `order`. */
export function orderBoundAfter(order: Order, position: string): Buffer {
  const bytes = bytesOf(position);
  // Never empty, which lua/get-range.lua would take for the start.
  return order.descending
    ? bytes.subarray(0, Math.max(1, bytes.length - 1))
    : Buffer.concat([bytes, Buffer.of(0xff)]);
}

/** Starts the fields and members of an app's versions, and differs each time that its id is registered anew. */
export function versionPrefix(id: string, registeredAtUs: number | string): string {
  return `${id}\0${registeredAtUs}\0`;
}

export function versionMember(prefix: string, { version, writeId }: VersionRef): string {
  return `${prefix}${precedenceKey(version)}\0${version}\0${writeId}`;
}

/** Of a field of the version records, `rest` is the version. */
export function splitVersionPrefix(fieldOrMember: string) {
  const [id = "", registeredAtUs = "", ...rest] = fieldOrMember.split("\0");
  return { id, registeredAtUs, prefix: versionPrefix(id, registeredAtUs), rest };
}

export function refOfVersionMember(id: string, member: string): VersionRef {
  const [version = "", writeId = ""] = member.split("\0").slice(-2);
  return { id, version, writeId };
}
