// What the caches count, and how much of it they may hold by default.
import { getHeapStatistics } from "node:v8";

/** The young generation, which keeps nothing for long, and a process's own code and index. */
const RESERVED_BYTES = 112 * 2 ** 20;
const LEAST_ROOM_BYTES = 16 * 2 ** 20;
const room = Math.max(getHeapStatistics().heap_size_limit - RESERVED_BYTES, LEAST_ROOM_BYTES);

// Together they leave a third of the room to the reads under way, and to the collector.
export const DEFAULT_BODY_CACHE_BYTES = Math.floor(room / 3);
export const DEFAULT_LOAD_CACHE_BYTES = Math.floor(room / 8);
export const REPLY_CACHE_BYTES = Math.floor(room / 8);
export const DEFAULT_SEARCH_BYTES = Math.floor(room / 12);
/** For the apps of the plans and deploys under way. */
export const RELEASE_BYTES = Math.floor(room / 3);
/** How many bodies pages may fetch at once, and as many other reads. Each may turn out to take 8 MiB. */
export const BODIES_UNDER_WAY = Math.ceil(room / 6 / 2 ** 23);

// Bytes in a 64-bit V8. test/apps/memory.test.ts holds them to the measured heap.
const SLOT = 8;
const NUMBER = 16;
const STRING = 20;
const ARRAY = 48;
const OBJECT = 32;
const COLLECTION = 256;
const MEMBER = 40;
// Real apps share their hidden classes and odd ones do not, so these two are a little over half of the truth.
/** A hidden class, for each new way in which a list of keys goes on. */
const SHAPE = 56;
/** In the descriptors of a new hidden class, or in a hash table. */
const LISTED_KEY = 20;
/** The cache's own record of a value, and the results that are made of it. */
export const CACHE_ENTRY = 700;
/** `JSON.parse` keeps one copy of each key, and of each string up to this length. */
const MAX_SHARED_LENGTH = 10;

/** Shorter text is not worth a look. */
const MIN_WIDE_LENGTH = 24;
/** An object with more keys is a hash table. */
const MAX_SHAPED_KEYS = 18;
/** Once a list of keys has gone on in this many ways, each further object gets a hidden class of its own. */
const MAX_SHARED_SHAPES = 1000;
/** Past this index, V8 keeps an object's sparse numbered keys in a hash table. */
const MAX_SPARSE_INDEX = 3300;

/** The keys that have followed one list of keys. */
type Shapes = Map<string, Shapes>;

/** An estimate of the memory of what `JSON.parse` gave, with any Maps and Sets made of it. */
export function memoryOf(value: unknown): number {
  return bytesOf(value, new Map(), new Set());
}

function bytesOf(value: unknown, shapes: Shapes, texts: Set<string>): number {
  if (typeof value === "string")
    return value.length > MAX_SHARED_LENGTH ? textBytes(value) : sharedBytes(value, texts);
  if (typeof value === "number") return NUMBER;
  if (typeof value !== "object" || value === null) return 0;
  if (Array.isArray(value)) {
    let bytes = ARRAY;
    for (let index = 0; index < value.length; index++) bytes += SLOT + bytesOf(value[index], shapes, texts);
    return bytes;
  }
  if (!(value instanceof Map || value instanceof Set)) return recordBytes(value as never, shapes, texts);
  let bytes = COLLECTION;
  for (const member of value.values()) bytes += MEMBER + bytesOf(member, shapes, texts);
  return bytes;
}

function recordBytes(record: Record<string, unknown>, shapes: Shapes, texts: Set<string>): number {
  let bytes = OBJECT;
  let keys = 0;
  let slots = 0;
  let shape = shapes;
  let isNewShape = false;
  for (const key in record) {
    let next = ++keys > MAX_SHAPED_KEYS ? undefined : shape.get(key);
    bytes += SLOT + (next ? 0 : sharedBytes(key, texts)) + bytesOf(record[key], shapes, texts);
    slots = Math.max(slots, slotsForIndex(key));
    if (keys > MAX_SHAPED_KEYS) continue;
    isNewShape = next === undefined;
    if (next === undefined) {
      next = new Map();
      if (shape.size < MAX_SHARED_SHAPES) shape.set(key, next);
      bytes += SHAPE;
    }
    shape = next;
  }
  const listings = keys > MAX_SHAPED_KEYS ? 3 : Number(isNewShape);
  // An empty object has room for four.
  return bytes + (keys === 0 ? 4 : slots) * SLOT + keys * listings * LISTED_KEY;
}

function sharedBytes(text: string, texts: Set<string>): number {
  return texts.size === texts.add(text).size ? 0 : textBytes(text);
}

function textBytes(text: string): number {
  return (
    STRING + (text.length >= MIN_WIDE_LENGTH && /[\u0100-\uffff]/.test(text) ? 2 * text.length : text.length)
  );
}

/** The slots that an object may reserve for a key that is a number: `{ "1000": 0 }` takes 12 KB. */
export function slotsForIndex(key: string): number {
  const isIndex = key.charCodeAt(0) <= 0x39 && /^\d{1,10}$/.test(key);
  return isIndex ? Math.min(Number(key), MAX_SPARSE_INDEX) * 1.5 + 16 : 0;
}

/** For a cache: a decoded string may be a view on a longer one, and would keep all of that alive. */
export function ownCopy<Json>(value: Json): Json {
  return JSON.parse(JSON.stringify(value));
}
