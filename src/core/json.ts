import { escapeUnit, quote, type Refuse } from "./errors.ts";
import { slotsForIndex } from "./memory.ts";

export const MAX_JSON_DEPTH = 64;
/** Decoded, a value takes tens of times the two bytes that its text may. */
const MAX_JSON_VALUES = 50_000;
/** As many as take the memory of one small value. */
const SLOTS_PER_VALUE = 8;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function fieldOf(value: unknown, name: string): unknown {
  return isRecord(value) ? value[name] : undefined;
}

/** Also true for one of another realm, which has another `Object.prototype`. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** For a file in which `null` stands for a field that is not set. */
export function withoutNulls(record: object): Record<string, unknown> {
  return Object.fromEntries(Object.entries(record).filter(([, value]) => value !== null));
}

/** JSON text of one byte a character, which is copied and parsed faster than UTF-8. */
export function asciiJson(value: unknown): string {
  return toAscii(JSON.stringify(value));
}

export function toAscii(json: string): string {
  return json.replace(/[\u0080-\uffff]/g, escapeUnit);
}

/** Freezes a tree of plain JSON in place. */
export function deepFreeze<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) for (const item of value) deepFreeze(item);
  else for (const key in value) deepFreeze(value[key]);
  return Object.freeze(value);
}

/** A number counts as 2 bytes with its comma and may take 26; a character may become `\u0000`. */
const MAX_BYTES_PER_COUNTED_BYTE = 13;

/**
 * A deep-frozen copy that the caller can no longer reach, holding only what JSON holds: keys set to
 * `undefined` are dropped and `-0` becomes `0`. Anything else is refused, as is a value whose JSON text
 * would exceed `maxBytes`, or that holds too many values.
 */
export function copyJson<T>(value: T, maxBytes: number, refuse: Refuse): T {
  const job: CopyJob = { maxBytes, refuse, leastBytes: 0, values: 0, ancestors: [], path: [] };
  const result = copy(value, 0, job) as T;
  // Serializing costs as much as copying, so the exact size is taken only near the limit.
  const mayBeTooLarge = job.leastBytes * MAX_BYTES_PER_COUNTED_BYTE > maxBytes;
  if (mayBeTooLarge && Buffer.byteLength(JSON.stringify(result)) > maxBytes) throw tooLarge(job);
  return result;
}

interface CopyJob {
  readonly maxBytes: number;
  readonly refuse: Refuse;
  leastBytes: number;
  values: number;
  /** By depth, each container that is being copied, and the key at which it is. */
  readonly ancestors: object[];
  readonly path: (string | number)[];
}

function copy(value: unknown, depth: number, job: CopyJob): unknown {
  job.leastBytes += typeof value === "string" ? value.length + 2 : 2;
  if (job.leastBytes > job.maxBytes) throw tooLarge(job);
  countValues(1, job);
  if (typeof value === "string" || typeof value === "boolean" || value === null) return value;
  if (typeof value === "number" && Number.isFinite(value)) return value + 0;
  if (typeof value === "bigint") throw notJson("is a bigint", depth, job);
  if (typeof value !== "object") throw notJson(`is ${quote(value)}`, depth, job);
  if (depth === MAX_JSON_DEPTH) {
    if (job.ancestors.includes(value)) throw notJson("contains itself", depth, job);
    throw job.refuse(`it is nested more than ${MAX_JSON_DEPTH} levels deep`, true);
  }
  job.ancestors[depth] = value;
  if (Array.isArray(value)) {
    const items: unknown[] = [];
    for (let index = 0; index < value.length; index++) {
      job.path[depth] = index;
      items.push(copy(value[index], depth + 1, job));
    }
    return Object.freeze(items);
  }
  if (!isPlainObject(value)) throw notJson(`is an instance of ${quote(value.constructor?.name)}`, depth, job);
  const record: Record<string, unknown> = {};
  let slots = 0;
  for (const key of Object.keys(value)) {
    const given = value[key];
    if (given === undefined) continue;
    job.leastBytes += key.length + 3;
    job.path[depth] = key;
    slots = Math.max(slots, slotsForIndex(key));
    const member = copy(given, depth + 1, job);
    if (key === "__proto__") Object.defineProperty(record, key, { value: member, enumerable: true });
    else record[key] = member;
  }
  countValues(Math.floor(slots / SLOTS_PER_VALUE), job);
  return Object.freeze(record);
}

function countValues(count: number, job: CopyJob): void {
  job.values += count;
  if (job.values > MAX_JSON_VALUES) throw job.refuse(`it holds more than ${MAX_JSON_VALUES} values`, true);
}

function tooLarge({ maxBytes, refuse }: CopyJob): Error {
  return refuse(`it is larger than ${maxBytes / 2 ** 20} MiB`, true);
}

function notJson(problem: string, depth: number, { path, refuse }: CopyJob): Error {
  const place = depth === 0 ? "it" : quote(path.slice(0, depth).join("."));
  return refuse(`${place} ${problem}, which JSON cannot hold`);
}
