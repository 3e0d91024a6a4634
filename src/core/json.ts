import { quote, type Refuse } from "./errors.ts";

export const MAX_JSON_DEPTH = 64;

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
 * would exceed `maxBytes`.
 */
export function copyJson<T>(whole: T, maxBytes: number, refuse: Refuse): T {
  let leastBytes = 0;
  const ancestors: object[] = [];
  /** The key at which each ancestor is being copied. */
  const path: (string | number)[] = [];
  const tooLarge = () => refuse(`it is larger than ${maxBytes / 2 ** 20} MiB`, true);
  const notJson = (problem: string) =>
    refuse(`${path.length === 0 ? "it" : quote(path.join("."))} ${problem}, which JSON cannot hold`);

  function copy(value: unknown): unknown {
    leastBytes += typeof value === "string" ? value.length + 2 : 2;
    if (leastBytes > maxBytes) throw tooLarge();
    if (typeof value === "string" || typeof value === "boolean" || value === null) return value;
    if (typeof value === "number" && Number.isFinite(value)) return value + 0;
    if (typeof value !== "object")
      throw notJson(`is ${typeof value === "bigint" ? "a bigint" : quote(value)}`);
    if (ancestors.length === MAX_JSON_DEPTH) {
      if (ancestors.includes(value)) throw notJson("contains itself");
      throw refuse(`it is nested more than ${MAX_JSON_DEPTH} levels deep`, true);
    }
    ancestors.push(value);
    const container = Array.isArray(value) ? copyArray(value) : copyRecord(value);
    ancestors.pop();
    return Object.freeze(container);
  }

  function copyArray(items: unknown[]): unknown[] {
    const array: unknown[] = [];
    for (let index = 0; index < items.length; index++) array.push(copyMember(index, items[index]));
    return array;
  }

  function copyRecord(given: object): object {
    if (!isPlainObject(given as unknown))
      throw notJson(`is an instance of ${quote(given.constructor?.name)}`);
    const record: Record<string, unknown> = {};
    for (const key of Object.keys(given)) {
      const member = (given as typeof record)[key];
      if (member === undefined) continue;
      leastBytes += key.length + 3;
      const value = copyMember(key, member);
      if (key === "__proto__") Object.defineProperty(record, key, { value, enumerable: true });
      else record[key] = value;
    }
    return record;
  }

  function copyMember(key: string | number, member: unknown): unknown {
    path.push(key);
    const value = copy(member);
    path.pop();
    return value;
  }

  const result = copy(whole) as T;
  // Serializing costs as much as copying, so the exact size is taken only near the limit.
  const mayBeTooLarge = leastBytes * MAX_BYTES_PER_COUNTED_BYTE > maxBytes;
  if (mayBeTooLarge && Buffer.byteLength(JSON.stringify(result)) > maxBytes) throw tooLarge();
  return result;
}
