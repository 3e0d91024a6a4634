import { crc32 } from "node:zlib";
import { asciiJson } from "../core/json.ts";
import type { SummaryPage } from "../index.ts";
import { type Encoded, encodeText, MAX_WHOLE_BYTES } from "./encoded.ts";
import { largeBody, type Remake } from "./large-body.ts";

const JSON_TYPE = "application/json; charset=utf-8";
/** An SVG that is opened as a page runs no script, has no origin and fetches nothing. It keeps its looks. */
const IMAGE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; sandbox";
const PAGE_START = '{"apps":[';

export function readReply(request: Request, encoded: Encoded, remake: Remake): Response {
  const { body, length } = encoded;
  const isWhole = body !== undefined && length <= MAX_WHOLE_BYTES;
  return taggedReply(request, encoded, isWhole ? body : largeBody([{ encoded, remake }], length));
}

/** `{ apps, ...rest }`, hashed from the items' hashes. The first item loses its comma. */
export function pageReply(
  request: Request,
  items: readonly Encoded[],
  rest: Omit<SummaryPage, "items">,
  remakeOf: (index: number) => Remake,
): Response {
  const fields = asciiJson(rest).slice(1);
  const end = fields === "}" ? "]}" : `],${fields}`;
  let length = PAGE_START.length + end.length - Math.min(items.length, 1);
  let high = items.length;
  let low = crc32(end);
  let isText = true;
  for (const item of items) {
    length += item.length;
    high = mix(high, item.high);
    low = mix(low, item.low);
    isText &&= typeof item.body === "string";
  }
  // Text costs less than a new buffer for each page.
  if (isText && length <= MAX_WHOLE_BYTES) {
    let list = "";
    for (const item of items) list += list === "" ? (item.body as string).slice(1) : item.body;
    return taggedReply(request, { length, high, low }, PAGE_START + list + end);
  }
  const list = items.map((encoded, index) => ({
    encoded,
    remake: remakeOf(index),
    skip: index === 0 ? 1 : 0,
  }));
  return taggedReply(request, { length, high, low }, largeBody([PAGE_START, ...list, end], length));
}

function mix(state: number, word: number): number {
  const product = Math.imul(state ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** The answer to a read: only the caller's own cache may keep it, and must ask again before using it. */
function taggedReply(
  request: Request,
  { length, high, low, imageType }: Pick<Encoded, "length" | "high" | "low" | "imageType">,
  body: NonNullable<Encoded["body"]> | ReadableStream,
): Response {
  const etag = `"${high >>> 0}-${low >>> 0}"`;
  const headers: Record<string, string> = {
    "content-type": imageType ?? JSON_TYPE,
    "x-content-type-options": "nosniff",
    "cache-control": "private, no-cache",
    vary: "Authorization, Cookie",
    "content-length": String(length),
    etag,
  };
  if (imageType) headers["content-security-policy"] = IMAGE_POLICY;
  const held = request.headers.get("if-none-match");
  const isUnchanged = held !== null && (held === "*" || held.includes(etag));
  return new Response(isUnchanged ? null : body, { status: isUnchanged ? 304 : 200, headers });
}

export function jsonReply(value: unknown, status = 200, headers?: Record<string, string>): Response {
  const json = JSON.stringify(value);
  const encoded = json.length > MAX_WHOLE_BYTES ? encodeText(json) : undefined;
  return new Response(encoded ? largeBody([{ encoded }], encoded.length) : json, {
    status,
    headers: {
      "content-type": JSON_TYPE,
      "x-content-type-options": "nosniff",
      "cache-control": "no-store",
      ...headers,
    },
  });
}
