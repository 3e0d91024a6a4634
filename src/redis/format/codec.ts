import { promisify } from "node:util";
import { crc32, deflateRaw, inflateRaw } from "node:zlib";
import { Packr } from "msgpackr";
import { asciiJson } from "../../core/json.ts";
import { Damage } from "../errors.ts";

// A record is one format byte, the CRC-32 of its payload, and the payload.
const MSGPACK = 1;
const JSON_TEXT = 2;
const DEFLATED_JSON = 3;
/** See body.ts. */
export const SPLIT_BODY = 4;
const HEADER_BYTES = 5;

const packr = new Packr({ useRecords: false, useToJSON: false, variableMapSize: true });

/** Encodes plain JSON, as `copyJson` gives it, so that `decode` returns exactly the same value. */
export function encode(value: unknown): Buffer {
  return survivesMsgpack(value)
    ? frame(MSGPACK, packr.pack(value))
    : frame(JSON_TEXT, Buffer.from(JSON.stringify(value)));
}

/** `what` names the record in the error, should it be damaged. */
export function decode<T>(record: Buffer, what: string): T {
  const payload = payloadOf(record, what);
  if (record[0] === MSGPACK) return packr.unpack(payload);
  if (record[0] === JSON_TEXT) return JSON.parse(payload.toString());
  throw new Damage(`${what} is another kind of record`);
}

/** For what may take megabytes, so it is done off the event loop. */
export async function compress(value: unknown): Promise<Buffer> {
  return frame(DEFLATED_JSON, await promisify(deflateRaw)(asciiJson(value)));
}

/** Also takes what `encode` gave. */
export async function decompress<T>(record: Buffer, what: string): Promise<T> {
  if (record[0] !== DEFLATED_JSON) return decode(record, what);
  const text = await promisify(inflateRaw)(payloadOf(record, what), { chunkSize: 2 ** 17 });
  return JSON.parse(text.toString("latin1"));
}

export function frame(format: number, ...payload: Buffer[]): Buffer {
  const record = Buffer.concat([Buffer.of(format, 0, 0, 0, 0), ...payload]);
  record.writeUInt32BE(crc32(record.subarray(HEADER_BYTES), format), 1);
  return record;
}

export function payloadOf(record: Buffer, what: string): Buffer {
  const payload = record.subarray(HEADER_BYTES);
  if (payload.length > 0 && record.readUInt32BE(1) === crc32(payload, record[0])) return payload;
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
