import { crc32 } from "node:zlib";
import { escapeUnit } from "../core/errors.ts";
import { sha256Bytes } from "../core/hash.ts";

/** A JSON body, with 64 bits of its hash in two halves. */
export interface Encoded<Body = string | Uint8Array<ArrayBuffer>> {
  readonly body: Body;
  readonly high: number;
  readonly low: number;
}

const JSON_TYPE = "application/json; charset=utf-8";
// Unlike Buffer.from, it never gives a slice of a pool, which a remembered value would keep alive whole.
const encoder = new TextEncoder();

/** For a value that is sent whole: bytes go to the socket with no copy. */
export function encode(value: unknown): Encoded {
  return withHash(encoder.encode(JSON.stringify(value)));
}

/** A comma and a value, for a page. Text in ASCII takes one byte a character, and is copied as it is. */
export function encodeItem(value: unknown): Encoded<string> {
  return withHash(Buffer.from(`,${asciiJson(value)}`).toString("latin1"));
}

function asciiJson(value: unknown): string {
  return JSON.stringify(value).replace(/[\u0080-\uffff]/g, escapeUnit);
}

function withHash<Body extends Encoded["body"]>(body: Body): Encoded<Body> {
  const digest = sha256Bytes(body);
  return { body, high: digest.readInt32BE(0), low: digest.readInt32BE(4) };
}

/**
 * Encodes each of the registry's shared results once. An entry lives only as long as the store holds
 * that result, so the store's cache bounds this one, and a changed app is a new key.
 */
export function remembering<T extends object, E extends Encoded>(encodeResult: (result: T) => E) {
  const known = new WeakMap<T, E>();
  return (result: T): E => {
    let encoded = known.get(result);
    if (encoded) return encoded;
    encoded = encodeResult(result);
    // A host's own store may hand out an object that it changes later.
    if (Object.isFrozen(result)) known.set(result, encoded);
    return encoded;
  };
}

/**
 * `{ apps, nextCursor }`, hashed from the items' hashes. It is text because that costs less than a
 * new buffer for each page.
 */
export function encodePage(items: readonly Encoded<string>[], nextCursor: string | undefined): Encoded {
  const end = nextCursor === undefined ? "]}" : `],"nextCursor":${asciiJson(nextCursor)}}`;
  let list = "";
  let high = items.length;
  let low = crc32(end);
  for (const item of items) {
    list += list === "" ? item.body.slice(1) : item.body;
    high = mix(high, item.high);
    low = mix(low, item.low);
  }
  return { body: `{"apps":[${list}${end}`, high, low };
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
