// Bodies that are ready to send. One bound covers them all, whether remembered or on their way to a client.

import { LRUCache } from "lru-cache";
import { sha256Bytes } from "../core/hash.ts";
import { toAscii } from "../core/json.ts";
import { REPLY_CACHE_BYTES } from "../core/memory.ts";
import type { Icon } from "../index.ts";

/** A reply up to this size is handed to the server whole, and a client that stops reading holds on to it. */
export const MAX_WHOLE_BYTES = 128 * 1024;
const ENTRY_BYTES = 400;

/** A body, with 64 bits of its hash in two halves. */
export interface Encoded {
  /** Taken away when the bound is reached, so nothing may keep it across a wait. Text is ASCII. */
  body: string | Uint8Array<ArrayBuffer> | undefined;
  readonly length: number;
  readonly high: number;
  readonly low: number;
  readonly serial: number;
  /** For a body that is not JSON. */
  imageType?: string;
}

// Weak, so that a body also goes as soon as its result and its readers have gone.
const bodies = new LRUCache<number, WeakRef<Encoded>>({
  maxSize: REPLY_CACHE_BYTES,
  dispose(reference) {
    const encoded = reference.deref();
    if (encoded) encoded.body = undefined;
  },
});
let lastSerial = 0;

// Unlike Buffer.from, it never gives a slice of a pool, which a remembered value would keep alive whole.
const encoder = new TextEncoder();

/** For a reply of its own: bytes go to the socket with no copy. */
export function encode(value: unknown): Encoded {
  return encodeText(JSON.stringify(value));
}

export function encodeText(json: string): Encoded {
  return withinBound(encoder.encode(json));
}

/** A comma and a value, for a page. Text in ASCII takes one byte a character, and is copied as it is. */
export function encodeItem(value: unknown): Encoded {
  const json = `,${JSON.stringify(value)}`;
  if (json.length > MAX_WHOLE_BYTES) return encodeText(json);
  return withinBound(Buffer.from(toAscii(json)).toString("latin1"));
}

export function encodeIcon({ type, bytes }: Icon): Encoded {
  return Object.assign(withinBound(new Uint8Array(bytes)), { imageType: type });
}

function withinBound(body: NonNullable<Encoded["body"]>): Encoded {
  const { length } = body;
  const digest = sha256Bytes(body);
  const serial = ++lastSerial;
  const encoded = { body, length, high: digest.readInt32BE(0), low: digest.readInt32BE(4), serial };
  // One that is larger than the bound takes the place of all others.
  bodies.set(serial, new WeakRef(encoded), { size: Math.min(length + ENTRY_BYTES, REPLY_CACHE_BYTES) });
  return encoded;
}

/** For a body that a client is reading. The others go oldest first, which spares warm reads this step. */
export function keepLonger({ serial }: Encoded): void {
  bodies.get(serial);
}

/** Encodes each of the registry's shared results once. A changed app is a new result. */
export function remembering<T extends object>(shapeOf: (result: T) => unknown) {
  const known = new WeakMap<T, Encoded>();
  return (result: T): Encoded => {
    let encoded = known.get(result);
    if (encoded?.body !== undefined) return encoded;
    encoded = encode(shapeOf(result));
    // A host's own store may hand out an object that it changes later.
    if (Object.isFrozen(result)) known.set(result, encoded);
    return encoded;
  };
}
