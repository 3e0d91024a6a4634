import { CodedError, messageOf, RegistryError, type RegistryErrorCode } from "../../core/errors.ts";
import { parse, type Schema } from "../../core/schema.ts";

export type EntryErrorCode =
  "NOT_FOUND" | "INVALID" | "CONFLICT" | "PERMISSION_DENIED" | "UNAVAILABLE" | "INTERNAL";

/** Every failure of the entry registry. */
export class EntryError extends CodedError<EntryErrorCode> {
  override readonly name = "EntryError";
}

/** `problem` has no full stop. */
export function invalid(problem: string): EntryError {
  return new EntryError("INVALID", `${problem}.`);
}

export function parseArgument<T>(schema: Schema<T>, value: unknown, what: string): T {
  return parse(schema, value, what, invalid);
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
