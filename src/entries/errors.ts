import { messageOf, RegistryError, type RegistryErrorCode } from "../core/errors.ts";

export type EntryErrorCode =
  "NOT_FOUND" | "INVALID" | "CONFLICT" | "PERMISSION_DENIED" | "UNAVAILABLE" | "INTERNAL";

/** Every failure of the entry registry. */
export class EntryError extends Error {
  override readonly name = "EntryError";
  readonly code: EntryErrorCode;
  /** Whether the same change may succeed on a new snapshot, or later. */
  readonly retryable: boolean;

  constructor(code: EntryErrorCode, message: string, options?: ErrorOptions & { retryable?: boolean }) {
    super(message, options);
    this.code = code;
    this.retryable = options?.retryable ?? code === "UNAVAILABLE";
  }
}

const CODES: Partial<Record<RegistryErrorCode, EntryErrorCode>> = {
  unavailable: "UNAVAILABLE",
  invalid_query: "INVALID",
  too_large: "INVALID",
};

/** A failure of what the registry stands on: its store, or the app registry. */
export function toEntryError(error: unknown, context?: string): EntryError {
  if (error instanceof EntryError) return error;
  const message = context === undefined ? messageOf(error) : `${context}: ${messageOf(error)}`;
  if (!(error instanceof RegistryError)) return new EntryError("UNAVAILABLE", message, { cause: error });
  return new EntryError(CODES[error.code] ?? "INTERNAL", message, {
    cause: error,
    retryable: error.retryable,
  });
}
