import { hash } from "node:crypto";
import { crc32 } from "node:zlib";

/** A JSON body, with 64 bits of its hash in two halves. */
export interface Encoded {
  readonly body: Uint8Array<ArrayBuffer>;
  readonly high: number;
  readonly low: number;
}

const JSON_TYPE = "application/json; charset=utf-8";
// Unlike Buffer.from, it never gives a slice of a pool, which a remembered value would keep alive whole.
const encoder = new TextEncoder();

export function encode(value: unknown): Encoded {
  const body = encoder.encode(JSON.stringify(value));
  const digest = hash("sha256", body, "buffer");
  return { body, high: digest.readInt32BE(0), low: digest.readInt32BE(4) };
}

/**
 * Encodes each of the registry's shared results once. An entry lives only as long as the store holds
 * that result, so the store's cache bounds this one, and a changed app is a new key.
 */
export function remembering<T extends object>(encodeResult: (result: T) => Encoded): (result: T) => Encoded {
  const known = new WeakMap<T, Encoded>();
  return (result) => {
    let encoded = known.get(result);
    if (encoded) return encoded;
    encoded = encodeResult(result);
    // A host's own store may hand out an object that it changes later.
    if (Object.isFrozen(result)) known.set(result, encoded);
    return encoded;
  };
}

const PAGE_START = encoder.encode('{"apps":[');
const COMMA = 44;

/** `{ apps, nextCursor }`, copied together from the items' bytes and hashed from their hashes. */
export function encodePage(items: readonly Encoded[], nextCursor: string | undefined): Encoded {
  const end = nextCursor === undefined ? "]}" : `],"nextCursor":${JSON.stringify(nextCursor)}}`;
  let length = PAGE_START.length + Math.max(items.length - 1, 0) + Buffer.byteLength(end);
  for (const item of items) length += item.body.length;
  const body = Buffer.allocUnsafe(length);
  body.set(PAGE_START);
  let at = PAGE_START.length;
  let high = items.length;
  let low = crc32(end);
  for (const item of items) {
    if (at > PAGE_START.length) body[at++] = COMMA;
    body.set(item.body, at);
    at += item.body.length;
    high = mix(high, item.high);
    low = mix(low, item.low);
  }
  body.write(end, at);
  return { body, high, low };
}

function mix(state: number, word: number): number {
  const product = Math.imul(state ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** The answer to a read: only the caller's own cache may keep it, and must ask again before using it. */
export function taggedReply(request: Request, { body, high, low }: Encoded): Response {
  const etag = `"${high >>> 0}-${low >>> 0}"`;
  const headers = {
    "content-type": JSON_TYPE,
    "x-content-type-options": "nosniff",
    "cache-control": "private, no-cache",
    vary: "Authorization, Cookie",
    "content-length": String(body.length),
    etag,
  };
  const held = request.headers.get("if-none-match");
  const isUnchanged = held !== null && (held === "*" || held.includes(etag));
  return new Response(isUnchanged ? null : body, { status: isUnchanged ? 304 : 200, headers });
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
