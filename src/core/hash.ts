import { hash } from "node:crypto";
import stringify from "fast-json-stable-stringify";

/** In hex. */
export function sha256(content: string | Uint8Array): string {
  return hash("sha256", content);
}

export function sha256Bytes(content: string | Uint8Array): Buffer {
  return hash("sha256", content, "buffer");
}

/** Of the canonical JSON, so the order of keys does not matter. */
export function sha256OfJson(value: unknown): string {
  return sha256(stringify(value));
}

/** In hex. It is the one hash that Redis's Lua has. */
export function sha1(content: string | Uint8Array): string {
  return hash("sha1", content);
}
