import { crc32 } from "node:zlib";
import { Packr } from "msgpackr";
import { Damage } from "../errors.ts";

// A record is one format byte, the CRC-32 of its payload, and the payload.
const MSGPACK = 1;
const JSON_TEXT = 2;
const HEADER_BYTES = 5;

const packr = new Packr({ useRecords: false, useToJSON: false, variableMapSize: true });

/** Encodes plain JSON, as `copyJson` gives it, so that `decode` returns exactly the same value. */
export function encode(value: unknown): Buffer {
  const format = survivesMsgpack(value) ? MSGPACK : JSON_TEXT;
  const payload = format === MSGPACK ? packr.pack(value) : Buffer.from(JSON.stringify(value));
  const record = Buffer.allocUnsafe(HEADER_BYTES + payload.length);
  record[0] = format;
  record.writeUInt32BE(crc32(payload, format), 1);
  payload.copy(record, HEADER_BYTES);
  return record;
}

/** `what` names the record in the error, should it be damaged. */
export function decode<T>(record: Buffer, what: string): T {
  const format = record[0];
  const payload = record.subarray(HEADER_BYTES);
  if (payload.length > 0 && record.readUInt32BE(1) === crc32(payload, format)) {
    if (format === MSGPACK) return packr.unpack(payload);
    if (format === JSON_TEXT) return JSON.parse(payload.toString());
  }
  throw new Damage(`${what} fails its checksum`);
}

/** msgpackr renames a `__proto__` key, replaces a lone surrogate and may drop a leading U+FEFF. */
function survivesMsgpack(value: unknown): boolean {
  if (typeof value === "string") return value.isWellFormed() && value.charCodeAt(0) !== 0xfeff;
  if (typeof value !== "object" || value === null) return true;
  if (Array.isArray(value)) return value.every(survivesMsgpack);
  for (const key in value) {
    if (key === "__proto__" || !survivesMsgpack(key)) return false;
    if (!survivesMsgpack((value as Record<string, unknown>)[key])) return false;
  }
  return true;
}
