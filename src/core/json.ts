import { quote } from "./errors.ts";

export const MAX_JSON_DEPTH = 64;

/** Why a value cannot be stored. Each registry turns this into its own error. */
export class JsonError extends Error {
  readonly overLimit: boolean;
  /** Keys from the root to the offending value. */
  readonly path: (string | number)[] = [];

  constructor(problem: string, overLimit = false) {
    super(problem);
    this.overLimit = overLimit;
  }

  /** For example: `"actions.0.title" is a function, which JSON cannot hold`. */
  explain(): string {
    return this.overLimit || this.path.length === 0
      ? `it ${this.message}`
      : `${quote(this.path.join("."))} ${this.message}`;
  }
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Also true for one of another realm, which has another `Object.prototype`. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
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
 * `undefined` are dropped and `-0` becomes `0`; anything else throws a `JsonError`, as does a value
 * whose JSON text would exceed `maxBytes`.
 */
export function copyJson<T>(value: T, maxBytes: number, maxDepth = MAX_JSON_DEPTH): T {
  const copier = new JsonCopier(maxBytes, maxDepth);
  const copy = copier.copy(value) as T;
  // Serializing costs as much as copying, so the exact size is taken only near the limit.
  const mayBeTooLarge = copier.leastBytes * MAX_BYTES_PER_COUNTED_BYTE > maxBytes;
  if (mayBeTooLarge && Buffer.byteLength(JSON.stringify(copy)) > maxBytes) throw tooLarge(maxBytes);
  return copy;
}

/** A number counts as 2 bytes with its comma and may take 26; a character may become `\u0000`. */
const MAX_BYTES_PER_COUNTED_BYTE = 13;

function tooLarge(maxBytes: number): JsonError {
  return new JsonError(`is larger than ${maxBytes / 2 ** 20} MiB`, true);
}

class JsonCopier {
  leastBytes = 0;
  readonly #ancestors: object[] = [];
  readonly #maxBytes: number;
  readonly #maxDepth: number;

  constructor(maxBytes: number, maxDepth: number) {
    this.#maxBytes = maxBytes;
    this.#maxDepth = maxDepth;
  }

  copy(value: unknown): unknown {
    this.leastBytes += typeof value === "string" ? value.length + 2 : 2;
    if (this.leastBytes > this.#maxBytes) throw tooLarge(this.#maxBytes);
    if (typeof value === "string" || typeof value === "boolean" || value === null) return value;
    if (typeof value === "number" && Number.isFinite(value)) return value + 0;
    if (typeof value === "object") return this.#copyContainer(value);
    throw new JsonError(
      `is ${typeof value === "bigint" ? "a bigint" : quote(value)}, which JSON cannot hold`,
    );
  }

  #copyContainer(value: object): object {
    if (this.#ancestors.length === this.#maxDepth) {
      throw this.#ancestors.includes(value)
        ? new JsonError("contains itself, which JSON cannot hold")
        : new JsonError(`is nested more than ${this.#maxDepth} levels deep`, true);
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
    if (!isPlainObject(record as unknown)) {
      throw new JsonError(`is an instance of ${quote(record.constructor?.name)}, which JSON cannot hold`);
    }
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
    try {
      return this.copy(member);
    } catch (error) {
      if (error instanceof JsonError) error.path.unshift(key);
      throw error;
    }
  }
}
