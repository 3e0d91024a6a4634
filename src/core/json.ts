import { quote, type Refuse } from "./errors.ts";

export const MAX_JSON_DEPTH = 64;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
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

/**
 * A deep-frozen copy that the caller can no longer reach, holding only what JSON holds: keys set to
 * `undefined` are dropped and `-0` becomes `0`. Anything else is refused, as is a value whose JSON text
 * would exceed `maxBytes`.
 */
export function copyJson<T>(value: T, maxBytes: number, refuse: Refuse): T {
  const copier = new JsonCopier(maxBytes, refuse);
  const copy = copier.copy(value) as T;
  // Serializing costs as much as copying, so the exact size is taken only near the limit.
  const mayBeTooLarge = copier.leastBytes * MAX_BYTES_PER_COUNTED_BYTE > maxBytes;
  if (mayBeTooLarge && Buffer.byteLength(JSON.stringify(copy)) > maxBytes) throw copier.tooLarge();
  return copy;
}

/** A number counts as 2 bytes with its comma and may take 26; a character may become `\u0000`. */
const MAX_BYTES_PER_COUNTED_BYTE = 13;

class JsonCopier {
  leastBytes = 0;
  readonly #ancestors: object[] = [];
  /** The key at which each ancestor is being copied. */
  readonly #path: (string | number)[] = [];
  readonly #maxBytes: number;
  readonly #refuse: Refuse;

  constructor(maxBytes: number, refuse: Refuse) {
    this.#maxBytes = maxBytes;
    this.#refuse = refuse;
  }

  copy(value: unknown): unknown {
    this.leastBytes += typeof value === "string" ? value.length + 2 : 2;
    if (this.leastBytes > this.#maxBytes) throw this.tooLarge();
    if (typeof value === "string" || typeof value === "boolean" || value === null) return value;
    if (typeof value === "number" && Number.isFinite(value)) return value + 0;
    if (typeof value === "object") return this.#copyContainer(value);
    throw this.#notJson(`is ${typeof value === "bigint" ? "a bigint" : quote(value)}`);
  }

  tooLarge(): Error {
    return this.#refuse(`it is larger than ${this.#maxBytes / 2 ** 20} MiB`, true);
  }

  #notJson(problem: string): Error {
    const place = this.#path.length === 0 ? "it" : quote(this.#path.join("."));
    return this.#refuse(`${place} ${problem}, which JSON cannot hold`, false);
  }

  #copyContainer(value: object): object {
    if (this.#ancestors.length === MAX_JSON_DEPTH) {
      throw this.#ancestors.includes(value)
        ? this.#notJson("contains itself")
        : this.#refuse(`it is nested more than ${MAX_JSON_DEPTH} levels deep`, true);
    }
    this.#ancestors.push(value);
    const copy = Array.isArray(value) ? this.#copyArray(value) : this.#copyRecord(value);
    this.#ancestors.pop();
    return Object.freeze(copy);
  }

  #copyArray(items: unknown[]): unknown[] {
    const copy: unknown[] = [];
    for (let index = 0; index < items.length; index++) copy.push(this.#copyMember(index, items[index]));
    return copy;
  }

  #copyRecord(record: object): object {
    if (!isPlainObject(record as unknown))
      throw this.#notJson(`is an instance of ${quote(record.constructor?.name)}`);
    const copy: Record<string, unknown> = {};
    for (const key of Object.keys(record)) {
      const member = (record as Record<string, unknown>)[key];
      if (member === undefined) continue;
      this.leastBytes += key.length + 3;
      const value = this.#copyMember(key, member);
      if (key === "__proto__") Object.defineProperty(copy, key, { value, enumerable: true });
      else copy[key] = value;
    }
    return copy;
  }

  #copyMember(key: string | number, member: unknown): unknown {
    this.#path.push(key);
    const copy = this.copy(member);
    this.#path.pop();
    return copy;
  }
}
