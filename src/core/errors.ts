export type RegistryErrorCode =
  | "unknown_app"
  | "unknown_version"
  | "unknown_release"
  | "version_conflict"
  | "release_conflict"
  | "declined"
  | "invalid_export"
  | "id_taken"
  | "unsupported_origin"
  | "no_versions_remaining"
  | "forbidden"
  | "invalid_query"
  | "invalid_cursor"
  | "invalid_app"
  | "source_error"
  | "manifest_id_mismatch"
  | "manifest_version_mismatch"
  | "digest_mismatch"
  | "too_large"
  | "unavailable"
  | "storage_error";

export class CodedError<Code extends string> extends Error {
  readonly code: Code;
  /** Whether the same call may succeed later with nothing changed by the caller. */
  readonly retryable: boolean;

  constructor(code: Code, message: string, options?: ErrorOptions & { retryable?: boolean }) {
    super(message, options);
    this.code = code;
    this.retryable = options?.retryable ?? /^unavailable$/i.test(code);
  }
}

/** Every failure of the app registry. The message names the cause and the remedy. */
export class RegistryError extends CodedError<RegistryErrorCode> {
  override readonly name = "RegistryError";
}

/** Makes a layer's own error out of what a shared check found. `problem` has no full stop. */
export type Refuse = (problem: string, overLimit?: boolean) => Error;

export function refuseAs(code: RegistryErrorCode, opening = "") {
  return (problem: string, overLimit = false) =>
    new RegistryError(overLimit ? "too_large" : code, `${opening}${problem}.`);
}

export const invalidQuery = refuseAs("invalid_query");
export const storageError = refuseAs("storage_error");

export function messageOf(error: unknown): string {
  if (error instanceof Error) return error.message;
  // An object may have no way to become text.
  return typeof error === "object"
    ? quote((error as { message?: unknown } | null)?.message ?? error)
    : String(error);
}

const MAX_QUOTED_LENGTH = 120;

/** A user's value as it may appear in a message: short, on one line, with no terminal escapes. */
export function quote(value: unknown): string {
  if (typeof value === "function") return "a function";
  if (typeof value === "object" && value !== null) return Array.isArray(value) ? "an array" : "an object";
  if (typeof value !== "string") return String(value);
  const shown = value.length > MAX_QUOTED_LENGTH ? `${value.slice(0, MAX_QUOTED_LENGTH)}…` : value;
  return printable(JSON.stringify(shown));
}

/** Spells out control and direction characters, so that text stays text on a terminal or in a log. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, escapeUnit);
}

export function escapeUnit(unit: string): string {
  return `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
