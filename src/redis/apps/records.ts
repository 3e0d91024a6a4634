import { classification } from "../../apps/model/lifecycle.ts";
import { type Release, Row, releaseOf } from "../../apps/model/row.ts";
import { precedenceKey } from "../../apps/model/semver.ts";
import { VersionTable } from "../../apps/model/version-table.ts";
import type { Change } from "../../apps/store/change-feed.ts";
import type { AppVersion, ChangeType, VersionRef } from "../../apps/types.ts";
import { sha1 } from "../../core/hash.ts";
import type { LogRecord } from "../change-log.ts";
import { decode, encode } from "../codec.ts";
import { damaged } from "../errors.ts";

// Rows and version records are sealed lines of text, which Lua can take apart, ending in a card, which it cannot.
// lua/includes/app-row.lua knows the same layout, and docs/architecture.md describes it.
const SEAL_LENGTH = 8;
const ROW_FIELDS = 8;
const RELEASE_FIELDS = 4;
const NEWLINE = 10;

function sealOf(content: Buffer): string {
  return sha1(content).slice(0, SEAL_LENGTH);
}

export function encodeVersionRecord(body: AppVersion, writeId: string): Buffer {
  const { version, nameKey, card } = releaseOf(body, writeId);
  const lines = `${body.id}\n${body.digest}\n${version}\n${writeId}\n${precedenceKey(version)}\n${nameKey}\n`;
  const record = Buffer.concat([Buffer.from(lines.padStart(lines.length + SEAL_LENGTH)), encode(card)]);
  record.write(sealOf(record.subarray(SEAL_LENGTH)), "latin1");
  return record;
}

/** Gives the record's own fields, and the release that ends it. */
function unseal(record: Buffer | null, ownFields: number, what: string): [string[], Release] {
  if (!record || record.toString("latin1", 0, SEAL_LENGTH) !== sealOf(record.subarray(SEAL_LENGTH))) {
    throw damaged(`${what} is missing or fails its checksum`);
  }
  let end = SEAL_LENGTH;
  for (let field = 0; field < ownFields + RELEASE_FIELDS; field++) end = record.indexOf(NEWLINE, end) + 1;
  const fields = record.toString("utf8", SEAL_LENGTH, end).split("\n");
  const [version = "", writeId = "", , nameKey = ""] = fields.slice(ownFields);
  return [fields, { version, writeId, nameKey, card: decode(record.subarray(end), what) }];
}

export function decodeVersionRecord(
  record: Buffer | null,
  what: string,
): Release & { id: string; digest: string } {
  const [[id = "", digest = ""], release] = unseal(record, 2, what);
  return { ...release, id, digest };
}

/** With `expectedId`, a sound row of another app counts as damage too. */
export function decodeRow(record: Buffer | null, expectedId?: string): Row {
  const what = expectedId === undefined ? "an app's row" : `the row of ${expectedId}`;
  const [fields, release] = unseal(record, ROW_FIELDS, what);
  const [id = "", scope = "", registeredAtUs, updatedAtUs, versionCount, maturity, visibility, successor] =
    fields;
  if (expectedId !== undefined && id !== expectedId) throw damaged(`${what} is that of another app`);
  const state = {
    id,
    scope,
    registeredAtUs: Number(registeredAtUs),
    updatedAtUs: Number(updatedAtUs),
    versionCount: Number(versionCount),
    overlay: classification(maturity, visibility, successor),
  };
  return new Row(state, release);
}

/** The reply of lua/get-versions.lua. */
export function decodeVersionTable(id: string, lines: Buffer): VersionTable {
  const refs = lines
    .toString("latin1")
    .split("\n")
    .map((line) => {
      const [version = "", writeId = ""] = line.split("\0").slice(-2);
      return { id, version, writeId };
    });
  return new VersionTable(refs);
}

export function decodeBody(record: Buffer, { id, version }: VersionRef): AppVersion {
  const what = `the body of ${id} ${version}`;
  const body = decode<AppVersion>(record, what);
  if (body.id !== id || body.version !== version) throw damaged(`${what} is that of another version`);
  return body;
}

/** A log record of the app registry. `row` is absent once the app is gone. */
export function decodeChange({ values }: LogRecord): Change & { row: Row | undefined } {
  const [type, idBytes, scope, atUs, record = null] = values;
  const id = String(idBytes);
  const row = record?.length === 0 ? undefined : decodeRow(record, id);
  return {
    type: String(type) as ChangeType,
    id: row?.id ?? id,
    scope: String(scope),
    atUs: Number(String(atUs)),
    row,
  };
}
