import { hash } from "node:crypto";
import { crc32 } from "node:zlib";

/** JSON text, with 64 bits of its hash in two halves. */
export interface Encoded {
  readonly bytes: Uint8Array<ArrayBuffer>;
  readonly high: number;
  readonly low: number;
}

const JSON_TYPE = "application/json; charset=utf-8";
const COMMA = 0x2c;
// Unlike Buffer.from, it never gives a slice of a pool, which a remembered value would keep alive whole.
const encoder = new TextEncoder();

export function encode(value: unknown): Encoded {
  const bytes = encoder.encode(JSON.stringify(value));
  const digest = hash("sha256", bytes, "buffer");
  return { bytes, high: digest.readInt32BE(0), low: digest.readInt32BE(4) };
}

/**
 * Encodes each of the registry's shared results once. An entry lives only as long as the store holds
 * that result, so the store's cache bounds this one, and a changed app is a new key.
 */
export function encodingOnce<T extends object>(shape: (result: T) => unknown): (result: T) => Encoded {
  const known = new WeakMap<T, Encoded>();
  return (result) => {
    let encoded = known.get(result);
    if (encoded) return encoded;
    encoded = encode(shape(result));
    // A host's own store may hand out an object that it changes later.
    if (Object.isFrozen(result)) known.set(result, encoded);
    return encoded;
  };
}

/** `before`, the items with commas between them, then `after`. Its hash comes from theirs, not from the bytes. */
export function joinEncoded(before: string, items: readonly Encoded[], after: string): Encoded {
  let length = Buffer.byteLength(before) + Math.max(items.length - 1, 0) + Buffer.byteLength(after);
  let high = crc32(before);
  let low = crc32(after);
  for (const item of items) {
    length += item.bytes.length;
    high = mix(high, item.high);
    low = mix(low, item.low);
  }
  const bytes = Buffer.allocUnsafe(length);
  const start = bytes.write(before);
  let offset = start;
  for (const item of items) {
    if (offset > start) bytes[offset++] = COMMA;
    bytes.set(item.bytes, offset);
    offset += item.bytes.length;
  }
  bytes.write(after, offset);
  return { bytes, high, low };
}

function mix(state: number, word: number): number {
  const product = Math.imul(state ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** The answer to a read: only the caller's own cache may keep it, and must ask again before using it. */
export function taggedReply(request: Request, { bytes, high, low }: Encoded): Response {
  const etag = `"${high >>> 0}-${low >>> 0}"`;
  const headers = {
    "content-type": JSON_TYPE,
    "x-content-type-options": "nosniff",
    "cache-control": "private, no-cache",
    vary: "Authorization, Cookie",
    etag,
  };
  const held = request.headers.get("if-none-match");
  const isUnchanged = held !== null && (held === "*" || held.includes(etag));
  return new Response(isUnchanged ? null : bytes, { status: isUnchanged ? 304 : 200, headers });
}

export function jsonReply(value: unknown, status = 200, headers?: Record<string, string>): Response {
  return new Response(JSON.stringify(value), {
    status,
    headers: {
      "content-type": JSON_TYPE,
      "x-content-type-options": "nosniff",
      "cache-control": "no-store",
      ...headers,
    },
  });
}
